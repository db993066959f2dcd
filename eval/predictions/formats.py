"""Reading predictions as parsers write them: with or without labels, with or without tags.

One file alone may not say which: `(the (dog barks))` is three words, or one under two labels.
So its first trees are read in every way, and the way that gives the expected words is taken.
Lines of chunks are tried in the same way. Nested lists in JSON are known at sight.
"""

import logging
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice, pairwise
from pathlib import Path

from treebench.data.trees.brackets import UNTAGGED, Syntax, scan
from treebench.data.trees.tree import NO_LABEL, Tree
from treebench.data.vocabulary import NUMBER, UNKNOWN, mask_digits
from treebench.eval.predictions.chunks import lacks_root, scan_chunks
from treebench.eval.predictions.nested_lists import looks_like_json, scan_lists
from treebench.support.errors import TreebenchError
from treebench.support.files import read_lines

log = logging.getLogger(__name__)

SAMPLE_TREES = 100
_SAMPLE_LINES = 3000

WILDCARDS = frozenset({UNKNOWN, NUMBER, "<unk>"})
_ESCAPES = {"-lrb-": "(", "-rrb-": ")", "-lcb-": "{", "-rcb-": "}", "-lsb-": "[", "-rsb-": "]"}

Words = Sequence[str]
Scanner = Callable[[Iterable[tuple[int, str]], Path], Iterator[tuple[int, Tree]]]


@dataclass(frozen=True)
class Source:
    """Trees, each with the line on which it starts. They can be gone through once."""

    path: Path
    trees: Iterator[tuple[int, Tree]]
    advice: str = ""
    """What to try if its sentences are not the expected ones."""


def _plain(word: str) -> str:
    word = unicodedata.normalize("NFC", word.lower()).replace("\\", "")
    for escaped, bracket in _ESCAPES.items():
        word = word.replace(escaped, bracket)
    return word


def _is_same_number(one: str, other: str) -> bool:
    """Whether one spelling only masks the other's digits with Kim's `N`, or lacks its commas."""
    if not any(map(str.isdigit, one + other)):
        return False
    is_masked = mask_digits(one) == other or mask_digits(other) == one
    return is_masked or one.replace(",", "") == other.replace(",", "")


def first_difference(ours: Words, theirs: Words) -> int | None:
    """The first position at which two sentences differ, apart from case, escapes and masks.

    >>> first_difference(["In", "1887", "it", "shut"], ["in", "N", "[unk]", "opened"])
    3
    """
    if ours == theirs:
        return None
    for position, (one, other) in enumerate(zip(ours, theirs, strict=False)):
        if one == other or one in WILDCARDS or one == other.lower() or _is_same_number(one, other):
            continue
        one, other = _plain(one), _plain(other)
        if one != other and one not in WILDCARDS and other not in WILDCARDS:
            return position
    return None if len(ours) == len(theirs) else min(len(ours), len(theirs))


@dataclass
class Reading:
    """One way to read a file, and the first trees that it gives."""

    scan: Scanner
    labels: bool
    form: str = "trees"
    advice: str = ""
    sample: list[Tree] = field(default_factory=list)
    has_failed: bool = False

    def misfit(self, fits: Callable[[int, Tree], bool], size: int) -> int:
        """Of the first `size` trees, the number that do not fit minus the number that do."""
        unreadable = self.has_failed and len(self.sample) < size
        return unreadable + sum(-1 if fits(*each) else 1 for each in enumerate(self.sample[:size]))

    def has_tags(self) -> bool:
        """Whether most words have a bracket to themselves, which is then their tag."""
        trees = [tree for tree in self.sample if len(tree) > 1]
        if self.labels:
            alone = sum(len(tree) - tree.tags.count(UNTAGGED) for tree in trees)
        else:
            alone = sum(len({s for s, e, _ in tree.brackets if e - s == 1}) for tree in trees)
        return 2 * alone > sum(map(len, trees)) if trees else self.labels

    def tidy(self, trees: Iterable[tuple[int, Tree]]) -> Iterator[tuple[int, Tree]]:
        """The trees without the brackets that are only notation."""
        labels, has_tags = self.labels, self.has_tags()
        # Without labels, only its presence on every tree tells a wrapper from a repeated root.
        longer = [tree for tree in self.sample if len(tree) > 1]
        is_wrapped = labels or (bool(longer) and all(map(Tree.has_unary_root, longer)))
        for line, tree in trees:
            if is_wrapped:
                tree = tree.unwrapped()
            if labels and not has_tags:
                tree = _tags_as_brackets(tree)
            elif has_tags and not labels:
                tree = _brackets_as_tags(tree)
            if not has_tags and len(tree) == len(tree.brackets) == 1:
                tree = Tree(tree.words, tree.tags, ())  # It takes a bracket to write a lone word.
            yield line, tree


def _tags_as_brackets(tree: Tree) -> Tree:
    own = [(start, start + 1, tag) for start, tag in enumerate(tree.tags) if tag]
    brackets = sorted([*tree.brackets, *own], key=lambda bracket: (bracket[0], -bracket[1]))
    return Tree(tree.words, (UNTAGGED,) * len(tree), tuple(brackets))


def _brackets_as_tags(tree: Tree) -> Tree:
    following = [*tree.brackets[1:], (0, 0, NO_LABEL)]
    pairs = zip(tree.brackets, following, strict=False)
    kept = [outer for outer, inner in pairs if outer[1] - outer[0] > 1 or outer == inner]
    return Tree(tree.words, tree.tags, tuple(kept))


class PredictionFile:
    """A file whose first lines have been read in every way. The likelier `readings` come first."""

    def __init__(self, path: Path, encoding: str = "utf-8") -> None:
        self.path = path
        self._rest = read_lines(path, encoding)
        self._head = list(islice(self._rest, _SAMPLE_LINES))
        first_lines = [line for _, line in self._head[:SAMPLE_TREES] if line.strip()]
        if looks_like_json(first_lines):
            advice = "; DIORA keeps the sentences in order only with --retain_file_order"
            self.readings = [self._sampled(Reading(scan_lists, False, "nested lists", advice))]
            return
        # A lone word above the first bracket is more often a header where there are labels.
        labelled = [self._as_trees(labels=True, header=header) for header in (True, False)]
        unlabelled = [self._as_trees(labels=False, header=header) for header in (False, True)]
        looks_unlabelled = _looks_unlabelled(labelled[0], unlabelled[0])
        self.readings = unlabelled + labelled if looks_unlabelled else labelled + unlabelled
        if rootless := sum(map(lacks_root, first_lines)):
            chunks = [self._as_chunks(labels=labels) for labels in (False, True)]
            is_likely = 2 * rootless > len(first_lines) and all(r.has_failed for r in self.readings)
            self.readings = chunks + self.readings if is_likely else self.readings + chunks

    def _as_trees(self, *, labels: bool, header: bool) -> Reading:
        syntax = Syntax(labels, bare_words=True, lone_words=True, header=header)
        reading = Reading(partial(scan, syntax=syntax), labels)
        return self._sampled(reading, quietly=partial(scan, syntax=syntax, quiet=True))

    def _as_chunks(self, *, labels: bool) -> Reading:
        return self._sampled(
            Reading(partial(scan_chunks, labels=labels), labels, "lines of chunks")
        )

    def _sampled(self, reading: Reading, quietly: Scanner | None = None) -> Reading:
        reading.has_failed = True
        # If this reading is taken, its fault is met again and reported.
        with suppress(TreebenchError):
            for _, tree in islice((quietly or reading.scan)(self._head, self.path), SAMPLE_TREES):
                reading.sample.append(tree)
            reading.has_failed = False
        return reading

    def best_reading(self, fits: Callable[[int, Tree], bool], size: int) -> Reading:
        """The reading that fits best. `fits(n, tree)` says whether a tree could be sentence n."""
        return min(self.readings, key=lambda reading: reading.misfit(fits, size))

    def source(self, reading: Reading) -> Source:
        has = ["with" if each else "without" for each in (reading.labels, reading.has_tags())]
        if ("without" in has or reading.form != "trees") and reading.sample:
            log.info("%s: read as %s %s labels and %s tags", self.path, reading.form, *has)
        trees = reading.scan(chain(self._head, self._rest), self.path)
        return Source(self.path, reading.tidy(trees), reading.advice)


def _looks_unlabelled(labelled: Reading, unlabelled: Reading) -> bool:
    """Whether the labelled reading has brackets without labels and words without tags at once."""
    if any(
        UNTAGGED in tree.tags and not all(label for _, _, label in tree.unwrapped().brackets)
        for tree in labelled.sample
    ):
        return True
    return labelled.has_failed and any(map(_lacks_a_label, unlabelled.sample))


def _lacks_a_label(tree: Tree) -> bool:
    """Whether a bracket opens with another, where a labelled tree's outer bracket would not."""
    below = tree.unwrapped().brackets[1:]
    if below and below[0][0] == 0 and all(end < len(tree) for _, end, _ in below):
        return True
    return any(outer[0] == inner[0] for outer, inner in pairwise(below))
