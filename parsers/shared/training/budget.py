"""When the `trainer` options end training."""

from dataclasses import dataclass

from treebench.parsers.base import TrainerOptions
from treebench.parsers.shared.training.progress import Progress


@dataclass(frozen=True)
class Budget:
    """The limits on training. A method gives the reason to stop, as in `Training.stopped_by`."""

    options: TrainerOptions
    published_epochs: int

    @property
    def epochs(self) -> int:
        return self.options.max_epochs or self.published_epochs

    def after_step(self, progress: Progress) -> str | None:
        if self.options.max_steps and progress.steps >= self.options.max_steps:
            return "max_steps"
        if self.options.max_minutes and progress.wall_s >= 60 * self.options.max_minutes:
            return "max_minutes"
        return None

    def after_epoch(self, progress: Progress) -> str | None:
        if progress.epochs >= self.epochs:
            return "max_epochs" if self.options.max_epochs else "schedule"
        if self.options.patience and progress.epochs_since_best >= self.options.patience:
            return "patience"
        return self.after_step(progress)

    def cut_short(self, progress: Progress) -> bool:
        """Whether a limit ended training before the model's own schedule would have."""
        by_limit = progress.stopped_by in ("max_epochs", "max_steps", "max_minutes")
        return by_limit and progress.epochs < self.published_epochs
