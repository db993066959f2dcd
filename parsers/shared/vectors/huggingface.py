"""A Hugging Face model as word vectors: the mean of its last layer over a lone word's pieces."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from treebench.parsers.shared.neural.faults import is_out_of_memory
from treebench.parsers.shared.vectors.source import Matrix, Source, one_line, optional_module
from treebench.support.errors import TreebenchError

log = logging.getLogger(__name__)

# Settings, vocabularies and weights. Neither code nor pickles.
_PATTERNS = ["*.json", "*.txt", "*.model", "*.safetensors"]
_MOST_PIECES = 64
_PIECES_AT_ONCE = 1024


def download_model(name: str) -> Path:
    """The model's folder in Hugging Face's own cache, which is also used when offline."""
    hub = optional_module("huggingface_hub")
    optional_module("huggingface_hub.utils").disable_progress_bars()
    log.info("fetching %s, unless it is in Hugging Face's cache", name)
    try:
        return Path(hub.snapshot_download(name, allow_patterns=_PATTERNS, ignore_patterns=["*/*"]))
    except Exception as error:  # The classes vary with the version of its HTTP client.
        raise TreebenchError(
            f"model.embeddings={name} is no file, and no Hugging Face model of that name could be "
            f"fetched ({one_line(error)})"
        ) from None


def model_source(folder: Path) -> Source:
    files = sorted(path for pattern in _PATTERNS for path in folder.glob(pattern))
    if not (folder / "config.json").exists() or not any(folder.glob("*.safetensors")):
        raise TreebenchError(
            f"{folder}: a Hugging Face model needs config.json and weights as .safetensors "
            "(pickled weights are never loaded); for other vectors, name the file itself"
        )
    loaded = cache(partial(_load, folder))

    def embed(words: Sequence[str]) -> Matrix:
        try:
            return _embed(*loaded(), words)
        except Exception as error:  # Each architecture and tokeniser has its own.
            if isinstance(error, TreebenchError) or is_out_of_memory(error):
                raise
            raise TreebenchError(
                f"{folder}: this model cannot embed words ({one_line(error)})"
            ) from None

    return Source(files, embed)


def _load(folder: Path) -> tuple[Any, Any]:
    transformers = optional_module("transformers")
    # It would list the unused heads of the model. What is missing is checked below.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    safely = {"trust_remote_code": False, "local_files_only": True}
    model, report = transformers.AutoModel.from_pretrained(
        folder, use_safetensors=True, output_loading_info=True, **safely
    )
    # These would be filled at random. The pooler, which many checkpoints lack, is not used.
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise TreebenchError(f"{folder}: the weights lack {missing[0]}")
    tokeniser = transformers.AutoTokenizer.from_pretrained(folder, **safely)
    if model.config.is_encoder_decoder:
        model = model.get_encoder()
    return tokeniser, model.float().eval()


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
