"""A Hugging Face model as word vectors: the mean of its last layer over a lone word's pieces."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from treebench.parsers.shared.neural.faults import is_out_of_memory
from treebench.parsers.shared.pretrained.files import load_model, model_files
from treebench.parsers.shared.vectors.source import Matrix, Source
from treebench.support.errors import TreebenchError, complaint

_MOST_PIECES = 64
_PIECES_AT_ONCE = 1024


def model_source(folder: Path) -> Source:
    files = model_files(folder)
    loaded = cache(partial(load_model, folder))

    def embed(words: Sequence[str]) -> Matrix:
        try:
            return _embed(*loaded(), words)
        except Exception as error:  # Each architecture and tokeniser has its own.
            if isinstance(error, TreebenchError) or is_out_of_memory(error):
                raise
            raise TreebenchError(
                f"{folder}: this model cannot embed words ({complaint(error)})"
            ) from None

    return Source(files, embed)


@torch.no_grad()
def _embed(tokeniser: Any, model: Any, words: Sequence[str]) -> Matrix:
    # Byte-level tokenisers tell a word from the rest of one by the space before it.
    encoded = tokeniser(
        [f" {word}" for word in words],
        truncation=True,
        max_length=_MOST_PIECES,
        return_special_tokens_mask=True,
    )
    by_length = defaultdict(list)
    for index, ids in enumerate(encoded["input_ids"]):
        pieces = zip(ids, encoded["special_tokens_mask"][index], strict=True)
        if any(not is_added and piece != tokeniser.unk_token_id for piece, is_added in pieces):
            by_length[len(ids)].append(index)
    matrix = np.zeros((len(words), model.config.hidden_size), np.float32)
    for length, indices in by_length.items():
        size = _PIECES_AT_ONCE // length
        for start in range(0, len(indices), size):
            batch = indices[start : start + size]
            ids, added = (
                torch.tensor([encoded[key][index] for index in batch])
                for key in ("input_ids", "special_tokens_mask")
            )
            states = model(input_ids=ids, attention_mask=torch.ones_like(ids)).last_hidden_state
            own = 1 - added[..., None]  # [word, piece, 1]
            matrix[batch] = ((states * own).sum(1) / own.sum(1)).numpy()
    return matrix
