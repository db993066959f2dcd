"""From the value of `model.embeddings` to a source of vectors, downloading it if need be."""

import hashlib
import logging
import os
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from treebench.parsers.shared.pretrained.files import model_folder
from treebench.parsers.shared.vectors.elmo import elmo_source
from treebench.parsers.shared.vectors.fasttext import read_binary
from treebench.parsers.shared.vectors.huggingface import model_source
from treebench.parsers.shared.vectors.source import COMPRESSED, Matrix, Source
from treebench.parsers.shared.vectors.text import read_text
from treebench.support.downloads import fetch
from treebench.support.errors import TreebenchError
from treebench.support.files import cache_folder
from treebench.support.locks import holding

log = logging.getLogger(__name__)

RANDOM = "random"
RANDOM_DIMENSION = 300

_ELMO = (
    "https://s3-us-west-2.amazonaws.com/allennlp/models/elmo/2x4096_512_2048cnn_2xhighway/"
    "elmo_2x4096_512_2048cnn_2xhighway"
)
# The last file of each source is the one that is opened. Their makers publish no digests.
DOWNLOADS = {
    "elmo": [f"{_ELMO}_options.json", f"{_ELMO}_weights.hdf5"],
    "fasttext-ja": ["https://dl.fbaipublicfiles.com/fasttext/vectors-crawl/cc.ja.300.vec.gz"],
}

_HDF5, _BINARY = (".hdf5", ".h5"), (".bin", ".ftz")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


def local_path(name: str) -> Path | None:
    """The file or folder that the name stands for, if it is one."""
    # Unlike pathlib's, these do not raise for an unknown user or an overlong name.
    path = os.path.expanduser(name)  # noqa: PTH111
    is_local = name != RANDOM and name not in DOWNLOADS and os.path.exists(path)  # noqa: PTH110
    return Path(path).absolute() if is_local else None


def open_source(name: str) -> Source:
    if name == RANDOM:
        return Source([], _random_vectors)
    path = local_path(name) or _fetch(name)
    if path.is_dir():
        return model_source(path)
    if path.suffix.lower() in _HDF5:
        return elmo_source(path)
    inner = path.with_suffix("") if path.suffix.lower() in COMPRESSED else path
    reader = read_binary if inner.suffix.lower() in _BINARY else read_text
    return Source([path], partial(reader, path))


def _fetch(name: str) -> Path:
    if name in DOWNLOADS:
        return [_download(url) for url in DOWNLOADS[name]][-1]
    is_file_name = name.lower().endswith((".vec", ".txt", *_HDF5, *_BINARY, *COMPRESSED))
    if _HUB_NAME.fullmatch(name) and not is_file_name:
        return model_folder(name, "model.embeddings")
    raise TreebenchError(
        f"model.embeddings={name}: no such file or folder; give one, or {RANDOM}, "
        f"{', '.join(DOWNLOADS)}, or a Hugging Face model as OWNER/NAME"
    )


def _download(url: str) -> Path:
    path = cache_folder() / "vectors" / url.rpartition("/")[2]
    if not path.exists():
        # One job of a sweep downloads. The others wait, and then `fetch` finds the file.
        with holding(Path(f"{path}.lock")):
            log.info("fetching %s", url)
            fetch(url, path, f"save it as {path}, or choose other vectors with model.embeddings=…")
    return path


def _random_vectors(words: Sequence[str]) -> Matrix:
    """Standard normal vectors, each a function of its word alone."""
    # Unlike NumPy's newer generators, this one is promised never to change.
    generator = np.random.RandomState()
    matrix = np.empty((len(words), RANDOM_DIMENSION), np.float32)
    for row, word in enumerate(words):
        generator.seed(np.frombuffer(hashlib.sha256(word.encode()).digest(), "<u4"))
        matrix[row] = generator.standard_normal(RANDOM_DIMENSION)
    return matrix
