"""`treebench run`: the Hydra application."""

import argparse
import logging
import os
import sys
import textwrap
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

_HELP = """\
usage: treebench run [-m] [--config-dir DIR] [--cfg job] [KEY=VALUE ...]

Train a parser, parse the test set, score it, and save the run under runs/.
The same command again resumes the run, or shows it if it has finished.

examples:
  treebench run model=lean_pcfg dataset=icon protocol=kim2019
  treebench run model=ccm dataset=custom dataset.root=my_trees setting=len40_nopunct
  treebench run -m model=ccl,prpn seed=1,2,3 data=ktb_len40_punct hydra/launcher=slurm

common keys:
  model=NAME        the parser (default: ccm), one of
{models}
  model.KEY=VALUE   an option of that parser, such as model.input=words
  dataset=NAME      the treebank (default: demo, which is synthetic), one of
{datasets}
  dataset.root=DIR  where its files are. An open treebank is downloaded if this is left out
  dataset.text=FILE train on plain text. For a tree for each sentence, see treebench induce
  setting=NAME      the longest training sentence, and whether punctuation stays, such as
                    len10_nopunct (the default), len40_nopunct or len40_punct
  protocol=NAME     how to prepare and score: corrected (the default), acl2020 or kim2019
  data=NAME         a paper's dataset, setting and protocol at once, such as ptb_len40_punct
  seed=N            (default: 1)
  device=NAME       auto (the default), cpu, cuda or cuda:N
  trainer.max_epochs=N, trainer.max_minutes=N
                    cut a model's training short
  out=DIR           this run's folder
  force=true        train again, over a finished run

flags:
  -m, --multirun    run every combination of values that are listed with commas
  --config-dir DIR  a folder of your own configs
  --cfg job         print every key as it would run, and start nothing\
"""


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


def _help() -> str:
    def choices(group: str) -> str:
        names = ", ".join(sorted(path.stem for path in (CONF / group).glob("*.yaml")))
        return textwrap.fill(names, 96, initial_indent=" " * 20, subsequent_indent=" " * 20)

    return _HELP.format(models=choices("model"), datasets=choices("dataset"))


def main(arguments: list[str]) -> int:
    # Hydra takes its flags only before or after all overrides.
    flags = argparse.ArgumentParser("treebench run", add_help=False, allow_abbrev=False)
    flags.add_argument("--multirun", "-m", action="store_true")
    flags.add_argument("--config-dir", "-cd", type=Path)
    flags.add_argument("--cfg", "-c")
    flags.add_argument("--help", "-h", action="store_true")
    given, rest = flags.parse_known_args(arguments)
    if given.help:
        print(_help())
        return 0
    overrides = prepare_overrides(with_text_defaults([*search_path(given.config_dir), *rest]))
    if given.cfg:
        keys = [each for each in overrides if "=" in each and not each.startswith("-")]
        overrides = [*([] if given.multirun else tuned_overrides(keys)), *overrides]
        overrides.append(f"--cfg={given.cfg}")
    sys.argv = ["treebench run", *(["-m"] if given.multirun else []), *overrides]
    # Hydra then lets exceptions through, instead of printing them at length.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    try:
        _start()
    except HYDRA_ERRORS as error:
        raise explain(error, overrides) from None
    return 0
