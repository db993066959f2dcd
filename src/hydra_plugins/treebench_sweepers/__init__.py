"""treebench's sweepers. Hydra imports this at every start, so the work is imported on demand."""

from typing import Any

from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig


class _Sweeper(Sweeper):
    def __init__(self, **settings: Any) -> None:
        """The settings are read from the config, as the launcher's are."""

    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        self.loader, self.main = hydra_context.config_loader, config


class GridSweeper(_Sweeper):
    def sweep(self, arguments: list[str]) -> None:
        from treebench.jobs.multirun import run_grid

        run_grid(self.loader, self.main, arguments)


class BayesSweeper(_Sweeper):
    def sweep(self, arguments: list[str]) -> None:
        from treebench.jobs.multirun import run_tuning

        run_tuning(self.loader, self.main, arguments)
