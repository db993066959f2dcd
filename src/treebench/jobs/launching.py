"""From Hydra's settings to a launcher, and from a run's config to what it asks of that."""

import os
from collections.abc import Sequence
from pathlib import Path

import hydra as hydra_api
from omegaconf import DictConfig, OmegaConf

from treebench.config import RunConfig
from treebench.config.overrides import (
    hydra_at_work,
    key_of,
    prepare_overrides,
)
from treebench.support.errors import TreebenchError
from treebench.sweeps.execution.launchers import Launcher, Local, Needs, Slurm


def is_for_hydra(override: str) -> bool:
    return key_of(override).startswith(("hydra.", "hydra/"))


def hydra_settings(overrides: Sequence[str]) -> DictConfig:
    """The `hydra` section, for a command that Hydra does not start."""
    chosen = prepare_overrides(overrides)
    with hydra_at_work(chosen):
        hydra: DictConfig = hydra_api.compose("config", chosen, return_hydra_config=True).hydra
    return hydra


def chosen_folder(hydra: DictConfig) -> Path | None:
    """`hydra.sweep.dir`, unless it is at its default."""
    as_written = dict(hydra.sweep.items_ex(resolve=False))["dir"]
    return None if as_written == "${runs}/sweeps" else Path(hydra.sweep.dir).expanduser().resolve()


def is_slurm(hydra: DictConfig) -> bool:
    kind = hydra.launcher._target_.rpartition(".")[2]
    if kind not in ("BasicLauncher", "LocalLauncher", "SlurmLauncher"):
        raise TreebenchError(f"{kind} is not one of submitit's; it needs hydra/sweeper=basic")
    return bool(kind == "SlurmLauncher")


def make_launcher(
    hydra: DictConfig, sweep: Path, parallel: object, configs: Sequence[RunConfig], jobs: int
) -> Launcher:
    """Our launcher, with the settings of `hydra/launcher`.

    Hydra's own launcher is not used, as one killed job would abort its whole batch.
    """
    if parallel is not None and (type(parallel) is not int or parallel < 1):
        raise TreebenchError(
            f"hydra.sweeper.parallel must be a whole number above 0, not {parallel!r}"
        )
    hydra.sweep.dir = str(sweep)
    given = OmegaConf.to_container(hydra.launcher, resolve=True)
    assert isinstance(given, dict)
    settings = {"submitit_folder": sweep / ".submitit/%j", **{str(k): v for k, v in given.items()}}
    if is_slurm(hydra):
        return Slurm(settings, parallel)
    return Local(settings, parallel, jobs, _local_gpus(configs))


def needs_gpu(config: RunConfig) -> bool:
    kind = config.parser_class
    return kind is not None and kind.wants_gpu and config.general.device != "cpu"


def needs(config: RunConfig, runs_per_gpu: int | None, *, fill_gpu: bool = False) -> Needs:
    """`runs_per_gpu` is the user's. Without it, `fill_gpu` takes the model's own number."""
    kind, gpu = config.parser_class, needs_gpu(config)
    if kind is None or not kind.wants_gpu:
        return Needs()
    return Needs(gpu, runs_per_gpu or (kind.runs_per_gpu if fill_gpu and gpu else 1))


def _local_gpus(configs: Sequence[RunConfig]) -> list[str]:
    """The GPUs to share out: none, if the user has picked one with device=cuda:N."""
    wanting = [config for config in configs if needs_gpu(config)]
    if not wanting or any(":" in config.general.device for config in wanting):
        return []
    import torch

    count, visible = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",")[:count] if visible else [str(number) for number in range(count)]
