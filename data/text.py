"""Tokenised text, one sentence a line."""

import logging
import re
from collections.abc import Sequence

import regex

from treebench.data.trees.tree import NO_LABEL
from treebench.support.errors import TreebenchError

log = logging.getLogger(__name__)

# ASCII, because a no-break or ideographic space may be part of a token.
_TOKEN = re.compile(r"\S+", re.ASCII)
# A mark that clings to a word; or a clause of Chinese or Japanese, written without spaces.
_CLINGING = regex.compile(
    r'.*[\p{L}\p{M}]{2}[[\p{Terminal_Punctuation})"”]--[.]]+|[("“][\p{L}\p{M}]{2}.*|.*\w[。、，！？].*',
    regex.VERSION1,
)
# It counts only at a sentence's end and without a capital, where it is seldom an abbreviation.
_FULL_STOP = regex.compile(r"[\p{Ll}\p{Lo}\p{M}]{2,}\.")


def split_line(line: str, *, tagged: bool, place: str) -> tuple[list[str], list[str]]:
    """The words of a line and their tags, which are all `X` unless it is written `word/TAG`."""
    # A printable line has no white space but the plain space, so the faster call will do.
    tokens = line.split() if line.isprintable() or line.isspace() else _TOKEN.findall(line)
    if len(tokens) == 1 and len(line.split()) > 1:
        log.warning("%s: read as one token, as only plain spaces and tabs separate tokens", place)
    if not tagged:
        return tokens, [NO_LABEL] * len(tokens)
    words, tags = [], []
    for token in tokens:
        word, _, tag = token.rpartition("/")
        if not word or not tag:
            raise TreebenchError(
                f"{place}: {token[:40]!r} has no tag; write each token as word/TAG, as in dog/NN"
            )
        words.append(word)
        tags.append(tag)
    return words, tags


def untokenised_sign(sentences: Sequence[Sequence[str]]) -> str | None:
    """A token such as `slept.`, if a quarter of these sentences have one. Otherwise None."""
    signs = [sign for tokens in sentences if (sign := _clinging_mark(tokens))]
    return signs[0] if signs and 4 * len(signs) >= sum(map(bool, sentences)) else None


def _clinging_mark(tokens: Sequence[str]) -> str | None:
    if tokens and _FULL_STOP.fullmatch(tokens[-1]):
        return tokens[-1]
    return next((token for token in tokens if _CLINGING.fullmatch(token[:200])), None)
