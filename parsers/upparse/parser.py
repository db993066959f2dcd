"""UPParse behind the parser interface."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from treebench.data.trees.tree import Sentence, Tree
from treebench.parsers.base import Training
from treebench.parsers.shared.marks import MarkedTextParser, with_marks
from treebench.parsers.shared.storage import open_model, save_model
from treebench.parsers.upparse.cascade import Level, Stream, find_brackets, train_levels
from treebench.parsers.upparse.chunker import STATES, Kind, compile_chunker
from treebench.support.errors import TreebenchError
from treebench.support.options import Count, Positive

log = logging.getLogger(__name__)


@dataclass(eq=False)
class UPParse(MarkedTextParser):
    """Its options are described in `conf/model/upparse.yaml`."""

    chunker: Kind
    smoothing: Annotated[float, Field(ge=1e-20, le=1e20)]
    tolerance: Positive
    levels: Count | None

    model_title = "UPParse"
    decoding_options = frozenset({"levels"})
    small_options: ClassVar = {"tolerance": 0.001}

    def __post_init__(self) -> None:
        super().__post_init__()
        self.cascade: list[Level] = []

    @property
    def uses_seed(self) -> bool:
        return False

    def train(self, train: Sequence[Sentence], dev: Sequence[Sentence]) -> Training:
        compile_chunker()
        started = time.process_time()
        self.numbers, self.cascade = {}, []
        stream = Stream.of(self._marks.encode(train, self.numbers, add_words=True)[0])
        if not stream.has_adjacent_words():
            raise TreebenchError("UPParse needs a training sentence with two words side by side")
        iterations, last_perplexities = [], []
        for level, perplexities in train_levels(
            stream, self.chunker, self.smoothing, self.tolerance
        ):
            self.cascade.append(level)
            iterations.append(len(perplexities))
            last_perplexities.append(perplexities[-1])
            log.info("level %d: %d iterations of EM", len(self.cascade), len(perplexities))
        return Training(
            cpu_s=time.process_time() - started,
            sentences=len(train) * sum(iterations),
            epochs=sum(iterations),
            notes={"iterations_by_level": iterations, "perplexity_by_level": last_perplexities},
        )

    def parse(self, sentences: Sequence[Sentence]) -> list[Tree]:
        text, is_word = self._marks.encode(sentences, self.numbers)
        spans, bounds = find_brackets(self.cascade[: self.levels], text)
        return with_marks(sentences, is_word, spans[:, 0], spans[:, 1], bounds)

    def save(self, folder: Path) -> None:
        arrays = {
            f"{number}.{name}": array
            for number, level in enumerate(self.cascade)
            for name, array in vars(level).items()
        }
        save_model(folder, {"words": list(self.numbers), "levels": len(self.cascade)}, arrays)

    def load(self, folder: Path) -> None:
        compile_chunker()
        with open_model(folder) as (facts, arrays):
            self.numbers = {word: number for number, word in enumerate(facts["words"], 1)}
            self.cascade = []
            for number in range(facts["levels"]):
                symbols = arrays[f"{number}.symbols"]
                # Compiled code does not check its indices, so the sizes must be right.
                counts = arrays[f"{number}.counts"].reshape(symbols.shape)
                table = arrays[f"{number}.table"].reshape(len(symbols) + 3, STATES, STATES)
                if not np.isfinite(table).all():
                    raise ValueError("a probability is not a number")
                self.cascade.append(Level(symbols, counts, table))
