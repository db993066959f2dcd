"""One run: prepare, train, predict, record."""

from treebench.experiment.running import finished, run, run_trial

__all__ = ["finished", "run", "run_trial"]
