"""What a set of predicted trees was made from, so that it is scored and tabled with its like.

A run's record tells. A file of trees has no record, so `ensemble` writes the facts into the label
of each root, as in `(X-supervised-postprocessed …)`, where no unlabelled score sees them.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from treebench.data.trees.tree import Tree
from treebench.eval.predictions.formats import PredictionFile
from treebench.store.run_folder import (
    GOLD_FILE,
    LABELLED_GOLD_FILE,
    POSTPROCESSED_FILE,
    finished_run_of,
)

Kind = Literal["unsupervised", "pretrained", "supervised", "oracle"]
_KINDS: tuple[Kind, ...] = ("unsupervised", "pretrained", "supervised", "oracle")
"""From the kind that has seen least beyond the text to the kind that has seen most."""


@dataclass(frozen=True)
class MadeFrom:
    kind: Kind = "unsupervised"
    is_postprocessed: bool = False
    """Whether punctuation was attached by rule, so that there are no raw trees."""

    @classmethod
    def of(cls, file: PredictionFile) -> "MadeFrom":
        """What the labels of the file's roots say, and the record of the run in which it lies."""
        trees = (tree for reading in file.readings if reading.labels for tree in reading.sample)
        said = {mark for t in trees if t.brackets for mark in t.brackets[0][2].split("-")[1:]}
        kinds = [kind for kind in _KINDS if kind in said]
        labelled = cls(kinds[-1] if kinds else "unsupervised", "postprocessed" in said)
        return labelled | cls.of_run(file.path)

    @classmethod
    def of_run(cls, path: Path) -> "MadeFrom":
        """What a run's record says of this file in its folder. Any other file is unsupervised."""
        if (folder := finished_run_of(path)) is None:
            return cls()
        if path.name in (GOLD_FILE, LABELLED_GOLD_FILE):
            return cls("oracle")
        # pydantic takes longer to import than a test set takes to score.
        from treebench.store.record import read_record

        record = read_record(folder)
        kind = "unsupervised" if record.kind == "baseline" else record.kind
        return cls(kind, record.test.raw is None or path.name == POSTPROCESSED_FILE)

    def __or__(self, other: "MadeFrom") -> "MadeFrom":
        """The origin of trees that draw on both."""
        kind = max(self.kind, other.kind, key=_KINDS.index)
        return MadeFrom(kind, self.is_postprocessed or other.is_postprocessed)

    def marked(self, tree: Tree) -> Tree:
        """The tree, with this origin in its root's label.

        >>> print(MadeFrom("oracle").marked(Tree(("a", "b"), ("D", "N"), ((0, 2, "X"),))))
        (X-oracle (D a) (N b))
        """
        marks = [] if self.kind == "unsupervised" else [str(self.kind)]
        if self.is_postprocessed:
            marks.append("postprocessed")
        if not (marks and tree.brackets):
            return tree
        (start, end, label), *others = tree.brackets
        label = "-".join([label.partition("-")[0], *marks])
        return replace(tree, brackets=((start, end, label), *others))
