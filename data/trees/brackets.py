"""The one reader for bracketed trees, on one line or many."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from sys import intern

from treebench.data.trees.comments import Margin
from treebench.data.trees.tree import Bracket, Tree
from treebench.support.errors import TreebenchError
from treebench.support.files import place, read_lines
from treebench.support.limits import MAX_DEPTH, MAX_TREE_TOKENS

UNTAGGED = ""
"""The tag of a word that stands bare among its sisters, as in `(NP the dog)`."""

OnEmpty = Callable[[int, str], None]


class EmptyBracketError(TreebenchError):
    """A bracket holds nothing but its label."""

    def __init__(self, message: str, label: str = "") -> None:
        super().__init__(message)
        self.label = label


class UntaggedWordError(TreebenchError):
    """A word stands without a tag, where `Syntax.bare_words` does not allow it."""


@dataclass(frozen=True)
class Syntax:
    """What differs between bracket files and cannot be told from looking at them."""

    labels: bool = True
    """The first thing in a bracket is its label. False reads `( ( the dog ) barks )`."""
    bare_words: bool = False
    """Words may stand without a tag."""
    lone_words: bool = False
    """A line of one bare word is a sentence."""
    header: bool = True
    """Text before the first bracket is a header, even if it is a lone word."""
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
        # Only ASCII white space counts, as a no-break or ideographic space may be part of a token.
        return re.compile(rf"{opening}|(\)++)|({atom})", re.ASCII)


LABELLED = Syntax()


def read_trees(path: Path, encoding: str = "utf-8", syntax: Syntax = LABELLED) -> Iterator[Tree]:
    """The trees of a file, without any outer bracket or `ROOT`."""
    return (tree.unwrapped() for _, tree in scan(read_lines(path, encoding), path, syntax))


def parse_tree(text: str, syntax: Syntax = LABELLED) -> Tree:
    """The first tree in a string, exactly as it is written.

    >>> parse_tree("(S (NP (JJ old) (NNS owls)) (VBP hoot))").brackets
    ((0, 3, 'S'), (0, 2, 'NP'))
    """
    return next(scan(enumerate(text.split("\n"), 1), Path("<string>"), syntax))[1]


def scan(
    lines: Iterable[tuple[int, str]],
    path: Path,
    syntax: Syntax = LABELLED,
    *,
    quiet: bool = False,
    on_empty: OnEmpty | None = None,
) -> Iterator[tuple[int, Tree]]:
    """Each tree exactly as it is written, with the line on which it starts.

    A skipped header is logged, unless `quiet`. With `on_empty`, a phrase without words is left
    out, and its line and label are passed to that function.
    """

    def fault(line: int, cause: str) -> TreebenchError:
        return TreebenchError(f"{place(path, line)}: {cause}")

    too_long = f"the tree has more than {MAX_TREE_TOKENS:,} tokens, or lacks a ')'"
    too_deep = f"the tree is nested more than {MAX_DEPTH:,} deep, or lacks a ')'"
    find_tokens = syntax.tokens().findall
    margin = Margin(path, quiet=quiet)
    words: list[str] = []
    tags: list[str] = []
    brackets: list[Bracket] = []  # An open bracket has end 0.
    unclosed: list[int] = []  # Indices into brackets.
    first_line = 0
    bare_lines: dict[int, int] = {}  # By position, the line of each word that came untagged.

    for number, line in lines:
        if not unclosed:
            may_be_word = syntax.lone_words and (margin.seen_tree or not syntax.header)
            if may_be_word and (lone := margin.lone_word(line, marks=not syntax.labels)):
                yield number, Tree((lone,), (UNTAGGED,), ())
                continue
            line = margin.tree_text(number, line)
            first_line = number
        elif (unindented := line.lstrip()).startswith("("):
            line = unindented  # Trees that were copied from the web have no-break spaces here.
        for tag, word, opens, label, closes, bare in find_tokens(line):
            if word:
                words.append(intern(word))
                tags.append(intern(tag))
            elif opens:
                if len(unclosed) >= MAX_DEPTH:
                    raise fault(first_line, too_deep)
                unclosed.append(len(brackets))
                brackets.append((len(words), 0, intern(label)))
                continue
            elif closes:
                if len(closes) > len(unclosed):
                    raise fault(number, "unbalanced brackets: a ')' closes nothing")
                end = len(words)
                for _ in closes:
                    index = unclosed.pop()
                    start, _end, label = brackets[index]
                    if start == end:
                        outer = [brackets[each][2] for each in unclosed]
                        _check_empty(label, outer, syntax, on_empty, path, number)
                        brackets.pop()
                    elif bare_lines and syntax.labels and _is_split_leaf(tags, brackets, index):
                        tags[-1] = brackets.pop()[2]
                    else:
                        brackets[index] = (start, end, label)
            elif not unclosed:
                if margin.is_remark(bare):
                    break
                raise fault(
                    number, f"{bare[:40]!r} stands outside any tree; is there a ')' too many?"
                )
            elif syntax.labels and brackets[-1] == (len(words), 0, ""):
                brackets[-1] = (len(words), 0, bare)  # A label on the line after its bracket.
            else:
                bare_lines[len(words)] = number
                words.append(intern(bare))
                tags.append(UNTAGGED)
            if not unclosed:
                if bare_lines and syntax.labels and not syntax.bare_words and UNTAGGED in tags:
                    position = tags.index(UNTAGGED)
                    cause = f"the word {words[position][:40]!r} has no tag"
                    raise UntaggedWordError(f"{place(path, bare_lines[position])}: {cause}")
                if len(words) > MAX_TREE_TOKENS:
                    raise fault(first_line, too_long)
                yield first_line, Tree(tuple(words), tuple(tags), tuple(brackets))
                words, tags, brackets = [], [], []
                first_line, bare_lines = number, {}
        if len(words) > MAX_TREE_TOKENS:
            raise fault(first_line, too_long)
    if unclosed:
        raise fault(first_line, "unbalanced brackets: the tree that starts here lacks a ')'")
    margin.finish()


def _check_empty(
    label: str, outer: list[str], syntax: Syntax, on_empty: OnEmpty | None, path: Path, line: int
) -> None:
    """Refuse a bracket without words, unless it may be left out. `outer` are its ancestors."""
    if outer and not syntax.may_be_empty.isdisjoint([label, *outer]):
        return
    if on_empty and outer and label:
        on_empty(line, label)
        return
    cause = "an empty bracket; as words, write -LRB- and -RRB-" if outer else "an empty tree"
    if label:
        cause = f"the tag {label[:40]!r} has no word"
    raise EmptyBracketError(f"{place(path, line)}: {cause}", label)


def _is_split_leaf(tags: list[str], brackets: list[Bracket], index: int) -> bool:
    """Whether the bracket just closed is a tag and its word with a line break among them."""
    return index == len(brackets) - 1 and brackets[index][0] == len(tags) - 1 and not tags[-1]
