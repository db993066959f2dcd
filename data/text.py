"""Tokenised text, one sentence a line."""

import logging
import re

from treebench.data.errors import TreebenchError
from treebench.data.tree import NO_LABEL

log = logging.getLogger(__name__)

# ASCII, because a no-break or ideographic space may be part of a token.
_TOKEN = re.compile(r"\S+", re.ASCII)


def split_line(line: str, *, tagged: bool, place: str) -> tuple[list[str], list[str]]:
    """The words of a line and their tags, which are all `X` unless it is written `word/TAG`."""
    tokens = _TOKEN.findall(line) if line.strip() else []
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
