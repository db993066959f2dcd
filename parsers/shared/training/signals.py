"""Saving work when the process is told to stop."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, Self

_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR2") if hasattr(signal, name)
]


class Signals:
    """On Ctrl-C, SIGTERM or SIGUSR2: save, then let the signal do what it would have done.

    That may be to end the process or, under submitit, to requeue the job or to carry on.
    """

    def __init__(self, save: Callable[[], None]) -> None:
        self._save = save
        self._previous: dict[int, Any] = {}
        self._pending: list[int] = []
        self._held = False

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            self._previous = {number: signal.signal(number, self._receive) for number in _SIGNALS}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Put signals off while the state is half changed."""
        self._held = True
        yield
        self._release()

    def _receive(self, number: int, frame: FrameType | None) -> None:
        self._pending.append(number)
        if not self._held:
            self._release()

    def _release(self) -> None:
        while self._pending:
            self._held = True
            self._save()
            number = self._pending.pop(0)
            handler = self._previous[number]
            if callable(handler):
                handler(number, None)
            elif handler != signal.SIG_IGN:
                raise SystemExit(128 + number)
        self._held = False
