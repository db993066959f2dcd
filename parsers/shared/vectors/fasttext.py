"""fastText's binary models, in which a word is the mean of its own row and its n-grams' rows."""

import struct
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from treebench.parsers.shared.vectors.source import Matrix, open_bytes
from treebench.support.errors import TreebenchError

_MAGIC = struct.pack("<i", 793712314)
_SUPERVISED = 3
_END_OF_SENTENCE = b"</s>"
_LONGEST_WORD = 1 << 16
_MAX_DIMENSION = 1 << 16


def read_binary(path: Path, words: Sequence[str]) -> Matrix:
    """One pass over the file, stepping over the rows that are not needed."""
    with open_bytes(path) as file:
        if file.read(4) != _MAGIC:
            raise TreebenchError(
                f"{path}: not a fastText model; give other tools' vectors in their text format"
            )
        version, dimension, model, buckets, shortest, longest = _read(file, "<ii24x4i12x")
        if version not in (11, 12):
            raise TreebenchError(f"{path}: fastText format {version}; only 11 and 12 can be read")
        if version == 11 and model == _SUPERVISED:
            longest = 0
        entries, known, pruned = _read(file, "<ii12xq")
        spelt = {word.encode(): index for index, word in enumerate(words)}
        users: dict[int, list[int]] = defaultdict(list)
        for row in range(entries):
            word = _read_word(file)
            if word in spelt and row < known:
                users[row].append(spelt[word])
        if pruned >= 0 or _read(file, "?")[0]:
            raise TreebenchError(f"{path}: a quantised model; use the full .bin or the .vec file")
        if _read(file, "<qq") != (known + buckets, dimension) or not 0 < dimension < _MAX_DIMENSION:
            raise TreebenchError(f"{path}: the fastText model is damaged")

        for word, index in spelt.items():
            if buckets > 0 and word != _END_OF_SENTENCE:
                for ngram in _ngrams(words[index], shortest, longest):
                    users[known + _hash(ngram.encode()) % buckets].append(index)
        sums = np.zeros((len(words), dimension), np.float32)
        counts = np.zeros((len(words), 1), np.float32)
        start = file.tell()
        # The last row too, to notice a file that was cut short.
        for row in sorted({*users, known + buckets - 1}):
            file.seek(start + 4 * dimension * row)
            vector = np.frombuffer(_read(file, f"{4 * dimension}s")[0], "<f4")
            for index in users[row]:
                sums[index] += vector
                counts[index] += 1
    sums /= counts.clip(min=1)
    return sums


def _read(file: IO[bytes], layout: str) -> tuple[Any, ...]:
    content = file.read(size := struct.calcsize(layout))
    if len(content) < size:
        raise EOFError("the fastText model is cut short")
    return struct.unpack(layout, content)


def _read_word(file: IO[bytes]) -> bytes:
    word = bytearray()
    while (byte := file.read(1)) not in (b"\0", b"") and len(word) < _LONGEST_WORD:
        word += byte
    _read(file, "9x")  # its count and its type
    return bytes(word)


def _ngrams(word: str, shortest: int, longest: int) -> list[str]:
    """The character n-grams of the word between the marks < and >, which do not count alone."""
    marked = f"<{word}>"
    return [
        marked[start : start + size]
        for size in range(max(shortest, 1), min(longest, len(marked)) + 1)
        for start in range(len(marked) - size + 1)
        if size > 1 or 0 < start < len(marked) - 1
    ]


def _hash(ngram: bytes) -> int:
    """FNV-1a, except that fastText takes bytes as signed."""
    value = 2166136261
    for byte in ngram:
        value = (value ^ (byte - 256 if byte > 127 else byte)) * 16777619 & 0xFFFFFFFF
    return value
