"""Another program's trees as a run, which has scores and no model."""

import time
from collections.abc import Sequence
from pathlib import Path

from treebench.config import RunConfig, compose
from treebench.config.overrides import key_of
from treebench.data.trees.tree import Tree
from treebench.experiment import run_folder, training
from treebench.experiment.prediction import HeldOut, Predictions
from treebench.experiment.recording import record
from treebench.experiment.running import already_finished, occupying
from treebench.store.record import RunRecord, is_finished
from treebench.store.run_folder import PREDICTED_FILE
from treebench.support.errors import TreebenchError
from treebench.support.files import read_lines

_KEYS = ("data", "dataset", "setting", "protocol", "seed", "runs", "out", "force", "hydra")


def import_configs(name: str, overrides: Sequence[str], count: int) -> list[RunConfig]:
    """A config for each of `count` files, whose seeds go up from `seed`."""
    for override in overrides:
        key = key_of(override)
        if key.partition(".")[0] not in _KEYS:
            choices = ", ".join(("name", *_KEYS[:-1]))
            raise TreebenchError(f"import does not take {key}; choose from: {choices}")
    values = compose(["model=ubound", *overrides]).values
    if values["out"] and count > 1:
        raise TreebenchError("out= is the folder of one run; give several files runs= instead")
    values |= {"model": {"name": name, "_target_": None}, "imported": True}
    corpus = RunConfig(values).corpus()
    seeds = range(values["seed"], values["seed"] + count)
    return [RunConfig({**values, "seed": seed}, corpus) for seed in seeds]


def predictions_of(raw: list[Tree] | None, postprocessed: list[Tree] | None) -> Predictions:
    """Trees over the gold words. A file that leaves the punctuation out has no raw ones."""
    return Predictions(raw or postprocessed or [], postprocessed, has_raw_scores=raw is not None)


def check_no_other_trees(config: RunConfig, predictions: Predictions) -> None:
    """A name and a seed stand for one file. Importing the same one again is harmless."""
    path = config.folder / PREDICTED_FILE
    run_folder.check_owner(config)
    if config.general.force or not path.exists():
        return
    if [line for _, line in read_lines(path)] != list(map(str, predictions.trees)):
        raise TreebenchError(
            f"{config.folder} holds other trees as seed {config.general.seed} of "
            f"{config.model_name}; give another name= or a first seed=, or force=true to "
            "replace them"
        )


def import_trees(config: RunConfig, held_out: HeldOut, predictions: Predictions) -> RunRecord:
    with occupying(config) as corpus:
        return already_finished(config) or record(
            config, corpus, training.NOTHING, held_out, predictions, time.monotonic()
        )


def next_seed_folder(last: RunConfig) -> Path | None:
    """A run that an earlier import of more files has left in the same row."""
    if last.general.out:
        return None
    folder = RunConfig({**last.values, "seed": last.general.seed + 1}).folder
    return folder if is_finished(folder) else None
