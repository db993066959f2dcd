"""The one training loop, for gradient descent, EM and Gibbs sampling alike."""

import json
import logging
import math
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence, Sized
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from treebench.parsers.base import Runtime, Training
from treebench.parsers.shared.storage import Arrays
from treebench.parsers.shared.training.budget import Budget
from treebench.parsers.shared.training.checkpoint import load_checkpoint, save_checkpoint
from treebench.parsers.shared.training.progress import History, Position, Progress, Sums, means
from treebench.parsers.shared.training.signals import Signals
from treebench.store.run_folder import CHECKPOINT_FILE, HISTORY_FILE
from treebench.support.errors import TreebenchError
from treebench.support.files import write_lines

log = logging.getLogger(__name__)

Batch = TypeVar("Batch", bound=Sized)


class Loop(ABC, Generic[Batch]):
    """Trains within the run's budget, and resumes from the checkpoint in the run's folder.

    A subclass holds the state of training. Only `update` and `keep_as_best` may change it, as a
    signal can have it saved at any other moment. The length of a batch counts its sentences.
    """

    cure_for_divergence = "try other options"

    def __init__(self, runtime: Runtime, published_epochs: int) -> None:
        self.runtime = runtime
        self.budget = Budget(runtime.trainer, published_epochs)
        self.checkpoint = runtime.folder / CHECKPOINT_FILE if runtime.folder else None
        self.progress = Progress(planned_epochs=self.budget.epochs)
        self._last_tick = self._last_save = time.monotonic()

    @abstractmethod
    def batches(self, epoch: int, rng: random.Random) -> Sequence[Batch]:
        """One epoch's batches. They must depend only on the arguments and the data."""

    @abstractmethod
    def update(self, batch: Batch, position: Position, seed: int) -> Sums:
        """Learn from one batch, with random numbers that come from `seed` alone."""

    @abstractmethod
    def state(self) -> Arrays:
        """The arrays from which `restore` can resume."""

    @abstractmethod
    def restore(self, arrays: Arrays) -> None:
        """Take up a saved state. `self.progress` is already the checkpoint's."""

    def validate(self) -> dict[str, float]:
        """The dev figures after an epoch, if any. Their `loss` decides which epoch is best."""
        return {}

    def as_validated(self) -> AbstractContextManager[None]:
        """A block in which the model is the one that `validate` measures."""
        return nullcontext()

    def keep_as_best(self) -> None:
        """Called after each epoch that is the best so far."""

    def schedule(self, history: History) -> dict[str, Any]:
        """The settings of the epoch that follows this history. They go into its record."""
        return {}

    def is_done(self, history: History) -> bool:
        """Whether the model's own rule ends training before its last epoch."""
        return False

    def can_extend(self, progress: Progress) -> bool:
        """Whether a run that was set to another number of epochs began just as this one would."""
        return all(
            self.schedule(progress.history[:epoch]).items() <= record.items()
            for epoch, record in enumerate(progress.history)
        )

    def run(self) -> Training:
        """Train to the end. The dev figures that it reports are those of the best epoch."""
        self._resume()
        progress = self.progress
        with Signals(self._save) as signals:
            while not progress.stopped_by:
                self._run_epoch(signals)
        best = progress.history[-1 - progress.epochs_since_best]
        return Training(
            cpu_s=progress.cpu_s,
            sentences=progress.sentences,
            epochs=progress.epochs,
            steps=progress.steps,
            wall_s=progress.wall_s,
            stopped_by=progress.stopped_by,
            budget_cut=self.budget.cut_short(progress),
            dev=best["dev"],
            notes={"best_epoch": best["epoch"]} if "loss" in best["dev"] else {},
        )

    def step(self, batch: Batch, position: Position) -> None:
        """One update, counted and timed."""
        progress = self.progress
        started = time.process_time()
        seed = self._rng("step", progress.steps).getrandbits(63)
        progress.add(sums := self.update(batch, position, seed))
        progress.steps += 1
        progress.batch += 1
        progress.sentences += len(batch)
        progress.cpu_s += time.process_time() - started
        self._report({f"step/{name}": value for name, value in means(sums).items()})

    def check_finite(self, what: str, value: float) -> None:
        if not math.isfinite(value):
            kept = self.checkpoint and self.checkpoint.exists()
            raise TreebenchError(
                f"training diverged: the {what} is {value} after {self.progress.steps} steps; "
                + self.cure_for_divergence
                + (f". The last good checkpoint is {self.checkpoint}" if kept else "")
            )

    def _resume(self) -> None:
        saved = load_checkpoint(self.checkpoint) if self.checkpoint else None
        if not saved:
            return
        arrays, progress = saved
        if progress.planned_epochs not in (None, self.budget.epochs):
            begun = len(progress.history) + bool(progress.batch)
            if begun > self.budget.epochs:
                raise TreebenchError(
                    f"{self.checkpoint}: the checkpoint is already past epoch "
                    f"{self.budget.epochs}; raise trainer.max_epochs, or delete it to start again"
                )
            if not self.can_extend(progress):
                log.info("this model's schedule depends on its epochs, so training starts again")
                return
        progress.planned_epochs = self.budget.epochs
        # The limits may have been raised. An epoch that a budget cut short cannot be reopened.
        if progress.history and not progress.batch and progress.epochs == len(progress.history):
            progress.stopped_by = self._reason_to_stop(progress)
        self.progress = progress
        try:
            self.restore(arrays)
        except (LookupError, ValueError):
            raise TreebenchError(
                f"{self.checkpoint}: the checkpoint is from another model; delete it to start again"
            ) from None
        log.info("resuming from step %d", progress.steps)
        self._write_history()

    def _run_epoch(self, signals: Signals) -> None:
        progress = self.progress
        epoch = len(progress.history)
        batches = self.batches(epoch, self._rng("epoch", epoch))
        if not batches:
            raise TreebenchError(f"no training sentence suits this model in epoch {epoch + 1}")
        for batch in self.runtime.track(batches[progress.batch :], _Epoch(progress)):
            self._tick()
            if progress.batch and self.budget.after_step(progress):
                break
            with signals.held():
                self.step(batch, Position(epoch, progress.batch / len(batches), progress.steps))
                if self._is_time_to_save():
                    self._save()
        dev = self.validate()
        for name, value in dev.items():
            self.check_finite(f"dev {name}", value)
        with signals.held():
            self._close_epoch(progress.batch / len(batches), dev)

    def _close_epoch(self, share_done: float, dev: dict[str, float]) -> None:
        progress = self.progress
        self._tick()
        train = means(progress.figures)
        epoch = len(progress.history) + (1 if share_done == 1 else share_done)
        progress.history.append(
            {
                "epoch": epoch,
                "steps": progress.steps,
                "train": train,
                "dev": dev,
                **self.schedule(progress.history),
                "cpu_s": progress.cpu_s,
                "wall_s": progress.wall_s,
            }
        )
        log.info("epoch %.4g: %s", epoch, _in_words(train=train, dev=dev))
        named = {f"train/{k}": v for k, v in train.items()} | {
            f"dev/{k}": v for k, v in dev.items()
        }
        if self.runtime.watch:
            with self.as_validated():
                self._report({"epoch": epoch, **named})
        if not progress.epochs_since_best:
            self.keep_as_best()
        progress.batch, progress.figures = 0, {}
        progress.stopped_by = (
            self._reason_to_stop(progress) if share_done == 1 else self.budget.after_step(progress)
        )
        # A sampler's epochs, which are not validated, are too many and too quick to save each.
        if dev or progress.stopped_by:
            self._save()

    def _report(self, figures: dict[str, float]) -> None:
        """Tell the watcher. Its time does not count, so it cannot move `trainer.max_minutes`."""
        if self.runtime.watch:
            self._tick()
            self.runtime.watch(self.progress.steps, figures)
            self._last_tick = time.monotonic()

    def _reason_to_stop(self, progress: Progress) -> str | None:
        return "schedule" if self.is_done(progress.history) else self.budget.after_epoch(progress)

    def _rng(self, purpose: str, number: int) -> random.Random:
        return random.Random(f"{self.runtime.seed} {purpose} {number}")

    def _tick(self) -> None:
        """Bring up to date the seconds of training, which add up over all the run's processes."""
        now = time.monotonic()
        self.progress.wall_s += now - self._last_tick
        self._last_tick = now

    def _is_time_to_save(self) -> bool:
        return time.monotonic() - self._last_save >= 60 * self.runtime.trainer.checkpoint_minutes

    def _save(self) -> None:
        self._tick()
        if self.checkpoint:
            save_checkpoint(self.checkpoint, self.state(), self.progress)
            self._write_history()
        self._last_save = time.monotonic()

    def _write_history(self) -> None:
        if self.runtime.folder:
            records = map(json.dumps, self.progress.history)
            write_lines(self.runtime.folder / HISTORY_FILE, records)


@dataclass(frozen=True)
class _Epoch:
    """The start of the progress line, with the loss as it stands."""

    progress: Progress

    def __str__(self) -> str:
        name, loss = (
            f"epoch {len(self.progress.history) + 1}",
            means(self.progress.figures).get("loss"),
        )
        return name if loss is None else f"{name}, loss {loss:.4f}"


def _in_words(**splits: dict[str, float]) -> str:
    return "; ".join(
        f"{split} "
        + ", ".join(f"{name.replace('_', ' ')} {value:.5g}" for name, value in figures.items())
        for split, figures in splits.items()
        if figures
    )
