"""Running text, cut into paragraphs, sentences and tokens.

ICU finds the boundaries, by Unicode's rules (UAX #29), and by dictionary in Chinese, Japanese,
Thai, Lao, Khmer and Burmese. A few of its cuts are undone, where treebanks make none.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import regex
from icu4py.breakers import SentenceBreaker, WordBreaker

UNSPACED = (
    r"[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}"
    r"\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]"
)
"""The scripts that are written without spaces, and that ICU has a dictionary for."""

_WIDEST_WRAP = 200
"""A line of more characters is a paragraph, and was not wrapped."""
_ENDS_A_SENTENCE = regex.compile(r"\p{Sentence_Terminal}\p{P}*$")
_JOINS_WITHOUT_SPACE = regex.compile(rf"(\w-|{UNSPACED}|[。、，！？])$")
# An initial, or a title such as Mr., Dr. or Jl. After these Unicode's rules would end a sentence.
_ABBREVIATION = regex.compile(
    r"(?<![\w'’°/-])((?!I)\p{Lu}|\p{Lu}[b-df-hj-np-tv-xz]{1,2}"
    r"|Prof|Rev|Capt|Col|Gen|Gov|Sen|Fig|e\.g|i\.e|cf|vs)\.\s*$"
)
# Nor does a sentence end within a web address, or in: "Why?" she asked.
_NO_END = regex.compile(r"(?<=/\S{0,200}[?!])\S|(?<=[?!]\p{P}{1,3} )\p{Ll}")
_AFTER_A_STOP = regex.compile(r"(?<=\.\p{P}*\s+)\p{Ll}")
_ADDRESS = regex.compile(r"(https?://|www\.|\b[\w.+-]{1,64}@(?=\w+\.\w))[!-~]*[\w/]", regex.ASCII)
# The cuts that are undone: in well-known, 12:30, ... and the full stop of Mr. within a sentence.
_NO_CUT = regex.compile(
    r"(?<=\w)(?=[-‐‑]\w)|(?<=\w[-‐‑])(?=\w)|(?<=\d)(?=[:/]\d)|(?<=\d[:/])(?=\d)"
    r"|(?<=([-.!?…`']))(?=\1)|(?<=\w)(?=\.[,;:)]?\s+\S*\w)"
)
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200e\u200f\ufeff"), "") | {0x200B: " "}
"""Soft hyphens and direction marks go, and a zero-width space separates words."""


def is_wrapped(lines: Sequence[str]) -> bool:
    """Whether lines were broken to fit a width, so that a sentence may go on in the next."""
    inner = [line.rstrip() for line, after in pairwise(lines) if line.strip() and after.strip()]
    width = _width(inner)
    broken = sum(len(line) > 0.7 * width and not _ENDS_A_SENTENCE.search(line) for line in inner)
    return width <= _WIDEST_WRAP and 2 * broken > len(inner)


def _width(lines: Iterable[str]) -> int:
    """The length that nine lines in ten keep within."""
    lengths = sorted(map(len, lines))
    return lengths[len(lengths) * 9 // 10] if lengths else 0


def paragraphs(
    lines: Iterable[tuple[int, str]], sample: Sequence[str]
) -> Iterator[tuple[int, str]]:
    """Each paragraph, with the number of its first line. `sample` shows how lines are laid out.

    A paragraph is one line. In wrapped text it runs up to a blank line or a short one.
    """
    shortest_full = _width(filter(None, sample)) / 2 if is_wrapped(sample) else float("inf")
    first, last_length = 0, 0
    parts: list[str] = []
    for number, line in lines:
        text = line.strip()
        # A long word, such as an address, leaves the line before it short.
        if parts and (not text or last_length + _first_word_length(text) < shortest_full):
            yield first, "".join(parts)
            first, parts = 0, []
        if text:
            first, last_length = first or number, len(line.rstrip())
            parts.append(text if _JOINS_WITHOUT_SPACE.search(text) else f"{text} ")
    if parts:
        yield first, "".join(parts)


def _first_word_length(text: str) -> int:
    return 1 if regex.match(UNSPACED, text) else len(text.split(maxsplit=1)[0])


def split_sentences(paragraph: str) -> Iterator[str]:
    """
    >>> list(split_sentences("Dr. Lee left. Why?"))
    ['Dr. Lee left. ', 'Why?']
    """
    # Unicode's rules end no sentence before a small letter, so text without capitals is lent some.
    cased = _AFTER_A_STOP.sub("A", paragraph) if paragraph.islower() else paragraph
    start = end = 0
    for piece in SentenceBreaker(cased, "und"):
        end += len(piece)
        is_abbreviation = _ABBREVIATION.search(paragraph, max(start, end - 12), end)
        if end == len(paragraph) or not (is_abbreviation or _NO_END.match(cased, end)):
            yield paragraph[start:end]
            start = end


def tokenise(sentence: str) -> list[str]:
    """
    >>> tokenise("Dr. Lee didn't (re-)read it...")
    ['Dr.', 'Lee', "didn't", '(', 're', '-', ')', 'read', 'it', '...']
    """
    text = " ".join(sentence.translate(_INVISIBLE).split())
    uncut = {match.start() for match in _NO_CUT.finditer(text)}
    for address in _ADDRESS.finditer(text) if "@" in text or "/" in text or "www" in text else ():
        uncut.update(range(address.start() + 1, address.end()))
    pieces, position = [], 0
    for piece in WordBreaker(text, "und"):
        pieces.append(piece if position in uncut else f" {piece}")
        position += len(piece)
    return "".join(pieces).split()
