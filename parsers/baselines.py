"""Left-branching, right-branching and random trees, and those that branch as the text does."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from treebench.data.trees.tree import Sentence, Span, Tree
from treebench.parsers.base import Parser, Training
from treebench.parsers.shared.direction import Choice, choose_direction
from treebench.parsers.shared.storage import open_model, save_model
from treebench.support.options import check_options


class Baseline(Parser):
    """A parser that learns nothing, and so has nothing to save."""

    model_kind = "baseline"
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
    model_title = "Left-branching"

    def parse(self, sentences: Sequence[Sentence]) -> list[Tree]:
        return [
            sentence.tree((0, end) for end in range(2, len(sentence) + 1)) for sentence in sentences
        ]


class RightBranching(Baseline):
    model_title = "Right-branching"

    def parse(self, sentences: Sequence[Sentence]) -> list[Tree]:
        return [
            sentence.tree((start, len(sentence)) for start in range(len(sentence) - 1))
            for sentence in sentences
        ]


@dataclass(eq=False)
class Branching(Baseline):
    """Left- or right-branching trees, whichever the raw training text speaks for."""

    direction: Choice

    model_title = "Branching by the text"

    def __post_init__(self) -> None:
        check_options(self, "model.")

    def train(self, train: Sequence[Sentence], dev: Sequence[Sentence]) -> Training:
        self.side, notes = choose_direction(self.direction, train)
        return Training(cpu_s=0, sentences=0, epochs=0, notes=notes)

    def parse(self, sentences: Sequence[Sentence]) -> list[Tree]:
        return (LeftBranching() if self.side == "left" else RightBranching()).parse(sentences)

    def save(self, folder: Path) -> None:
        save_model(folder, {"direction": self.side}, {})

    def load(self, folder: Path) -> None:
        with open_model(folder) as (facts, _):
            self.side = facts["direction"]


class RandomTrees(Baseline):
    """A tree is grown by splitting a uniformly chosen leaf, until there is one for each word."""

    model_title = "Random trees"

    def train(self, train: Sequence[Sentence], dev: Sequence[Sentence]) -> Training:
        self.seed = self.runtime.seed
        return super().train(train, dev)

    def parse(self, sentences: Sequence[Sentence]) -> list[Tree]:
        # Each sentence has its own generator, so that its tree does not depend on the others.
        return [
            sentence.tree(
                random_spans(len(sentence), random.Random(f"{self.seed} {sentence.words}"))
            )
            for sentence in sentences
        ]

    def save(self, folder: Path) -> None:
        save_model(folder, {"seed": self.seed}, {})

    def load(self, folder: Path) -> None:
        with open_model(folder) as (facts, _):
            self.seed = int(facts["seed"])

    @property
    def uses_seed(self) -> bool:
        return True


def random_spans(length: int, rng: random.Random) -> list[Span]:
    """A random tree's spans. Splitting random leaves makes all split points equally likely."""
    spans, waiting = [], [(0, length)]
    while waiting:
        start, end = waiting.pop()
        if end - start > 1:
            # Python promises the same sequence in every version only for `random()`.
            split = start + 1 + int(rng.random() * (end - start - 1))
            spans.append((start, end))
            waiting += [(start, split), (split, end)]
    return spans
