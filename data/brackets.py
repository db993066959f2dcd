"""The one reader for bracketed trees, on one line or many."""

import csv
import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from sys import intern

from treebench.data.errors import TreebenchError
from treebench.data.files import place, read_lines
from treebench.data.limits import MAX_DEPTH, MAX_TREE_TOKENS
from treebench.data.tree import Bracket, Tree

log = logging.getLogger(__name__)

UNTAGGED = ""
"""The tag of a word that stands bare among its sisters, as in `(NP the dog)`."""

_COMMENT = re.compile(r"\s*(#|%|;|//|\*x\*|<[^()]*>\s*$|[\s,;]*$)")
_NUMBERED = re.compile(r"[^\s()]+\t+(?=\"?\()|\d+[.:,;]?\s*(?=\"?\()")
_EMPTY_CELLS = re.compile(r"(?<=\))[\s,;]*$")


@dataclass(frozen=True)
class Syntax:
    """What differs between bracket files and cannot be told from looking at them."""

    labels: bool = True
    """The first thing in a bracket is its label. False reads `( ( the dog ) barks )`."""
    bare_words: bool = False
    """Words may stand without a tag."""
    escapes: bool = False
    """A backslash keeps the next character, even a bracket, inside its token."""
    may_be_empty: frozenset[str] = frozenset()
    """Labels of metadata, within which a bracket may hold nothing."""

    def tokens(self) -> re.Pattern[str]:
        """Groups: a tag, its word, an opening bracket, its label, closing brackets, a bare word."""
        atom = r"(?:\\\S|[^\s()])++" if self.escapes else r"[^\s()]++"
        if self.labels:
            opening = rf"\(\s*+({atom})\s++({atom})\s*+\)|(\()\s*+({atom})?"
        else:
            opening = r"()()(\()()"
        # ASCII, because a no-break or ideographic space may be part of a token.
        return re.compile(rf"{opening}|(\)++)|({atom})", re.ASCII)


LABELLED = Syntax()


def read_trees(path: Path, encoding: str = "utf-8", syntax: Syntax = LABELLED) -> Iterator[Tree]:
    """The trees of a file, without any outer bracket or `ROOT`."""
    return (tree.unwrapped() for _, tree in scan(read_lines(path, encoding), path, syntax))


def parse_tree(text: str, syntax: Syntax = LABELLED) -> Tree:
    """The first tree in a string, exactly as it is written."""
    return next(scan(enumerate(text.split("\n"), 1), Path("<string>"), syntax))[1]


def escape(token: str) -> str:
    """A token as it can be written inside a tree."""
    return token.replace("(", "-LRB-").replace(")", "-RRB-")


def scan(
    lines: Iterable[tuple[int, str]], path: Path, syntax: Syntax = LABELLED
) -> Iterator[tuple[int, Tree]]:
    """Each tree exactly as it is written, with the line on which it starts."""

    def fault(line: int, cause: str) -> TreebenchError:
        return TreebenchError(f"{place(path, line)}: {cause}")

    find_tokens = syntax.tokens().findall
    margin = _Margin(path, syntax)
    words: list[str] = []
    tags: list[str] = []
    brackets: list[Bracket] = []  # An open bracket has end 0.
    unclosed: list[int] = []  # Indices into brackets.
    first_line = last_line = bare_line = 0

    for number, line in lines:
        if not unclosed:
            if line[:1] != "(" or line[-1] != ")" or margin.in_block_comment:
                line = margin.tree_text(number, line)
            margin.seen_tree = margin.seen_tree or bool(line)
        for tag, word, opens, label, closes, bare in find_tokens(line):
            if word:
                words.append(intern(word))
                tags.append(intern(tag))
            elif opens:
                if not unclosed:
                    first_line = number
                elif len(unclosed) >= MAX_DEPTH:
                    raise fault(
                        first_line,
                        f"the tree is nested more than {MAX_DEPTH:,} deep, or lacks a ')'",
                    )
                unclosed.append(len(brackets))
                brackets.append((len(words), 0, intern(label)))
                continue
            elif closes:
                if len(closes) > len(unclosed):
                    raise fault(number, "unbalanced brackets: a ')' closes nothing")
                for _ in closes:
                    index = unclosed.pop()
                    start, _end, label = brackets[index]
                    if start == len(words):
                        enclosing = {label, *(brackets[outer][2] for outer in unclosed)}
                        if not unclosed or not enclosing & syntax.may_be_empty:
                            empty = "an empty bracket" if unclosed else "an empty tree"
                            raise fault(
                                number, f"the tag {label!r} has no word" if label else empty
                            )
                        brackets.pop()
                    elif bare_line and syntax.labels and _is_split_leaf(tags, brackets, index):
                        tags[-1] = brackets.pop()[2]
                    else:
                        brackets[index] = (start, len(words), label)
            else:
                if not unclosed and not margin.is_lone_word(line):
                    raise fault(
                        number, f"{bare[:40]!r} stands outside any tree; is there a ')' too many?"
                    )
                if syntax.labels and unclosed and brackets[-1] == (len(words), 0, ""):
                    brackets[-1] = (len(words), 0, bare)  # A label on the line after its bracket.
                    continue
                words.append(intern(bare))
                tags.append(UNTAGGED)
                bare_line = number
            if not unclosed:
                first_line = first_line or number
                if bare_line and not syntax.bare_words and UNTAGGED in tags:
                    untagged = words[tags.index(UNTAGGED)]
                    raise fault(first_line, f"the word {untagged[:40]!r} has no tag")
                if len(words) <= MAX_TREE_TOKENS:
                    yield first_line, Tree(tuple(words), tuple(tags), tuple(brackets))
                    words, tags, brackets = [], [], []
                    last_line, first_line, bare_line = number, 0, 0
        if len(words) > MAX_TREE_TOKENS:
            raise fault(
                first_line, f"the tree has more than {MAX_TREE_TOKENS:,} tokens, or lacks a ')'"
            )
    if unclosed:
        raise fault(first_line, "unbalanced brackets: the tree that starts here lacks a ')'")
    if not last_line:
        raise fault(1, "the file holds no tree")


def _is_split_leaf(tags: list[str], brackets: list[Bracket], index: int) -> bool:
    """Whether the bracket just closed is a tag and its word with a line break among them."""
    return index == len(brackets) - 1 and brackets[index][0] == len(tags) - 1 and not tags[-1]


class _Margin:
    """What people and spreadsheets put around trees: comments, a header, numbers, quotes."""

    def __init__(self, path: Path, syntax: Syntax) -> None:
        self.path = path
        self.syntax = syntax
        self.seen_tree = False
        self.in_block_comment = False

    def is_lone_word(self, line: str) -> bool:
        """Parsers that write no labels write a one-word sentence without any bracket."""
        return not self.syntax.labels and bool(re.fullmatch(r"\s*[^\s()]+\s*", line, re.ASCII))

    def tree_text(self, number: int, line: str) -> str:
        """The part of a line, met between trees, that is tree. Empty if none is."""
        text = line.strip()
        if self.in_block_comment or text.startswith("/*"):
            self.in_block_comment = "*/" not in text
            return "" if self.in_block_comment else self.tree_text(number, text.partition("*/")[2])
        if self.is_lone_word(text):
            return text
        if _COMMENT.match(text.removeprefix('"')):
            return ""
        if numbered := _NUMBERED.match(text):
            text = text[numbered.end() :]
        if text.startswith('"('):
            quoted = text[: text.rfind('"') + 1]
            text = next(csv.reader([quoted]))[0] + text[len(quoted) :]
        if text.startswith("("):
            return _EMPTY_CELLS.sub("", text) if text.count("(") == text.count(")") else text
        if self.seen_tree or re.search(r"\([^()]*\(|\)[^()]*\)", text):
            raise TreebenchError(
                f"{place(self.path, number)}: {text[:40]!r} is neither a tree nor a comment"
            )
        log.info("%s: skipped as a header: %r", place(self.path, number), text[:40])
        return ""
