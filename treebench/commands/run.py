"""`treebench run`: the Hydra application."""

import os
import sys

import hydra
import yaml
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from treebench import experiment
from treebench.config import resolve
from treebench.data.errors import TreebenchError
from treebench.overrides import CONF, HYDRA_VERSION, explain, prepare_overrides
from treebench.summary import summary


@hydra.main(config_path=str(CONF), config_name="config", version_base=HYDRA_VERSION)
def _application(composed: DictConfig) -> None:
    state = HydraConfig.get()
    for override in state.overrides.hydra if state.mode == RunMode.RUN else ():
        # Hydra would ignore these, and train on the login node.
        if override.startswith(("hydra/launcher", "hydra/sweeper")):
            raise TreebenchError(f"{override} takes effect only with -m; add it")
    config = resolve(composed)
    print(summary(experiment.run(config), config.folder))


def main(arguments: list[str]) -> int:
    # Hydra takes its flags only before or after all overrides.
    is_flag = [argument in ("-m", "--multirun") for argument in arguments]
    overrides = prepare_overrides(
        [a for a, flag in zip(arguments, is_flag, strict=True) if not flag]
    )
    sys.argv = ["treebench run", *["-m"] * any(is_flag), *overrides]
    # Hydra then lets exceptions through, instead of printing them at length.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    try:
        _application()
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise explain(error, overrides) from None
    return 0
