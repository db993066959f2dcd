"""What a person sees while work goes on: bars on a terminal, plain lines anywhere else."""

import logging
import os
import sys
import time
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import TypeVar

log = logging.getLogger(__name__)

Item = TypeVar("Item")

_SECONDS_BETWEEN_LINES = 60


class _StandardError(logging.Handler):
    """Looks the stream up for each line, because a progress bar replaces it while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        clock = "" if sys.stderr.isatty() else time.strftime("%H:%M:%S ")
        level = "warning: " if record.levelno >= logging.WARNING else ""
        try:
            print(f"{clock}{level}{record.getMessage()}", file=sys.stderr, flush=True)
        except OSError:
            # Nobody is reading, which is no reason to stop training. The run keeps its own log.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def show_log() -> None:
    """Send treebench's log to standard error, which leaves standard output to results."""
    logger = logging.getLogger("treebench")
    if not any(isinstance(handler, _StandardError) for handler in logger.handlers):
        logger.addHandler(_StandardError())
    logger.setLevel(logging.INFO)
    logger.propagate = False


def track(items: Sequence[Item], description: object) -> Iterator[Item]:
    """The items, with progress shown. The description is turned into text afresh for each."""
    if sys.stderr.isatty():
        from rich import console, progress

        with progress.Progress(console=console.Console(stderr=True), transient=True) as bar:
            task = bar.add_task(str(description), total=len(items))
            for item in items:
                yield item
                bar.update(task, advance=1, description=str(description))
        return
    started = last_line = time.monotonic()
    for done, item in enumerate(items):
        now = time.monotonic()
        if done and now - last_line >= _SECONDS_BETWEEN_LINES:
            left = timedelta(seconds=round((now - started) * (len(items) - done) / done))
            log.info("%s: %d of %d, %s left", description, done, len(items), left)
            last_line = now
        yield item
