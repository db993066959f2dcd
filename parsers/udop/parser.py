"""U-DOP and UML-DOP behind the parser interface."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from treebench.data.trees.tree import Sentence, Span, Tree
from treebench.parsers.base import Parser, Training
from treebench.parsers.shared.charts.compiled_spans import best_spans, by_span, span_edges
from treebench.parsers.shared.storage import open_model, save_model
from treebench.parsers.shared.threads import in_threads
from treebench.parsers.udop import chart
from treebench.parsers.udop.chart import FlatRules
from treebench.parsers.udop.estimates import Tags, reestimated, relative_frequencies, shortened
from treebench.parsers.udop.frontiers import (
    EMPTY,
    FIRST_FRONTIER,
    FIRST_TAG,
    UNKNOWN_TAG,
    Frontiers,
)
from treebench.parsers.udop.weights import Correction, Doubles, TreeWeight
from treebench.support.errors import TreebenchError
from treebench.support.options import Natural, check_options

_MOST_PREFIXES = math.comb(501, 3)
"""The most prefixes in a sentence. It allows frontiers of 4 symbols to 150 tags, and 3 to 500."""

_SENTENCES_AT_ONCE = 256


@dataclass(eq=False)
class UDOP(Parser):
    """Its options are described in `conf/model/udop.yaml`."""

    estimator: Literal["frequency", "em"]
    iterations: Natural
    tree_weight: TreeWeight | None
    correction: Correction
    exact_length: Annotated[int, Field(ge=0, le=16)]
    long_frontier: Annotated[int, Field(ge=2, le=16)]

    model_title = "U-DOP"
    small_options: ClassVar = {"iterations": 2}

    def __post_init__(self) -> None:
        check_options(self, "model.")
        self.codes: dict[str, int] = {}

    @property
    def needs_tags(self) -> bool:
        return True

    @property
    def uses_seed(self) -> bool:
        return False

    def train(self, train: Sequence[Sentence], dev: Sequence[Sentence]) -> Training:
        _compile()
        started = time.process_time()
        used = [sentence for sentence in train if len(sentence) > 1]
        is_em = self.estimator == "em"
        if len(used) < (2 if is_em else 1):
            needed = (
                "UML-DOP needs two training sentences"
                if is_em
                else "U-DOP needs a training sentence"
            )
            raise TreebenchError(f"{needed} of at least 2 words")
        self._number(sorted({tag for sentence in used for tag in sentence.tags}))
        sentences = list(map(self.coded, used))
        parts = [sentences[0::2], sentences[1::2]] if is_em else [sentences]
        longest = self.longest_frontier(max(map(len, used)))
        tree_weight = self.tree_weight or ("sentence" if is_em else "bod")
        base = FIRST_TAG + len(self.codes)
        rules = relative_frequencies(parts, base, longest, tree_weight, self.correction)
        notes: dict[str, Any] = {
            "too_short": {"train": len(train) - len(used)},
            "longest_frontier": longest,
        }
        if is_em:
            rules, notes["log_likelihoods"] = self._train_across(rules, parts)
        self.rules = rules[0]._replace(weights=np.mean([each.weights for each in rules], axis=0))
        passes = 1 + self.iterations if is_em else 1
        return Training(
            cpu_s=time.process_time() - started,
            sentences=len(used) * passes,
            epochs=passes,
            notes={**notes, "rules": int(np.count_nonzero(self.rules.weights))},
        )

    def parse(self, sentences: Sequence[Sentence]) -> list[Tree]:
        """The tree with the most expected constituents."""
        return [
            sentence.tree(
                map(tuple, best_spans(marginals[:, None].copy(), len(sentence))[0].tolist())
                if len(sentence) > 1
                else ()
            )
            for sentence, marginals in zip(sentences, self._marginals(sentences), strict=True)
        ]

    def span_marginals(self, sentences: Sequence[Sentence]) -> list[dict[Span, float]]:
        return list(map(by_span, self._marginals(sentences), map(len, sentences)))

    def save(self, folder: Path) -> None:
        facts = {"tags": list(self.codes), "longest_frontier": self.rules.longest}
        arrays = {"keys": self.rules.frontiers.known(), "probabilities": self.rules.weights}
        save_model(folder, facts, arrays)

    def load(self, folder: Path) -> None:
        _compile()
        with open_model(folder) as (facts, arrays):
            self._number(facts["tags"])
            base, keys = FIRST_TAG + len(self.codes), arrays["keys"].astype(np.int64).ravel()
            # Compiled code does not check its indices, so all that leads to one must be right.
            weights = arrays["probabilities"].reshape(FIRST_FRONTIER + len(keys), 2)
            numbers, longest = FIRST_FRONTIER + np.arange(len(keys)), facts["longest_frontier"]
            if not ((keys // base >= EMPTY) & (keys // base < numbers)).all():
                raise ValueError("a frontier does not follow its prefix")
            if not ((weights >= 0) & (weights <= 1)).all() or longest not in range(2, 17):
                raise ValueError("a number is out of range")
            self.rules = FlatRules(Frontiers.of(base, keys), weights, np.ones(2), longest)

    def coded(self, sentence: Sentence) -> Tags:
        return tuple(self.codes.get(tag, UNKNOWN_TAG) for tag in sentence.tags)

    def longest_frontier(self, length: int) -> int:
        """The most symbols that a frontier may have in a sentence of this length."""
        if length <= self.exact_length:
            return max(length, 2)
        longest = self.long_frontier
        while longest > 2 and math.comb(length + 1, min(longest, length // 2)) > _MOST_PREFIXES:
            longest -= 1
        return longest

    def _number(self, tags: Sequence[str]) -> None:
        self.codes = {tag: code for code, tag in enumerate(tags, FIRST_TAG)}

    def _train_across(
        self, rules: list[FlatRules], halves: list[list[Tags]]
    ) -> tuple[list[FlatRules], list[float]]:
        """EM for each half's rules on the other half, where no whole sentence is its own rule."""
        log_likelihoods = []
        for _ in self.runtime.track(range(self.iterations), "EM"):
            jobs = list(zip(rules, reversed(halves), strict=True))
            results = list(in_threads(lambda job: reestimated(*job), jobs, self.runtime.threads, 2))
            rules = [each for each, _ in results]
            log_likelihoods.append(sum(value for _, value in results))
        return rules, log_likelihoods

    def _marginals(self, sentences: Sequence[Sentence]) -> Iterator[Doubles]:
        """[span] for each sentence, in the order of CCM's charts."""
        up_to = cache(partial(shortened, self.rules))

        def sentence_marginals(sentence: Sentence) -> Doubles:
            length = len(sentence)
            if length == 1:
                return np.ones(1)
            longest = min(self.longest_frontier(length), self.rules.longest)
            # A short sentence is not kept from the longer frontiers: it only has no room for them.
            rules = self.rules if length <= self.exact_length else up_to(longest)
            return chart.span_marginals(rules, np.array(self.coded(sentence)))[span_edges(length)]

        for first in self.runtime.track(range(0, len(sentences), _SENTENCES_AT_ONCE), "parsing"):
            part = sentences[first : first + _SENTENCES_AT_ONCE]
            yield from in_threads(sentence_marginals, part, self.runtime.threads, len(part))


def _compile() -> None:
    """Call each kernel once, so that no timing includes compiling or loading it."""
    tags = (FIRST_TAG, FIRST_TAG)
    (rules,) = relative_frequencies([[tags]], FIRST_TAG + 1, 2, "tree", "none")
    reestimated(rules, [tags])
    best_spans(np.zeros((3, 1)), 2)
