"""What a tuning run prints at its end: its best trial, and the command that uses it."""

import re
import shlex
from pathlib import Path

from omegaconf import DictConfig

from treebench.config.overrides import as_value, key_of, prepare_overrides
from treebench.jobs.tunable import Tunable
from treebench.support.files import shown
from treebench.sweeps.search.journal import describe, figure
from treebench.sweeps.search.tuning import Tuning


def print_best(tuning: Tuning, commands: list[str]) -> None:
    if not (best := tuning.best):
        return
    first = tuning.trials[0]
    against = ""
    if first.status == "finished":
        against = f", against {figure(first.objective, first.value)} untuned"
    print(
        f"Trial {best.number} is the best of {len(tuning.trials)} ({len(tuning.failed)} failed): "
        f"dev {describe(best.objective, best.value)}{against}."
    )
    print("".join(f"  {key}: {value}\n" for key, value in best.options.items()), end="")
    print("For five seeds:", *dict.fromkeys(commands), sep="\n  ")


def five_seeds(tunable: Tunable, overrides: list[str], hydra: DictConfig) -> str:
    """The command that trains with the tuned options."""
    # best.yaml has the model's options, and one that is given again would override it.
    kept = [each for each in overrides if not each.startswith(("model.", "seed=", "tuned="))]
    kept += [each for each in hydra.overrides.hydra if "launcher" in key_of(each)]
    command = ["treebench", "run", "-m", *_config_folders(hydra), *map(_as_typed, kept)]
    tuned = [f"tuned={shown(tunable.best)}", *_own_decoding(tunable)]
    return shlex.join([*command, *tuned, "seed=1,2,3,4,5"])


def _own_decoding(tunable: Tunable) -> list[str]:
    """Overrides that restore this command's decoding, where a shared `best.yaml` has another's."""
    ours = tunable.config.values["model"]
    usual = {key: ours[key] for key in tunable.decoding if key not in tunable.given}
    implied = usual | tunable.decoding_in_best()
    return [
        f"model.{key}={as_value(ours[key])}"
        for key in tunable.decoding
        if key not in implied or implied[key] != ours[key]
    ]


def _config_folders(hydra: DictConfig) -> list[str]:
    """`--config-dir`, which has become a search path by now."""
    paths = list(hydra.searchpath)
    if len(paths) == 1 and paths[0].startswith("file://"):
        return ["--config-dir", shown(Path(paths[0].removeprefix("file://")))]
    return [each for each in hydra.overrides.hydra if each.startswith("hydra.searchpath=")]


def _as_typed(override: str) -> str:
    """The override without the quotes that `prepare_overrides` puts round a path anyway."""
    bare = re.sub(r"='(.*)'$", r"=\1", override)
    return bare if prepare_overrides([bare]) == [override] else override
