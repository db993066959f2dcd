"""`treebench run`: the Hydra application."""

import argparse
import logging
import os
import sys
from pathlib import Path
from typing import cast

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from treebench import experiment
from treebench.commands.shared.summary import summary
from treebench.config import resolve
from treebench.config.composing import tuned_overrides
from treebench.config.overrides import (
    CONF,
    HYDRA_ERRORS,
    HYDRA_VERSION,
    explain,
    prepare_overrides,
    search_path,
    with_text_defaults,
)
from treebench.config.run_config import refuse_idle_options
from treebench.support.errors import TreebenchError

log = logging.getLogger(__name__)


class _Failure(BaseException):
    """Carries an error past Hydra, which adds a line of its own to any `Exception`."""


@hydra.main(config_path=str(CONF), config_name="config", version_base=HYDRA_VERSION)
def _application(composed: DictConfig) -> None:
    state = HydraConfig.get()
    is_single = state.mode == RunMode.RUN
    try:
        for override in state.overrides.hydra if is_single else ():
            # Hydra would ignore these, and train on the login node.
            if override.startswith(("hydra/launcher", "hydra/sweeper")):
                raise TreebenchError(f"{override} takes effect only with -m; add it")
        if is_single and state.runtime.choices["hydra/launcher"] != "basic":
            log.warning("the launcher in your config takes effect only with -m; this runs here")
        config = resolve(composed, cast(DictConfig, state))
        refuse_idle_options([config])
        print(summary(experiment.run(config), config.folder))
    except Exception as error:
        if is_single:
            raise _Failure(error) from None
        raise


def _start() -> None:
    try:
        _application()
    except _Failure as failure:
        raise failure.args[0] from failure.args[0].__cause__


def main(arguments: list[str]) -> int:
    # Hydra takes its flags only before or after all overrides.
    flags = argparse.ArgumentParser("treebench run", add_help=False, allow_abbrev=False)
    flags.add_argument("--multirun", "-m", action="store_true")
    flags.add_argument("--config-dir", "-cd", type=Path)
    flags.add_argument("--cfg", "-c")
    given, rest = flags.parse_known_args(arguments)
    overrides = prepare_overrides(with_text_defaults([*search_path(given.config_dir), *rest]))
    if given.cfg:
        keys = [each for each in overrides if "=" in each and not each.startswith("-")]
        overrides = [*([] if given.multirun else tuned_overrides(keys)), *overrides]
        overrides.append(f"--cfg={given.cfg}")
    sys.argv = ["treebench run", *["-m"] * given.multirun, *overrides]
    # Hydra then lets exceptions through, instead of printing them at length.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    try:
        _start()
    except HYDRA_ERRORS as error:
        raise explain(error, overrides) from None
    return 0
