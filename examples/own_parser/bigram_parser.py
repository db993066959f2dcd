"""A parser from outside the package: split where neighbouring words go together least."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from treebench import Parser, Sentence, Tree

EDGE = ""


class BigramParser(Parser):
    def __init__(self, smoothing: float) -> None:
        self.smoothing = smoothing

    def train(self, train: Sequence[Sentence], dev: Sequence[Sentence]) -> None:
        self.count([word for sentence in train for word in (EDGE, *sentence.words)] + [EDGE])

    def count(self, text: list[str]) -> None:
        self.text, self.words, self.pairs = text, Counter(text[1:]), Counter(pairwise(text))

    def unigram(self, word: str) -> float:
        return (self.words[word] + 1) / (len(self.text) + len(self.words))

    def bigram(self, before: str, word: str) -> float:
        seen = self.pairs[before, word] + self.smoothing * self.unigram(word)
        return seen / (self.words[before] + self.smoothing)

    def parse(self, sentences: Sequence[Sentence]) -> list[Tree]:
        return [sentence.tree(self.spans(sentence.words)) for sentence in sentences]

    def spans(self, words: Sequence[str]) -> list[tuple[int, int]]:
        affinity = [0, *(self.bigram(a, b) / self.unigram(b) for a, b in pairwise(words))]
        spans, waiting = [], [(0, len(words))]
        while waiting:
            start, end = waiting.pop()
            if end - start > 1:
                split = min(range(start + 1, end), key=affinity.__getitem__)
                spans.append((start, end))
                waiting += [(start, split), (split, end)]
        return spans

    def perplexity(self, sentences: Sequence[Sentence]) -> float:
        """Optional. With it, `hydra/sweeper=bayes` can tune the model."""
        pairs = [pair for each in sentences for pair in pairwise((EDGE, *each.words, EDGE))]
        return math.exp(-sum(math.log(self.bigram(*pair)) for pair in pairs) / len(pairs))

    def save(self, folder: Path) -> None:
        (folder / "text.json").write_text(json.dumps(self.text))

    def load(self, folder: Path) -> None:
        self.count(json.loads((folder / "text.json").read_text()))
