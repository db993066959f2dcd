"""The spans that a frozen transformer's attention heads vote for (after Kim, Li and Lee 2021).

Words of one phrase attend alike. So in each head a span costs the mean Hellinger distance between
its words' rows of attention, and CKY gives the head its cheapest tree. A span's vote is the share
of heads whose tree has it. All heads above the lowest quarter of the layers take part, so that
none is chosen with gold trees.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from treebench.data.trees.punctuation import words_of
from treebench.data.trees.tree import Sentence
from treebench.parsers.base import Runtime
from treebench.parsers.shared.charts.compiled_spans import best_spans, row, span_edges
from treebench.parsers.shared.pretrained.files import model_files, model_folder
from treebench.parsers.shared.storage import write_arrays
from treebench.support.cache import Facts, built_once, digest_files
from treebench.support.errors import TreebenchError
from treebench.support.files import cache_folder

if TYPE_CHECKING:
    from treebench.parsers.shared.pretrained.encoder import Encoder

Shares = NDArray[np.float32]
"""[span]: a figure for each span of a sentence's words, ordered by width from 1 and by start."""

_CACHE_FORMAT = 1
"""Raise it if the same model and sentence come to give other votes."""
_BLOCK = 250
"""Sentences that are cached together, so that a run that is stopped loses little."""
_FEWEST_CACHED = 50
_VOTES_FILE = "votes.safetensors"


class HeadVotes:
    """One transformer's votes. They are cached, as every seed needs the same ones."""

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
        votes = cls(name, runtime)
        if votes.digest != facts["transformer_digest"]:
            raise TreebenchError(
                f"the files of {name} have changed since the model was saved; put the old ones "
                "back, or run again with force=true"
            )
        return votes

    def of(self, sentences: Sequence[Sentence]) -> Iterator[Shares]:
        """The transformer reads punctuation too, but the spans count only the words."""
        for first in self.runtime.track(range(0, len(sentences), _BLOCK), "reading attention"):
            block = sentences[first : first + _BLOCK]
            yield from self._cached(block) if len(block) >= _FEWEST_CACHED else self._votes(block)

    def _cached(self, block: Sequence[Sentence]) -> list[Shares]:
        texts = [(each.forms or each.words, words_of(each)) for each in block]
        key = hashlib.sha256(json.dumps([_CACHE_FORMAT, self.digest, texts]).encode())
        folder = cache_folder() / "votes" / key.hexdigest()[:32]
        built_once(folder, partial(self._write, block))
        votes = load_file(folder / _VOTES_FILE)
        return [votes[str(number)] for number in range(len(block))]

    def _write(self, block: Sequence[Sentence], folder: Path) -> Facts:
        write_arrays(folder / _VOTES_FILE, {str(n): v for n, v in enumerate(self._votes(block))})
        return {}

    def _votes(self, block: Sequence[Sentence]) -> list[Shares]:
        from treebench.parsers.shared.neural.device import computing

        texts = [each.forms or each.words for each in block]
        with computing(self.runtime):
            sizes = [sum(map(len, self._encoder.pieces(words))) for words in texts]
            order = sorted(range(len(block)), key=sizes.__getitem__)
            votes = {}
            for at, reading in zip(
                order, self._encoder.read([texts[n] for n in order]), strict=True
            ):
                attention, kept = reading.attention.cpu().numpy(), words_of(block[at])
                votes[at] = head_votes(attention[len(attention) // 4 :, :, kept][..., kept])
        return [votes[at] for at in range(len(block))]

    @cached_property
    def _encoder(self) -> "Encoder":
        from treebench.parsers.shared.neural.device import choose_device
        from treebench.parsers.shared.pretrained.encoder import Encoder

        return Encoder(str(self.folder), choose_device(self.runtime.device))


def head_votes(attention: NDArray[np.floating]) -> Shares:
    """From [layer, head, word, attended word], whose rows need not sum to 1."""
    layers, heads, length, _ = attention.shape
    starts, ends = span_edges(length)
    votes = np.zeros(len(starts), np.float32)
    votes[:length] = layers * heads
    pairs = np.maximum((ends - starts) * (ends - starts - 1), 1)
    for layer in attention if length > 1 else ():
        roots = np.sqrt(layer / layer.sum(axis=2, keepdims=True, dtype=np.float64))
        distances = np.sqrt((1 - roots @ roots.mT).clip(0)) * (1 - np.eye(length))
        # The sum over a span's square of pairs comes from sums over the corners before it.
        corners = np.zeros((heads, length + 1, length + 1))
        corners[:, 1:, 1:] = distances.cumsum(axis=1).cumsum(axis=2)
        sums = corners[:, ends, ends] - 2 * corners[:, starts, ends] + corners[:, starts, starts]
        first, last = best_spans(np.ascontiguousarray((-sums / pairs).T), length).T
        np.add.at(votes, row(length, last - first, first), 1)
    return votes / np.float32(layers * heads)
