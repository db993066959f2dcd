"""One run as it lies in its folder: its record, its scores and its trees."""

import math
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal

from treebench.data.protocols import Protocol
from treebench.data.trees.brackets import scan
from treebench.data.trees.tree import Tree
from treebench.eval.diagnostics.recall import label_recall
from treebench.eval.metrics import METRICS, MICRO
from treebench.eval.scores import Scores, Tally, tally
from treebench.eval.signature import Signature, digest_trees
from treebench.store.identity import CIRCUMSTANCES
from treebench.store.record import ModelKind, RunRecord
from treebench.store.run_folder import GOLD_FILE, METRICS_FILE, PARTS, checksum
from treebench.support.errors import TreebenchError
from treebench.support.files import read_lines

Options = dict[str, Any]
"""Values by dotted key."""


@dataclass(frozen=True)
class Attempt:
    """A run, finished or not."""

    folder: Path
    model: str
    title: str
    kind: ModelKind
    dataset: str
    setting: str
    protocol: Protocol
    split: Literal["dev", "test"]
    seed: int
    synthetic: bool
    limited: bool
    config: Options
    """Empty if only `metrics.json` was kept."""

    @property
    def recipe(self) -> Options:
        """The options of the model and of its training."""
        return {
            key: value
            for key, value in self.config.items()
            if key.startswith(("model.", "trainer.", "train_trees"))
            and not CIRCUMSTANCES.fullmatch(key)
        }


@dataclass(frozen=True)
class Run(Attempt):
    """A finished run that has F1 scores."""

    record: RunRecord
    signature: Signature
    scores: dict[str, Scores]
    """The recorded scores, by `raw` or `postprocessed`."""
    epochs: float
    vectors: tuple[str, str] | None
    """The name and digest of pretrained word vectors."""

    @property
    def cut_by(self) -> str | None:
        """The trainer's limit that ended training early."""
        return self.record.training.stopped_by if self.record.training.budget_cut else None

    @property
    def main_part(self) -> str:
        """The raw trees, unless the model gives only post-processed ones."""
        return next(iter(self.scores))

    @property
    def trained_elsewhere(self) -> str | None:
        """The data that its model was trained on, where that differs from the data here."""
        if (origin := self.record.trained_on) is None:
            return None
        pairs = (origin.setting, self.setting), (origin.protocol, self.protocol.name)
        others = [theirs for theirs, ours in pairs if theirs != ours]
        if others or origin.dataset != self.dataset:
            return " ".join([origin.dataset, *others])
        return None

    def has_recipe_of(self, other: Attempt) -> bool:
        """Whether `other` is trained as this run was. Its config may have further, newer keys."""
        return bool(self.config) and self.recipe.items() <= other.recipe.items()

    def f1(self, part: str, length: str, metric: str) -> float | None:
        """A score. A metric that is newer than the run is computed from the run's trees."""
        recorded = self.scores.get(part, {}).get(length)
        if recorded and metric not in recorded and self._rescored:
            recorded = self._rescored[0][part][length]
        return recorded.get(metric) if recorded else None

    @property
    def label_recall(self) -> dict[str, float]:
        """Recall by gold label, the commonest label first."""
        if self.record.test.label_recall is not None:
            return self.record.test.label_recall
        return self._rescored[1] if self._rescored else {}

    def lacks(self, metric: str) -> bool:
        """Whether this is a metric that is neither recorded nor to be had from the trees."""
        recorded = self.scores[self.main_part]["all"] or {}
        return metric in METRICS and metric not in recorded and not self._rescored

    @cached_property
    def _rescored(self) -> tuple[dict[str, Scores], dict[str, float]] | None:
        with suppress(TreebenchError):
            gold = self.gold_trees()
            counted = {part: self.predicted_trees(part, gold) for part in self.scores}
            recall = label_recall(gold, counted[self.main_part][0], self.protocol)
            return {part: counts.scores() for part, (_, counts) in counted.items()}, recall
        return None

    def check_trees(self, files: Collection[str]) -> None:
        """Refuse a run whose predicted trees, if they are among its `files`, give another score.

        Scoring is slow, so only a file that seems to have changed is scored again.
        """
        for part in self.scores:
            if PARTS[part] in files and GOLD_FILE in files and self._may_have_changed(PARTS[part]):
                try:
                    gold = self.gold_trees()
                except TreebenchError:  # Damaged gold trees say nothing against the predictions.
                    return
                self.predicted_trees(part, gold)

    def _may_have_changed(self, name: str) -> bool:
        path = self.folder / name
        if name in self.record.checksums:
            return checksum(path) != self.record.checksums[name]
        return path.stat().st_mtime > (self.folder / METRICS_FILE).stat().st_mtime

    def gold_trees(self) -> Sequence[Tree]:
        """The gold trees, checked against the signature."""
        path = self.folder / GOLD_FILE
        lines = tuple(read_lines(path))
        try:
            trees, digest = _parse_gold(lines)
        except TreebenchError as error:
            raise TreebenchError(f"{self.folder}/{error}") from None
        if digest != self.signature.test:
            raise TreebenchError(f"{path}: these are not the trees that the run was scored on")
        return trees

    def predicted_trees(self, part: str, gold: Sequence[Tree]) -> tuple[list[Tree], Tally]:
        """The predicted trees and their counts, checked against the recorded score."""
        path = self.folder / PARTS[part]
        trees = [tree for _, tree in scan(read_lines(path), path)]
        if [tree.words for tree in trees] != [tree.words for tree in gold]:
            raise TreebenchError(f"{path}: its sentences are not those of {GOLD_FILE}")
        counts = tally(zip(gold, trees, strict=True), self.protocol)
        if abs((counts.score(MICRO) or 0) - (self.f1(part, "all", MICRO.name) or 0)) > 1e-6:
            raise TreebenchError(f"{path}: it does not give the score in {METRICS_FILE}")
        return trees, counts


@lru_cache(maxsize=3)
def _parse_gold(lines: Iterable[tuple[int, str]]) -> tuple[Sequence[Tree], str]:
    """The trees and their digest, cached since most runs in a folder have the same gold file."""
    trees = tuple(tree for _, tree in scan(lines, Path(GOLD_FILE)))
    return trees, digest_trees(trees)


def finite(value: Any) -> float:
    if type(value) not in (int, float) or not math.isfinite(value):
        raise ValueError(f"{value!r} is not a number")
    return float(value)
