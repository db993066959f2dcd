"""CCL behind the parser interface."""

import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from treebench.data.trees.tree import Sentence, Tree
from treebench.parsers.base import Training
from treebench.parsers.ccl.brackets import find_brackets
from treebench.parsers.ccl.learning import learn
from treebench.parsers.ccl.lexicon import empty_lexicon, from_arrays, to_arrays
from treebench.parsers.ccl.search import empty_chart
from treebench.parsers.shared.marks import MarkedTextParser, with_marks
from treebench.parsers.shared.storage import open_model, save_model

# This many sentences are learnt between returns to Python, which shows progress and handles Ctrl-C.
_BLOCK = 5000


@dataclass(eq=False)
class CCL(MarkedTextParser):
    """Its options are described in `conf/model/ccl.yaml`."""

    top_labels: Annotated[int, Field(ge=1, lt=1000)]
    passes: Annotated[int, Field(ge=1, lt=1000)]
    shuffle: bool

    model_title = "CCL"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.lexicon = empty_lexicon(1, self.top_labels)

    @property
    def uses_seed(self) -> bool:
        return self.shuffle

    def train(self, train: Sequence[Sentence], dev: Sequence[Sentence]) -> Training:
        # Compile first, so that the timing does not include it.
        learn(self._marks.encode([], {})[0], 1, self.top_labels, [range(0)])
        self.parse([])

        started = time.process_time()
        sentences = list(train)
        if self.shuffle:
            random.Random(self.runtime.seed).shuffle(sentences)
        self.numbers = {}
        text, _ = self._marks.encode(sentences, self.numbers, add_words=True)
        blocks = [range(len(train))[at : at + _BLOCK] for at in range(0, len(train), _BLOCK)]
        progress = self.runtime.track(blocks * self.passes, "Learning")
        self.lexicon = learn(text, len(self.numbers) + 1, self.top_labels, progress)
        return Training(
            cpu_s=time.process_time() - started,
            sentences=len(train) * self.passes,
            epochs=self.passes,
        )

    def parse(self, sentences: Sequence[Sentence]) -> list[Tree]:
        text, is_word = self._marks.encode(sentences, self.numbers)
        found, bounds = find_brackets(self.lexicon, empty_chart(text.longest()), text)
        return with_marks(sentences, is_word, found["start"], found["end"], bounds)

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
