"""Vectors as text, a word and its numbers on each line: fastText's `.vec`, word2vec and GloVe."""

import codecs
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from treebench.parsers.shared.vectors.source import Matrix, open_bytes
from treebench.support.errors import TreebenchError
from treebench.support.files import place
from treebench.support.limits import MAX_LINE_CHARACTERS


def read_text(path: Path, words: Sequence[str]) -> Matrix:
    """One pass over the file. Of a word that is listed twice, the first vector counts."""
    lines = _lines(path)
    number, line = next(lines, (0, b""))
    if not line:
        raise TreebenchError(f"{path}: the file is empty")
    _word(path, number, line)
    fields = line.split()
    promised = None
    if len(fields) == 2 and all(field.isdigit() and len(field) < 10 for field in fields):
        promised, dimension = map(int, fields)
        number, line = next(lines, (number, line))
    else:
        dimension = len(fields) - 1
        if not dimension:
            raise TreebenchError(
                f"{place(path, number)}: expected a word and its numbers, with spaces between them"
            )
    _vector(path, number, line, dimension)

    matrix = np.zeros((len(words), dimension), np.float32)
    wanted = {word: row for row, word in enumerate(words)}
    entries = 0
    for number, line in chain([(number, line)], lines):  # noqa: B020 (the first is put back)
        entries += 1
        word = _word(path, number, line)
        if (
            word
            and word in wanted
            and (vector := _vector(path, number, line, dimension)) is not None
        ):
            matrix[wanted.pop(word)] = vector

    # Only the lines that are wanted are parsed, so these two checks are what finds a cut file.
    _vector(path, number, line, dimension)
    if promised not in (None, entries):
        raise TreebenchError(f"{path}: the header promises {promised:,} words, not {entries:,}")
    return matrix


def _word(path: Path, number: int, line: bytes) -> str | None:
    """A line's word, or None if it was cut in the middle of a character, as word2vec cuts some."""
    spelt = line.split(None, 1)[0]  # The split is of bytes, since a word may hold a Unicode space.
    try:
        word, size = codecs.utf_8_decode(spelt, "strict", False)
    except UnicodeDecodeError:
        raise TreebenchError(f"{place(path, number)}: not UTF-8 text; save it as UTF-8") from None
    return word if size == len(spelt) else None


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank. `read_lines` would decode all, too slowly for gigabytes."""
    with open_bytes(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS), b""), 1):
            if len(line) == MAX_LINE_CHARACTERS:
                raise TreebenchError(
                    f"{place(path, number)}: the line is longer than the limit of "
                    f"{MAX_LINE_CHARACTERS:,} bytes"
                )
            line = line.removeprefix(codecs.BOM_UTF8)
            if line and not line.isspace():
                yield number, line


def _vector(path: Path, number: int, line: bytes, dimension: int) -> Matrix | None:
    """The line's numbers, or None if it is about a phrase, which no token can be."""
    fields = line.split()[1:]
    is_phrase = not all(map(_is_number, fields[:-dimension]))
    if len(fields) != dimension and not is_phrase:
        raise TreebenchError(
            f"{place(path, number)}: expected a word and {dimension} numbers, not {len(fields)}"
        )
    for field in fields[-dimension:]:
        if not _is_number(field):
            shown = field[:30].decode(errors="replace")
            raise TreebenchError(f"{place(path, number)}: {shown!r} is not a finite number")
    return None if is_phrase else np.array(list(map(float, fields)), np.float32)


def _is_number(field: bytes) -> bool:
    try:
        return abs(float(field)) < 3.4e38
    except ValueError:
        return False
