"""Reading a treebank's files as its keys describe them, and naming the key that a fault needs.

Each notation is turned into plain brackets before the scanner sees it, or undone on the tree.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice, pairwise
from pathlib import Path

from treebench.data.treebanks.options import Treebank
from treebench.data.trees.brackets import (
    UNTAGGED,
    EmptyBracketError,
    Syntax,
    UntaggedWordError,
    scan,
)
from treebench.data.trees.punctuation import looks_like_punctuation
from treebench.data.trees.tree import NO_LABEL, Tree
from treebench.support.errors import TreebenchError
from treebench.support.files import place, read_lines
from treebench.support.limits import MAX_LINE_CHARACTERS

Lines = Iterable[tuple[int, str]]

_INNERMOST = re.compile(r"\(([^()]*+)\)")
_LONE_TOKEN = re.compile(r"\(\s*+([^\s()]++)\s*+\)", re.ASCII)
_NUMBERED = re.compile(r"([0-9]{1,5})(=.+)?")
_NEGRA = re.compile(r"#(BOS|BOT|FORMAT)\s")


class Dialect:
    """The reader of one treebank's files."""

    def __init__(self, treebank: Treebank) -> None:
        self.treebank = treebank
        self._syntax = Syntax(
            bare_words=treebank.multiword_leaves,
            escapes=treebank.backslash_escapes,
            may_be_empty=frozenset(treebank.drop_labels),
        )
        self._label = cache(self._without_features)
        self._empty_phrases: list[str] = []

    def read(self, path: Path) -> Iterator[Tree]:
        """The file's trees, each word with a tag."""
        treebank = self.treebank
        for number, (line, tree) in enumerate(self._scan(path)):
            refuse_numbered_leaves(tree, path, line, is_first=not number)
            if treebank.multiword_leaves:
                if treebank.word_pattern:
                    tree = _match_whole_leaves(tree, re.compile(treebank.word_pattern))
                tree = _tag_bare_words(tree)
            if treebank.label_pattern:
                brackets = [(start, end, self._label(label)) for start, end, label in tree.brackets]
                tree = Tree(tree.words, tuple(map(self._label, tree.tags)), tuple(brackets))
            yield tree

    def warnings(self) -> list[str]:
        """About the files read so far."""
        if not (found := self._empty_phrases):
            return []
        phrases = "phrase" if len(found) == 1 else "phrases"
        return [f"left out {len(found):,} empty {phrases}, such as {found[0]}"]

    def _scan(self, path: Path) -> Iterator[tuple[int, Tree]]:
        def note_empty(line: int, label: str) -> None:
            # Only its name, as this is cached for the same files in any place.
            self._empty_phrases.append(f"({label[:40]} ) at {path.name}:{line}")

        treebank = self.treebank
        lines: Lines = read_lines(path, treebank.encoding)
        if treebank.bracketed_words:
            lines = _unbracket_words(lines)
        if treebank.bare_marks:
            lines = ((number, _LONE_TOKEN.sub(_tag_mark, line)) for number, line in lines)
        on_empty = note_empty if treebank.empty_phrases else None
        try:
            yield from scan(lines, path, self._syntax, on_empty=on_empty)
        except TreebenchError as error:
            _refuse_negra(path, treebank.encoding)
            raise TreebenchError(f"{error}{_advice(error)}") from None

    def _without_features(self, label: str) -> str:
        match = re.fullmatch(self.treebank.label_pattern or "", label)
        return match[1] or label if match else label


def refuse_numbered_leaves(tree: Tree, path: Path, line: int, *, is_first: bool) -> None:
    """Refuse `(VP (VB 0=can) (VB 2=fly))`, or the same with numbers alone.

    Bare numbers in order may be a real sentence, so they count only in a file's first tree.
    """
    if not _NUMBERED.fullmatch(tree.words[0]):
        return
    leaves = [match for word in tree.words if (match := _NUMBERED.fullmatch(word))]
    numbers = [int(leaf[1]) for leaf in leaves]
    has_words = all(leaf[2] for leaf in leaves)
    first = min(min(numbers), int(has_words))
    if sorted(numbers) != list(range(first, first + len(tree))):
        return
    if has_words or (len(tree) > 1 and is_first) or (len(tree) > 2 and numbers != sorted(numbers)):
        raise TreebenchError(
            f"{place(path, line)}: the leaves are numbered ({tree.words[0][:40]!r}), as in the "
            "discbracket format for discontinuous trees; convert them to continuous trees in plain "
            "brackets, for example with treetools (https://github.com/wmaier/treetools)"
        )


def _refuse_negra(path: Path, encoding: str) -> None:
    for number, line in islice(read_lines(path, encoding), 100):
        if _NEGRA.match(line):
            raise TreebenchError(
                f"{place(path, number)}: this is the Negra export format; convert it to brackets "
                "first, for example with treetools (https://github.com/wmaier/treetools), whose "
                "README shows how to remove crossing branches"
            ) from None


def _advice(error: TreebenchError) -> str:
    if isinstance(error, UntaggedWordError):
        return (
            "; if a tag may stand over several words, or over a word and its lemma, set "
            "dataset.multiword_leaves=true"
        )
    if not isinstance(error, EmptyBracketError) or not error.label:
        return ""
    if looks_like_punctuation(error.label):
        other = "if it is a mark that is its own tag, set dataset.bare_marks=true"
    else:
        other = "to leave out phrases without words, set dataset.empty_phrases=true"
    return f"; if words have brackets of their own, set dataset.bracketed_words=true; {other}"


def _unbracket_words(lines: Lines) -> Iterator[tuple[int, str]]:
    """`(NN (dog))` becomes `(NN dog)`. Lines are held back while such a bracket may be open."""
    held: list[tuple[int, str]] = []
    is_open, size = False, 0
    for number, line in lines:
        held.append((number, line))
        size += len(line) + 1
        if "(" in line or ")" in line:
            is_open = line.rfind("(") > line.rfind(")")
        if not is_open or size > MAX_LINE_CHARACTERS:
            yield from _unbracketed(held)
            held, size = [], 0
    yield from _unbracketed(held)


def _unbracketed(lines: list[tuple[int, str]]) -> Lines:
    text = _INNERMOST.sub(r" \1 ", "\n".join(line for _, line in lines))
    return zip((number for number, _ in lines), text.split("\n"), strict=False)


def _tag_mark(bracket: re.Match[str]) -> str:
    """`(.)` becomes `(. .)`."""
    token = bracket[1]
    is_mark = looks_like_punctuation(token) or not any(map(str.isalnum, token))
    return f"({token} {token})" if is_mark else bracket[0]


def _match_whole_leaves(tree: Tree, pattern: re.Pattern[str]) -> Tree:
    """Find the word in a leaf such as `(N dogs dog)`, unless the pattern is for single items."""
    words, kept = list(tree.words), [True] * len(tree)
    for (start, end, _), (next_start, _, _) in pairwise([*tree.brackets, (len(tree), 0, "")]):
        if next_start < end or any(tree.tags[start:end]):  # It is no leaf.
            continue
        items = words[start:end]
        if any((match := pattern.fullmatch(item)) and match[1] != item for item in items):
            continue
        if (match := pattern.fullmatch(" ".join(items))) and (found := (match[1] or "").split()):
            found = found[: len(items)]
            words[start : start + len(found)] = found
            kept[start + len(found) : end] = [False] * (len(items) - len(found))
    return Tree(tuple(words), tree.tags, tree.brackets).keeping(kept)


def _tag_bare_words(tree: Tree) -> Tree:
    """Give each word of a leaf such as `(person Ada Lovelace)` the leaf's label as its tag."""
    parents = [UNTAGGED] * len(tree)
    for start, end, label in tree.brackets:
        parents[start:end] = [label] * (end - start)
    tags = [tag or parent or NO_LABEL for tag, parent in zip(tree.tags, parents, strict=True)]
    return Tree(tree.words, tuple(tags), tree.brackets)
