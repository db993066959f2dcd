"""What a trained model has to say of new sentences, beside their trees."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import TypeVar

from treebench.data.trees.punctuation import put_back, words_of
from treebench.data.trees.tree import Sentence, Span, Tree, escape
from treebench.experiment.trained import Tokens, TrainedParser
from treebench.support.errors import TreebenchError

Item = TypeVar("Item")


class Unsupported(TreebenchError):
    """The model cannot give what was asked for, such as span marginals."""


class Inspection:
    """Positions count the user's tokens, also those that a model without punctuation never sees."""

    def __init__(self, trained: TrainedParser, sentences: Sequence[Tokens]) -> None:
        self._trained, self._tokens = trained, sentences
        self._whole = trained.prepare(sentences)
        self._kept = [
            [True] * len(sentence) if trained.sees_punctuation else words_of(sentence)
            for sentence in self._whole
        ]
        self._shown = [s.keeping(kept) for s, kept in zip(self._whole, self._kept, strict=True)]

    def log_probabilities(self) -> list[float]:
        return self._ask(self._trained.parser.sentence_log_probabilities, "sentence probabilities")

    def surprisals(self) -> list[list[float | None]]:
        return self._by_token(self._ask(self._trained.parser.word_surprisals, "word surprisals"))

    def distances(self) -> list[list[float | None]]:
        parser = self._trained.parser
        return self._by_token(self._ask(parser.syntactic_distances, "syntactic distances"))

    def span_marginals(self) -> list[dict[Span, float]]:
        found = self._ask(self._trained.parser.span_marginals, "span marginals")
        moved = []
        for marginals, kept in zip(found, self._kept, strict=True):
            positions = [position for position, is_kept in enumerate(kept) if is_kept]
            spans = {span: (positions[span[0]], positions[span[1] - 1] + 1) for span in marginals}
            spans[0, len(positions)] = 0, len(kept)  # Marks at either end hang from the root.
            moved.append({spans[span]: float(value) for span, value in marginals.items()})
        return moved

    def induced_trees(self) -> list[Tree]:
        found = self._ask(self._trained.parser.induced_trees, "induced labels")
        trees = []
        for tree, sentence, kept, (words, _) in zip(
            found, self._whole, self._kept, self._tokens, strict=True
        ):
            induced = iter(tree.tags)
            tags = [next(induced) if k else tag for k, tag in zip(kept, sentence.tags, strict=True)]
            whole = put_back(tree, sentence, kept)
            trees.append(dataclasses.replace(whole, words=tuple(map(escape, words)), tags=(*tags,)))
        return trees

    def _ask(self, method: Callable[[list[Sentence]], list[Item] | None], what: str) -> list[Item]:
        found = method(self._shown)
        if found is None:
            raise Unsupported(f"{self._trained.config.model_name} has no {what}")
        return found

    def _by_token(self, rows: list[list[float]]) -> list[list[float | None]]:
        spread = []
        for row, kept in zip(rows, self._kept, strict=True):
            values = iter(row)
            spread.append([float(next(values)) if is_kept else None for is_kept in kept])
        return spread
