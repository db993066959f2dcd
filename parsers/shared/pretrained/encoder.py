"""A frozen transformer that reads sentences as words, whatever pieces it cuts them into."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from treebench.parsers.shared.neural.faults import is_gpu_fault, is_out_of_memory
from treebench.parsers.shared.pretrained.files import load_model, model_files, model_folder
from treebench.support.errors import TreebenchError, complaint

Words = Sequence[str]
Pieces = list[list[int]]
"""For each word, the numbers of its pieces."""

_WIDEST_WINDOW = 512
"""In pieces, even for a model that takes more: attention's memory grows with the square."""
_MOST_PIECES = 32
"""Of one word. The rest of a longer one, such as a URL, is not read."""
_PIECES_AT_ONCE = 768

_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LCB-": "{", "-RCB-": "}", "-LSB-": "[", "-RSB-": "]"}


class Reading(NamedTuple):
    """What an encoder makes of one sentence."""

    states: Tensor
    """[layer, word, dimension]: the mean over a word's pieces. Layer 0 is the embeddings."""
    attention: Tensor
    """[layer, head, word, attended word]. Rows sum to 1, as the special tokens are left out."""


class Encoder:
    """Any Hugging Face encoder, given as a folder or by its name on the hub.

    encoder = Encoder("FacebookAI/xlm-roberta-base")
    (reading,) = encoder.read([["The", "dog", "slept"]])
    reading.states[-1]  # [3 words, 768]
    """

    def __init__(self, name: str, device: torch.device | str = "cpu") -> None:
        self.name, self.device = name, torch.device(device)
        folder = model_folder(name, "model.transformer")
        model_files(folder)
        with self._naming_faults():
            # The faster kinds of attention do not give their weights.
            self.tokeniser, model = load_model(folder, attn_implementation="eager")
            self.model = model.to(self.device)
            probe = self.tokeniser("a", return_special_tokens_mask=True)
            ids, is_added = probe["input_ids"], probe["special_tokens_mask"]
            self._opening = ids[: is_added.index(0)]
            self._closing = ids[len(ids) - is_added[::-1].index(0) :]
        # RoBERTa's positions count from 2.
        positions = getattr(model.config, "max_position_embeddings", _WIDEST_WINDOW + 2) - 2
        window = min(positions, self.tokeniser.model_max_length, _WIDEST_WINDOW)
        self._room: int = window - len(self._opening) - len(self._closing)
        self._known: dict[str, list[int]] = {}

    def pieces(self, words: Words) -> Pieces:
        """Each word has at least one. Brackets that a treebank spells out are read as brackets."""
        if new := [word for word in dict.fromkeys(words) if word not in self._known]:
            # Byte-level tokenisers tell a word from the rest of one by the space before it.
            texts = [f" {_unescaped(word)}" for word in new]
            with self._naming_faults():
                found = self.tokeniser(texts, add_special_tokens=False, split_special_tokens=True)
            for word, ids in zip(new, found["input_ids"], strict=True):
                # A piece that is only that space would part all the words of Japanese or Chinese.
                is_spaced = len(ids) > 1 and not self.tokeniser.decode(ids[:1]).strip()
                kept = ids[is_spaced:][: min(_MOST_PIECES, self._room)]
                self._known[word] = kept or [self.tokeniser.unk_token_id or 0]
        return [self._known[word] for word in words]

    def read(self, sentences: Sequence[Words]) -> Iterator[Reading]:
        """A reading of each sentence, in order. It is fastest if they are sorted by length.

        A sentence that is too long for the model is read in windows that overlap by half, and
        each word gets the mean over the windows that have it.
        """
        batch: list[Pieces] = []
        longest = 0
        for number, words in enumerate(sentences, 1):
            if isinstance(words, str) or not words:
                raise TreebenchError(f"sentence {number} must be a list of one word or more")
            pieces = self.pieces(words)
            size = sum(map(len, pieces))
            longest = max(longest, size)
            if batch and (size > self._room or longest * (len(batch) + 1) > _PIECES_AT_ONCE):
                yield from self._read_batch(batch)
                batch, longest = [], size
            if size > self._room:
                yield self._read_in_windows(pieces)
                longest = 0
            else:
                batch.append(pieces)
        if batch:
            yield from self._read_batch(batch)

    def _read_batch(self, batch: Sequence[Pieces]) -> Iterator[Reading]:
        rows = [[*self._opening, *chain.from_iterable(each), *self._closing] for each in batch]
        ids = np.full((len(rows), max(map(len, rows))), self.tokeniser.pad_token_id or 0)
        mask = np.zeros_like(ids)
        for number, row in enumerate(rows):
            ids[number, : len(row)], mask[number, : len(row)] = row, 1
        with self._naming_faults(), torch.no_grad():
            output = self.model(
                input_ids=torch.from_numpy(ids).to(self.device),
                attention_mask=torch.from_numpy(mask).to(self.device),
                output_attentions=True,
                output_hidden_states=True,
            )
            if not output.attentions:
                raise ValueError("it gives no attention weights")
        for number, pieces in enumerate(batch):
            sizes = torch.tensor([len(each) for each in pieces])
            has_piece = torch.eye(len(pieces)).repeat_interleave(sizes, dim=1).to(self.device)
            mean = has_piece / has_piece.sum(1, keepdim=True)  # [word, piece]
            own = slice(len(self._opening), len(self._opening) + has_piece.shape[1])
            states = torch.stack([layer[number, own] for layer in output.hidden_states])
            attention = torch.stack([layer[number, :, own, own] for layer in output.attentions])
            yield Reading(mean @ states, _normalised(mean @ (attention @ has_piece.T)))

    def _read_in_windows(self, pieces: Pieces) -> Reading:
        length, start, end = len(pieces), 0, 0
        pieces_before = np.cumsum([0, *map(len, pieces)])
        windows = torch.zeros(length, 1, device=self.device)
        while end < length:
            end = int(pieces_before.searchsorted(pieces_before[start] + self._room, "right")) - 1
            (part,) = self._read_batch([pieces[start:end]])
            if start == 0:
                states = part.states.new_zeros(len(part.states), length, part.states.shape[2])
                attention = part.attention.new_zeros(*part.attention.shape[:2], length, length)
            states[:, start:end] += part.states
            attention[..., start:end, start:end] += part.attention
            windows[start:end] += 1
            start = (start + end + 1) // 2
        return Reading(states / windows, _normalised(attention))

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Each architecture and tokeniser has its own.
            if isinstance(error, TreebenchError) or is_out_of_memory(error) or is_gpu_fault(error):
                raise
            raise TreebenchError(
                f"{self.name}: this model cannot encode sentences ({complaint(error)})"
            ) from None


def _unescaped(word: str) -> str:
    for spelt_out, bracket in _BRACKETS.items():
        word = word.replace(spelt_out, bracket).replace(spelt_out.lower(), bracket)
    return word


def _normalised(attention: Tensor) -> Tensor:
    # A head may give the special tokens all its weight. Its row is then even.
    attention = attention + 1e-20
    return attention / attention.sum(-1, keepdim=True)
