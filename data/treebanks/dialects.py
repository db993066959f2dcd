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
from treebench.data.trees.forest import Forest
from treebench.data.trees.punctuation import looks_like_punctuation
from treebench.data.trees.tree import NO_LABEL, Tree
from treebench.support.errors import TreebenchError
from treebench.support.files import place, read_lines
from treebench.support.limits import MAX_LINE_CHARACTERS

Lines = Iterable[tuple[int, str]]

_BLOCK_BYTES = 1 << 22
_BLOCK_TREES = 5000
_INNERMOST = re.compile(r"\(([^()]*+)\)")
_LONE_TOKEN = re.compile(r"\(\s*+([^\s()]++)\s*+\)", re.ASCII)
_NUMBERED = re.compile(r"([0-9]{1,5})(=.+)?")
_NOTATIONS = (
    *("multiword_leaves", "backslash_escapes", "bracketed_words", "bare_marks"),
    *("label_pattern", "marks_by_form"),
)
"""The keys of `dataset` that only the general reader follows."""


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

    def read(self, path: Path) -> Iterator[Forest]:
        """The file's trees, some thousands at a time. Each word has a tag."""
        if forests := self._read_plain(path):
            yield from forests
            return
        trees = self._read_any(path)
        while block := list(islice(trees, _BLOCK_TREES)):
            yield Forest.of(block)

    def _read_plain(self, path: Path) -> list[Forest] | None:
        """The fast way, for UTF-8 files of plain brackets. None if the file needs `_read_any`."""
        treebank = self.treebank
        if treebank.encoding != "utf-8" or any(getattr(treebank, key) for key in _NOTATIONS):
            return None
        text, forests, start = path.read_bytes(), [], 0
        while start < len(text):
            end = text.find(b"\n(", start + _BLOCK_BYTES) + 1 or len(text)
            forest = Forest.parse(text[start:end])
            if forest is None or _may_have_numbered_leaves(forest):
                return None
            forests.append(forest)
            start = end
        return forests

    def _read_any(self, path: Path) -> Iterator[Tree]:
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
            yield self._tag_marks(tree) if treebank.marks_by_form else tree

    def warnings(self) -> list[str]:
        """The warnings about the files read so far."""
        if not (found := self._empty_phrases):
            return []
        phrases = "phrase" if len(found) == 1 else "phrases"
        return [f"left out {len(found):,} empty {phrases}, such as {found[0]}"]

    def _scan(self, path: Path) -> Iterator[tuple[int, Tree]]:
        def note_empty(line: int, label: str) -> None:
            # The message has only the file's name, as it is cached for the same files in any place.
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
            raise TreebenchError(f"{error}{_advice(error)}") from None

    def _tag_marks(self, tree: Tree) -> Tree:
        """Give the first punctuation tag to each token that looks like a mark and has none."""
        marks = self.treebank.punctuation_tags or [NO_LABEL]
        spared = {*marks, *self.treebank.drop_labels}
        tags = [
            marks[0] if tag not in spared and looks_like_punctuation(word) else tag
            for word, tag in zip(tree.words, tree.tags, strict=True)
        ]
        return Tree(tree.words, tuple(tags), tree.brackets)

    def _without_features(self, label: str) -> str:
        match = re.fullmatch(self.treebank.label_pattern or "", label)
        return match[1] or label if match else label


def _may_have_numbered_leaves(forest: Forest) -> bool:
    """Whether some tree has only leaves that `refuse_numbered_leaves` would look at."""
    first_words = forest.words[forest.bounds[:-1]].tolist()
    if not any(_NUMBERED.fullmatch(forest.word_types[word]) for word in first_words):
        return False
    return not forest.count_by_tree(~forest.words_where(_NUMBERED.fullmatch)).all()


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
