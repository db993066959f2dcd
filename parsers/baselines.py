"""The left- and right-branching baselines."""

from collections.abc import Sequence
from pathlib import Path

from treebench.data.tree import Sentence, Tree
from treebench.parsers.base import Parser, Training


class Baseline(Parser):
    """A parser that learns nothing, and so has nothing to save."""

    postprocessing = "reparse"

    def train(self, train: Sequence[Sentence], dev: Sequence[Sentence]) -> Training:
        return Training(cpu_s=0, sentences=0, epochs=0)

    def save(self, folder: Path) -> None:
        return

    def load(self, folder: Path) -> None:
        return

    @property
    def uses_seed(self) -> bool:
        return False


class LeftBranching(Baseline):
    def parse(self, sentences: Sequence[Sentence]) -> list[Tree]:
        return [
            sentence.tree((0, end) for end in range(2, len(sentence) + 1)) for sentence in sentences
        ]


class RightBranching(Baseline):
    def parse(self, sentences: Sequence[Sentence]) -> list[Tree]:
        return [
            sentence.tree((start, len(sentence)) for start in range(len(sentence) - 1))
            for sentence in sentences
        ]
