"""One run: prepare, train, predict, record."""

from treebench.experiment.running import discard, finished, run, run_trial

__all__ = ["discard", "finished", "run", "run_trial"]
