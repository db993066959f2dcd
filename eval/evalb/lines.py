"""A line as EVALB sees it.

Unlike the rest of treebench, EVALB takes a line for a sentence whatever is on it: nothing, several
trees, empty brackets or unbalanced ones. That is why the ordinary reader will not do here.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from treebench.data.trees.comments import Margin
from treebench.eval.evalb.parameters import Parameters
from treebench.support.errors import TreebenchError
from treebench.support.files import place, read_lines
from treebench.support.limits import MAX_DEPTH, MAX_TREE_TOKENS

UNCLOSED = -1

# A leaf's tag and word, either of which may be empty; a label; a closing bracket; anything else.
_TOKEN = re.compile(r"\(([^\s()]*+)\s++([^\s()]*+)\)|\(([^\s()]*+)|(\))|([^\s()]++)", re.ASCII)
_LEAF, _OPENING, _CLOSING = 2, 3, 4
_QUOTES = ("'", '"', "/")


@dataclass(slots=True)
class Phrase:
    start: int
    end: int
    label: str
    text_start: int
    """Where its contents lie in the line."""
    text_end: int = 0


@dataclass(slots=True)
class Quote:
    """A token that one file may have deleted as a quotation mark and the other kept."""

    position: int
    tag: str
    word: str
    next_phrase: int
    enclosing: tuple[int, ...]


class Opening(NamedTuple):
    label: str
    word: str
    position: int


@dataclass(slots=True)
class Line:
    """Words and tags are those left after `DELETE_LABEL`; phrases are in opening order."""

    text: str
    place: str
    length: int = 0
    """The length for the cut-off: all tokens but those of `DELETE_LABEL_FOR_LENGTH`."""
    words: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    phrases: list[Phrase] = field(default_factory=list)
    quotes: list[Quote] = field(default_factory=list)
    openings: list[Opening] = field(default_factory=list)
    """The opening brackets, which only `DEBUG 2` lists."""
    imbalance: str = ""
    """`open` or `close`, if there are too many such brackets."""


def read(path: Path, encoding: str, parameters: Parameters) -> Iterator[Line]:
    """Every line that is not a comment or header. A blank one is a sentence without words."""
    margin = Margin(path)
    is_empty = True
    for number, text in read_lines(path, encoding):
        if text.strip() and not (text := margin.tree_text(number, text)):
            continue
        is_empty = False
        yield _split(Line(text, place(path, number)), parameters, margin)
    # A parser that failed on every sentence leaves only blank lines, and those are skipped.
    margin.seen_tree |= not is_empty
    margin.finish()


def _split(line: Line, parameters: Parameters, margin: Margin) -> Line:
    words, phrases = line.words, line.phrases
    deleted, uncounted = parameters.delete_label, parameters.delete_label_for_length
    is_traced = parameters.debug > 1
    unclosed: list[int] = []
    for token in _TOKEN.finditer(line.text):
        kind = token.lastindex
        if kind == _LEAF:
            tag, word = token.group(1, 2)
            line.length += tag not in uncounted
            if is_traced:
                line.openings.append(Opening(tag, word, len(words)))
            if word in _QUOTES and tag in parameters.quote_label:
                line.quotes.append(Quote(len(words), tag, word, len(phrases), tuple(unclosed)))
            if tag not in deleted:
                words.append(word)
                line.tags.append(tag)
        elif kind == _OPENING:
            if len(unclosed) >= MAX_DEPTH:
                raise TreebenchError(
                    f"{line.place}: the tree is nested more than {MAX_DEPTH:,} deep"
                )
            if is_traced and line.text[token.end() : token.end() + 1].isspace():
                line.openings.append(Opening(token[3], "", len(words)))
            unclosed.append(len(phrases))
            phrases.append(Phrase(len(words), UNCLOSED, token[3], token.end()))
        elif kind == _CLOSING and unclosed:
            phrase = phrases[unclosed.pop()]
            phrase.end, phrase.text_end = len(words), token.start()
        elif kind == _CLOSING:
            line.imbalance = "close"
        elif not unclosed and margin.is_remark(token[0]):
            break
        else:
            cause = "has no tag" if unclosed else "stands outside any tree"
            raise TreebenchError(f"{line.place}: the word {token[0][:40]!r} {cause}")
    if len(words) > MAX_TREE_TOKENS:
        raise TreebenchError(f"{line.place}: the tree has more than {MAX_TREE_TOKENS:,} tokens")
    if unclosed:
        line.imbalance = "open"
    return line
