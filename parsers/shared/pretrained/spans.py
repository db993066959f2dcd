"""Two figures for each span, from a frozen transformer's attention.

Its **vote** follows Kim, Li and Lee (2021). Words of one phrase attend alike. So in each head a
span costs the mean Hellinger distance between its words' rows of attention, and CKY gives the
head its cheapest tree. The vote is the share of heads whose tree has the span. All heads above
the lowest quarter of the layers take part.

Its **closure** is our own. The words of a phrase attend to each other, and little attention
passes its edges. The closure is minus the log of what passes, in the mean of all heads in the
upper half of the layers, less the mean for the sentence's spans of the same width.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from treebench.data.trees.punctuation import words_of
from treebench.data.trees.tree import Sentence
from treebench.parsers.base import Runtime
from treebench.parsers.shared.charts.compiled_spans import best_spans, span_edges, span_rows
from treebench.parsers.shared.pretrained.files import model_files, model_folder
from treebench.parsers.shared.storage import write_arrays
from treebench.support.cache import Facts, built_once, digest_files
from treebench.support.errors import TreebenchError
from treebench.support.files import cache_folder

if TYPE_CHECKING:
    from treebench.parsers.shared.pretrained.encoder import Encoder

Figures = NDArray[np.float32]
"""[span]: a figure for each span of a sentence's words, ordered by width from 1 and by start."""

_CACHE_FORMAT = 1
"""Raise it if the same model and sentence come to give other figures."""
_BLOCK = 250
"""Sentences that are cached together, so that a run that is stopped loses little."""
_FEWEST_CACHED = 50
_LEAST_PASSING = 1e-3
"""Keeps the log finite: nothing passes the edges of the whole sentence."""
_FILE = "spans.safetensors"


class SpanFigures(NamedTuple):
    votes: Figures
    closure: Figures


class AttentionReader:
    """One transformer's figures. They are cached, as every seed needs the same ones."""

    def __init__(self, name: str, runtime: Runtime) -> None:
        self.name, self.runtime = name, runtime
        self.folder = model_folder(name, "model.transformer")
        self.digest = digest_files(model_files(self.folder))

    def facts(self) -> Facts:
        """What a saved model records of the transformer. The weights stay where they are."""
        return {"transformer_digest": self.digest}

    @classmethod
    def saved(cls, name: str, runtime: Runtime, facts: Facts) -> Self:
        """The named transformer, provided that it is the one of which the facts were recorded."""
        reader = cls(name, runtime)
        if reader.digest != facts["transformer_digest"]:
            raise TreebenchError(
                f"the files of {name} have changed since the model was saved; put the old ones "
                "back, or run again with force=true"
            )
        return reader

    def of(self, sentences: Sequence[Sentence]) -> Iterator[SpanFigures]:
        """The transformer reads punctuation too, but the spans count only the words."""
        for first in self.runtime.track(range(0, len(sentences), _BLOCK), "reading attention"):
            block = sentences[first : first + _BLOCK]
            yield from self._cached(block) if len(block) >= _FEWEST_CACHED else self._read(block)

    def _cached(self, block: Sequence[Sentence]) -> list[SpanFigures]:
        texts = [(each.forms or each.words, words_of(each)) for each in block]
        key = hashlib.sha256(json.dumps([_CACHE_FORMAT, self.digest, texts]).encode())
        folder = cache_folder() / "attention" / key.hexdigest()[:32]
        built_once(folder, partial(self._write, block))
        arrays = load_file(folder / _FILE)
        return [SpanFigures(*arrays[str(number)]) for number in range(len(block))]

    def _write(self, block: Sequence[Sentence], folder: Path) -> Facts:
        write_arrays(
            folder / _FILE, {str(n): np.stack(each) for n, each in enumerate(self._read(block))}
        )
        return {}

    def _read(self, block: Sequence[Sentence]) -> list[SpanFigures]:
        from treebench.parsers.shared.neural.device import computing

        texts = [each.forms or each.words for each in block]
        with computing(self.runtime):
            sizes = [sum(map(len, self._encoder.pieces(words))) for words in texts]
            order = sorted(range(len(block)), key=sizes.__getitem__)
            found = {}
            for at, reading in zip(
                order, self._encoder.read([texts[n] for n in order]), strict=True
            ):
                attention, kept = reading.attention.cpu().numpy(), words_of(block[at])
                attention, layers = attention[:, :, kept][..., kept], len(attention)
                votes = head_votes(attention[layers // 4 :])
                found[at] = SpanFigures(votes, closure(attention[layers // 2 :]))
        return [found[at] for at in range(len(block))]

    @cached_property
    def _encoder(self) -> "Encoder":
        from treebench.parsers.shared.neural.device import choose_device
        from treebench.parsers.shared.pretrained.encoder import Encoder

        return Encoder(str(self.folder), choose_device(self.runtime.device))


def head_votes(attention: NDArray[np.floating]) -> Figures:
    """From [layer, head, word, attended word], whose rows need not sum to 1."""
    layers, heads, length, _ = attention.shape
    starts, ends = span_edges(length)
    votes = np.zeros(len(starts), np.float32)
    votes[:length] = layers * heads
    pairs = np.maximum((ends - starts) * (ends - starts - 1), 1)
    for layer in attention if length > 1 else ():
        roots = np.sqrt(layer / layer.sum(axis=2, keepdims=True, dtype=np.float64))
        distances = np.sqrt((1 - roots @ roots.mT).clip(0)) * (1 - np.eye(length))
        first, last = best_spans(
            np.ascontiguousarray((-_within_spans(distances) / pairs).T), length
        ).T
        np.add.at(votes, span_rows(length, first, last), 1)
    return votes / np.float32(layers * heads)


def closure(attention: NDArray[np.floating]) -> Figures:
    """From [layer, head, word, attended word], whose rows need not sum to 1."""
    length = attention.shape[2]
    starts, ends = span_edges(length)
    mean = (attention / attention.sum(axis=3, keepdims=True)).mean(axis=(0, 1), dtype=np.float64)
    links = mean + mean.T
    before = np.concatenate([[0], links.sum(axis=1).cumsum()])
    passing = before[ends] - before[starts] - _within_spans(links[None])[0]
    logs, widths = -np.log(passing + _LEAST_PASSING), ends - starts - 1
    centred: Figures = (logs - (np.bincount(widths, logs) / np.bincount(widths))[widths]).astype(
        "f4"
    )
    return centred


def _within_spans(pairs: NDArray[np.float64]) -> NDArray[np.float64]:
    """From symmetric [head, word, word] to [head, span]: the sum over each span's square."""
    heads, length, _ = pairs.shape
    starts, ends = span_edges(length)
    corners = np.zeros((heads, length + 1, length + 1))
    corners[:, 1:, 1:] = pairs.cumsum(axis=1).cumsum(axis=2)
    sums = corners[:, ends, ends] - 2 * corners[:, starts, ends] + corners[:, starts, starts]
    return np.asarray(sums)
