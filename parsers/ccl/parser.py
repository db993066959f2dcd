"""CCL behind the parser interface."""

import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, repeat
from pathlib import Path

from treebench.data.options import check_range, check_types
from treebench.data.punctuation import put_back
from treebench.data.tree import NO_LABEL, Sentence, Tree
from treebench.parsers.base import Parser, Training
from treebench.parsers.ccl.brackets import find_brackets
from treebench.parsers.ccl.learning import learn
from treebench.parsers.ccl.lexicon import empty_lexicon, from_arrays, to_arrays
from treebench.parsers.ccl.search import empty_chart
from treebench.parsers.ccl.text import Marks, Text, encode
from treebench.parsers.storage import open_model, save_model

# Sentences learnt between returns to Python, where progress is shown and Ctrl-C is heard.
_BLOCK = 5000


@dataclass(eq=False)
class CCL(Parser):
    """Its options are described in `conf/model/ccl.yaml`."""

    top_labels: int
    passes: int
    stops: bool
    shuffle: bool
    stop_words: list[str]
    skipped_words: list[str]
    stop_tags: list[str]
    punctuation: bool

    postprocessing = "built_in"

    def __post_init__(self) -> None:
        check_types(self, "model.")
        check_range(self, "model.", "top_labels passes", at_least=1, below=1000)
        self._marks = Marks(
            {word.lower() for word in self.stop_words},
            {word.lower() for word in self.skipped_words},
            set(self.stop_tags),
            self.punctuation,
        )
        self.numbers: dict[str, int] = {}
        self.lexicon = empty_lexicon(1, self.top_labels)

    @property
    def uses_seed(self) -> bool:
        return self.shuffle

    def train(self, train: Sequence[Sentence], dev: Sequence[Sentence]) -> Training:
        # Compile first, off the clock.
        learn(self._encode([])[0], 1, self.top_labels, [range(0)])
        self.parse([])

        started = time.process_time()
        sentences = list(train)
        if self.shuffle:
            random.Random(self.runtime.seed).shuffle(sentences)
        self.numbers = {}
        text, _ = self._encode(sentences, add_words=True)
        blocks = [range(len(train))[at : at + _BLOCK] for at in range(0, len(train), _BLOCK)]
        progress = self.runtime.track(blocks * self.passes, "Learning")
        self.lexicon = learn(text, len(self.numbers) + 1, self.top_labels, progress)
        return Training(
            cpu_s=time.process_time() - started,
            sentences=len(train) * self.passes,
            epochs=self.passes,
        )

    def parse(self, sentences: Sequence[Sentence]) -> list[Tree]:
        text, is_word = self._encode(sentences)
        found, bounds = find_brackets(self.lexicon, empty_chart(text.longest()), text)
        brackets = tuple(zip(found["start"].tolist(), found["end"].tolist(), repeat(NO_LABEL)))
        trees = []
        offset = 0
        for sentence, (first, last) in zip(sentences, pairwise(bounds.tolist()), strict=True):
            tree = Tree(sentence.words, sentence.tags, brackets[first:last])
            kept = is_word[offset : offset + len(sentence.words)]
            offset += len(kept)
            # `put_back` reads only the brackets, which so far count words and not tokens.
            trees.append(tree if all(kept) else put_back(tree, sentence, kept))
        return trees

    def save(self, folder: Path) -> None:
        save_model(folder, {"words": list(self.numbers)}, to_arrays(self.lexicon))

    def load(self, folder: Path) -> None:
        with open_model(folder) as (facts, arrays):
            words = facts["words"]
            numbers = {word: number for number, word in enumerate(words, 1)}
            if len(numbers) != len(words) or not all(isinstance(word, str) for word in words):
                raise ValueError("the words are not distinct strings")
            self.lexicon = from_arrays(arrays, len(words) + 1, self.top_labels)
            self.numbers = numbers
        self.parse([])  # compiles, so that the first real call is not charged for it

    def _encode(
        self, sentences: Sequence[Sentence], *, add_words: bool = False
    ) -> tuple[Text, list[bool]]:
        text, is_word = encode(sentences, self._marks, self.numbers, add_words=add_words)
        text.after_stop[...] &= self.stops
        return text, is_word.tolist()
