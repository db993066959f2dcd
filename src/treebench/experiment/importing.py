"""Another program's trees as a run, which has scores and no model."""

import time
from collections.abc import Sequence

from treebench.config import RunConfig, compose
from treebench.config.overrides import key_of
from treebench.data.prepare.corpus import Corpus
from treebench.data.trees.tree import Tree
from treebench.eval.predictions.origin import Kind
from treebench.experiment import training
from treebench.experiment.claiming import check_owner, make_once
from treebench.experiment.prediction import HeldOut, Predictions
from treebench.experiment.recording import record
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


def of_kind(config: RunConfig, kind: Kind) -> RunConfig:
    """The same import, to be tabled among the results of this kind."""
    return RunConfig({**config.values, "imported_kind": kind}, config.corpus())


def predictions_of(raw: list[Tree] | None, postprocessed: list[Tree] | None) -> Predictions:
    """Trees over the gold words. A file that leaves the punctuation out has no raw ones."""
    return Predictions(raw or postprocessed or [], postprocessed, has_raw_scores=raw is not None)


def check_no_other_trees(config: RunConfig, predictions: Predictions) -> None:
    """Refuse other trees under a name and seed that are taken. The same trees are harmless."""
    path = config.folder / PREDICTED_FILE
    check_owner(config)
    if config.general.force or not path.exists():
        return
    if [line for _, line in read_lines(path)] != list(map(str, predictions.trees)):
        raise TreebenchError(
            f"{config.folder} holds other trees as seed {config.general.seed} of "
            f"{config.model_name}; give another name= or a first seed=, or force=true to "
            "replace them"
        )


def check_no_stale_seed(last: RunConfig) -> None:
    """Refuse to replace only the first seeds of a row, and leave an earlier import's others."""
    if last.general.force and not last.general.out:
        following = RunConfig({**last.values, "seed": last.general.seed + 1}, last.corpus())
        if is_finished(following.folder):
            raise TreebenchError(
                f"{following.folder} is seed {following.general.seed} of an earlier import of "
                f"{last.model_name}, and would stay in its row; delete it, or keep it with seed=1"
            )


def import_trees(config: RunConfig, held_out: HeldOut, predictions: Predictions) -> RunRecord:
    def make(config: RunConfig, corpus: Corpus) -> None:
        record(config, corpus, training.NOTHING, held_out, predictions, time.monotonic())

    return make_once(config, make)
