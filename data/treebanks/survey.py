"""Finding the marks, null elements, markup, lemmas and features that cleaning would keep as words.

Each finding has a count, examples and the key that removes it. It stops the run, unless
`dataset.keep` names its kind. Where real words could look the same, it is only a warning.
"""

import json
import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from treebench.data.treebanks.cleaning import Cleaner
from treebench.data.treebanks.options import Kept
from treebench.data.trees.forest import Forest
from treebench.data.trees.punctuation import is_stop, looks_like_punctuation
from treebench.support.errors import TreebenchError

Leaves = Counter[tuple[str, str]]
"""Tokens, counted by tag and word."""

_STARRED = re.compile(r"\*(.*\*)?([-=]\w+)*")
_MARKUP = re.compile(r"<[^<>]{2,}>|\{[^{}]{2,}\}")
_LAYER = re.compile(r"\{(\w+)=([^{}]*)\}")
_METADATA_TAGS = frozenset({"code", "id", "meta", "metadata", "comment", "lemma"})
_LEMMA_PATTERNS = {";{": r"(.+?);\{.+"} | {mark: f"(.+?)[{mark}].+" for mark in "-|/_+#@"}
_FEATURE_PATTERNS = {"##": "(.+?)##.*", "[": r"(.+?)\[.*", "|": r"(.+?)\|.*"}


class _Finding(NamedTuple):
    kind: Kept
    evidence: str
    cure: str
    """An override, as it can be pasted into a shell."""
    is_plain: bool = True


class Survey:
    """Counts the words of a treebank as it is read, and then says which look like no words."""

    def __init__(self, cleaner: Cleaner) -> None:
        self._cleaner = cleaner
        self._words: Leaves = Counter()
        self._marks = 0
        self._same_tag_as_neighbour = 0

    def count(self, forest: Forest) -> Forest:
        """Take note of some trees, and hand them on."""
        cleaner = self._cleaner
        with_marks, without = cleaner.kept(forest)
        self._marks += int(with_marks.sum() - without.sum())
        words = cleaner.with_bare_words(forest).keeping(without)
        tags = list(map(cleaner.cut, words.label_types))
        pairs, counts = np.unique(words.words * len(tags) + words.tags, return_counts=True)
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
            self._words[tags[pair % len(tags)], words.word_types[pair // len(tags)]] += count
        if cleaner.treebank.multiword_leaves:
            runs = (len(list(run)) for tree in words.trees() for _, run in groupby(tree.tags))
            self._same_tag_as_neighbour += sum(length for length in runs if length > 1)
        return forest

    def check(self) -> list[str]:
        """Raise if any evidence is plain. Otherwise return the warnings."""
        findings = [each for each in self._findings() if each.kind not in self._cleaner.source.keep]
        if not (plain := [each for each in findings if each.is_plain]):
            return [f"{each.evidence}; if so, set {each.cure}" for each in findings]
        kinds = dict.fromkeys([*self._cleaner.source.keep, *(each.kind for each in plain)])
        raise TreebenchError(
            f"{'; '.join(each.evidence for each in plain)}; to remove them, set "
            f"{' '.join(each.cure for each in plain)}; if they are words, set "
            f"{_override('keep', list(kinds))}"
        )

    def _findings(self) -> Iterator[_Finding]:
        words, nulls = self._words, _nulls(self._words)
        yield from _features(words)
        yield from self._punctuation(words - nulls)
        if nulls:
            zero = "0|" if any(word == "0" for _, word in nulls) else ""
            cure = _override("null_words", zero + _STARRED.pattern)
            # A lone `*` or `0` may be a real token, but `*pro*` is not.
            is_plain = any(re.match(r"\*\w+\*", word) for _, word in nulls)
            yield _Finding("nulls", _evidence(nulls, "null elements"), cure, is_plain)
        yield from self._markup(words)
        yield from self._lemmas(words)

    def _punctuation(self, words: Leaves) -> Iterator[_Finding]:
        cleaner = self._cleaner
        # A possessive ' may be all that a small treebank has under POS. Kim's protocol keeps SYM.
        exempt = {"POS", *cleaner.protocol.penn_words}
        over_marks = _tags_mostly_over(words, cache(looks_like_punctuation))
        if tags := [tag for tag in over_marks if tag not in exempt]:
            found = _where(words, lambda tag, _: tag in tags)
            declared = (cleaner.source.punctuation_tags or []) if self._marks else []
            cure = _override("punctuation_tags", [*declared, *tags])
            yield _Finding("punctuation", _evidence(found, "punctuation"), cure)
        elif (found := _where(words, lambda _, word: is_stop(word))).total() > self._marks:
            evidence = _evidence(found, "punctuation under the tags of words")
            yield _Finding("punctuation", evidence, "dataset.marks_by_form=true")

    def _markup(self, words: Leaves) -> Iterator[_Finding]:
        tags = {tag for tag, _ in words if tag.lower() in _METADATA_TAGS}
        tags.update(_tags_mostly_over(words, _MARKUP.fullmatch))
        if tags:
            found = _where(words, lambda tag, _: tag in tags)
            cure = _override("drop_labels", [*self._cleaner.source.drop_labels, *sorted(tags)])
            yield _Finding("markup", _evidence(found, "markup, comments or lemmas"), cure)

    def _lemmas(self, words: Leaves) -> Iterator[_Finding]:
        total = words.total()
        layered = Counter({leaf: n for leaf, n in words.items() if _LAYER.match(leaf[1])})
        if 2 * layered.total() > total:
            cure = _override("word_pattern", rf".*\{{{_word_layer(layered)}=(.+?)\}}.*")
            yield _Finding("lemmas", _evidence(layered, "words among layers of annotation"), cure)
            return
        for mark, pattern in _LEMMA_PATTERNS.items():
            found = Counter({leaf: n for leaf, n in words.items() if mark in leaf[1][1:-1]})
            if 2 * found.total() > total:
                cure = _override("word_pattern", pattern)
                yield _Finding("lemmas", _evidence(found, "words joined to lemmas"), cure)
                return
        if (shared := self._same_tag_as_neighbour) > 0.8 * total:
            evidence = (
                f"{shared:,} of {total:,} tokens share their tag with a neighbour, as if each leaf "
                "were a word and its lemma"
            )
            yield _Finding("lemmas", evidence, _override("word_pattern", r"(\S+) .*"))


def _word_layer(layered: Leaves) -> str:
    """In leaves such as `{turkish=kuş}{english=bird}`, the first layer that is no analysis."""
    layers = _LAYER.findall(layered.most_common(1)[0][0][1])
    words = (
        name for name, _ in layers if not re.search("morph|lemma|analysis", name, re.IGNORECASE)
    )
    return str(next(words, layers[0][0]))


def _features(words: Leaves) -> Iterator[_Finding]:
    for start, pattern in _FEATURE_PATTERNS.items():
        found = Counter({leaf: n for leaf, n in words.items() if start in leaf[0][1:]})
        if 4 * found.total() > words.total():
            evidence = _evidence(found, "words with features in their tags")
            yield _Finding("features", evidence, _override("label_pattern", pattern))
            return


def _nulls(words: Leaves) -> Leaves:
    """Starred leaves, and zeros under a tag that has no other number."""
    numeric = {"CD", "NUM"} | {tag for tag, word in words if word != "0" and word[0].isdigit()}
    return _where(
        words, lambda tag, word: _STARRED.fullmatch(word) or (word == "0" and tag not in numeric)
    )


def _where(leaves: Leaves, holds: Callable[[str, str], object]) -> Leaves:
    return Counter({leaf: count for leaf, count in leaves.items() if holds(*leaf)})


def _tags_mostly_over(leaves: Leaves, holds: Callable[[str], object]) -> list[str]:
    """The tags for which `holds` is true of at least three tokens in four."""
    balance: Counter[str] = Counter()
    for (tag, word), count in leaves.items():
        balance[tag] += count if holds(word) else -3 * count
    return [tag for tag, excess in balance.most_common() if excess >= 0]


def _evidence(found: Leaves, what: str) -> str:
    examples = " ".join(f"({tag[:30]} {word[:30]})" for (tag, word), _ in found.most_common(3))
    tokens = "token looks" if found.total() == 1 else "tokens look"
    return f"{found.total():,} {tokens} like {what}, such as {examples}"


def _override(key: str, value: str | list[str]) -> str:
    if isinstance(value, str):
        return f"\"dataset.{key}='{value}'\""
    items = [
        item if re.fullmatch(r"-?[A-Za-z][\w-]*", item) else json.dumps(item, ensure_ascii=False)
        for item in value
    ]
    return shlex.quote(f"dataset.{key}=[{','.join(items)}]")
