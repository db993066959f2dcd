"""The part-of-speech tagger: an averaged perceptron that goes from left to right."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from treebench.data.trees.tree import Sentence
from treebench.parsers.supervised.beam import LABEL, OWN, POSITION, START, Ints, batches, search
from treebench.parsers.supervised.perceptron import (
    ClassifiedSystem,
    Learner,
    Perceptron,
    atom,
    compile_templates,
)

_WIDTH = 2
_EPOCHS = 6
_EARLIER_TAG = OWN

_SPELLING = "word", "shape", "suffix3", "suffix1", "suffix2", "suffix4", "prefix1", "prefix3"
_NEIGHBOURS = "word-1", "shape-1", "suffix3-1", "word1", "shape1", "suffix31", "word-2", "word2"
TEMPLATES = compile_templates(
    " ".join([*_SPELLING, *_NEIGHBOURS, "tag tag+earlier tag+word tag+shape word+word1"]),
    [*_SPELLING, *_NEIGHBOURS, "tag", "earlier"],
)


@dataclass(frozen=True)
class Tagger:
    tags: Sequence[str]
    perceptron: Perceptron

    @classmethod
    def trained(cls, sentences: Sequence[Sentence], tags: Sequence[Sequence[str]]) -> Self:
        """Train a tagger. Its seed is fixed, so that the same trees always give the same tagger."""
        names = sorted({tag for each in tags for tag in each})
        numbers = {tag: number for number, tag in enumerate(names)}
        live = Perceptron.sized_for(TEMPLATES, len(names), sum(map(len, sentences)))
        moves = [[numbers[tag] for tag in each] for each in tags]
        learner = Learner(live, lambda batch: _Tagging(batch, live), sentences, moves, _WIDTH, 0)
        for _ in range(_EPOCHS):
            if not learner.epoch():
                break
        return cls(names, learner.averaged())

    def tag(self, sentences: Sequence[Sentence]) -> list[tuple[str, ...]]:
        """The tags of each sentence, predicted from its words alone."""
        return [
            tuple([self.tags[label - 1] for _, _, label in reversed(steps or [])])
            for batch in batches(sentences, _WIDTH)
            for steps in search(_Tagging(batch, self.perceptron), _WIDTH).completed()
        ]


class _Tagging(ClassifiedSystem):
    columns = OWN + 1

    def __init__(self, sentences: Sequence[Sentence], perceptron: Perceptron) -> None:
        super().__init__(sentences, perceptron)
        self.stages = self.lengths
        own = self.concatenated(
            [np.array(list(map(_spelling, s.forms or s.words))) for s in sentences]
        )
        near = [np.roll(own[:, :3], step, axis=0) for step in (1, -1)]
        far = [np.roll(own[:, :1], step, axis=0) for step in (2, -2)]
        self._atoms = np.hstack([own, *near, *far])

    def atoms(self, rows: Ints, states: Ints) -> Ints:
        chosen = rows[states]
        return np.hstack([self._atoms[chosen[:, POSITION]], chosen[:, [LABEL, _EARLIER_TAG]]])

    def apply(self, rows: Ints, states: Ints, moves: Ints) -> Ints:
        new = rows[states]
        new[:, _EARLIER_TAG], new[:, START] = new[:, LABEL], new[:, POSITION]
        new[:, LABEL] = moves + 1
        new[:, POSITION] += 1
        return new


_KINDS = (
    (r"[a-z]+", "a"),
    (r"[A-Z]+", "A"),
    (r"\d+", "0"),
    (r"[ぁ-ゟ]+", "あ"),
    (r"[゠-ヿ]+", "ア"),
    (r"[一-鿿]+", "字"),
)


@lru_cache(maxsize=1 << 17)
def _spelling(form: str) -> tuple[int, ...]:
    word, shape = form.lower(), form
    for pattern, kind in _KINDS:
        shape = re.sub(pattern, kind, shape)
    parts = word, shape, word[-3:], word[-1:], word[-2:], word[-4:], word[:1], word[:3]
    return tuple(map(atom, parts))
