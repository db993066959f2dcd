"""Looking for marks, null elements, markup, lemmas and features that cleaning has kept.

It only warns. Each warning has a count, examples and the key to set.
"""

import json
import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby

from treebench.data.treebanks.cleaning import Cleaner
from treebench.data.trees.lines import leaves_of
from treebench.data.trees.punctuation import looks_like_punctuation

Leaves = Counter[tuple[str, str]]
"""By tag and word."""

_STARRED = re.compile(r"\*(.*\*)?([-=]\w+)*")
_MARKUP = re.compile(r"<[^<>]{2,}>|\{[^{}]{2,}\}")
_STOPS = frozenset(".,!?;。、，")
_METADATA_TAGS = frozenset({"code", "id", "meta", "metadata", "comment", "lemma"})
_LEMMA_SEPARATORS = "-|/_+#@"
_FEATURE_PATTERNS = {"##": "(.+?)##.*", "[": r"(.+?)\[.*", "|": r"(.+?)\|.*"}


def survey(lines: list[str], cleaner: Cleaner) -> list[str]:
    """Warnings about these cleaned trees, which still have their punctuation."""
    leaves: Leaves = Counter()
    twins = 0  # Tokens with the tag of a neighbour.
    for line in lines:
        pairs = leaves_of(line)
        leaves.update(pairs)
        runs = (len(list(run)) for _, run in groupby(tag for tag, _ in pairs))
        twins += sum(length for length in runs if length > 1)
    marks = cleaner.punctuation_tags(lines)
    words = _where(leaves, lambda tag, _: tag not in marks)
    nulls = _nulls(words)
    return [
        *_features(leaves),
        *_marks(words - nulls, leaves.total() - words.total(), cleaner),
        *_null_warnings(nulls),
        *_markup(leaves, cleaner),
        *_lemmas(words),
        *_lemmas_as_tokens(leaves.total(), twins, lines, cleaner),
    ]


def _where(leaves: Leaves, holds: Callable[[str, str], object]) -> Leaves:
    return Counter({leaf: count for leaf, count in leaves.items() if holds(*leaf)})


def _tags_mostly_over(leaves: Leaves, holds: Callable[[str], object]) -> list[str]:
    """The tags of which three tokens in four are such words."""
    balance: Counter[str] = Counter()
    for (tag, word), count in leaves.items():
        balance[tag] += count if holds(word) else -3 * count
    return [tag for tag, excess in balance.most_common() if excess >= 0]


def _kept(found: Leaves, what: str) -> str:
    examples = " ".join(f"({tag[:30]} {word[:30]})" for (tag, word), _ in found.most_common(4))
    tokens = "token" if found.total() == 1 else "tokens"
    return f"kept {found.total():,} {tokens} that may be {what}, such as {examples}"


def _override(key: str, value: str | list[str]) -> str:
    """As it can be pasted into a shell."""
    if isinstance(value, str):
        return f"\"dataset.{key}='{value}'\""
    items = [
        i if re.fullmatch(r"-?[A-Za-z][\w-]*", i) else json.dumps(i, ensure_ascii=False)
        for i in value
    ]
    return shlex.quote(f"dataset.{key}=[{','.join(items)}]")


def _marks(words: Leaves, declared: int, cleaner: Cleaner) -> Iterator[str]:
    """`declared` is the number of tokens that do have a punctuation tag."""
    tags = _tags_mostly_over(words, cache(looks_like_punctuation))
    # A possessive ' may be all that a small treebank has under POS, and SYM may be meant to stay.
    tags = [tag for tag in tags if tag != "POS" and tag not in cleaner.protocol.penn_words]
    if tags:
        found = _where(words, lambda tag, _: tag in tags)
        all_tags = [*(cleaner.source.punctuation_tags or []), *tags] if declared else tags
        advice = _override("punctuation_tags", all_tags)
        yield f"{_kept(found, 'punctuation')}; if so, set {advice}"
    elif (found := _where(words, lambda _, word: word in _STOPS)).total() > declared:
        yield (
            f"{_kept(found, 'punctuation')}; marks are known only by dataset.punctuation_tags, "
            "and these share their tags with words"
        )


def _nulls(words: Leaves) -> Leaves:
    """Starred leaves, and zeros under a tag that has no other number."""
    numeric = {tag for tag, word in words if word != "0" and word[0].isdigit()}
    numeric |= {"CD", "NUM"}
    starred = _where(words, lambda _, word: _STARRED.fullmatch(word))
    zeros = _where(words, lambda tag, word: word == "0" and tag not in numeric)
    return starred + zeros


def _null_warnings(nulls: Leaves) -> Iterator[str]:
    if nulls:
        zero = "0|" if any(word == "0" for _, word in nulls) else ""
        advice = _override("null_words", zero + _STARRED.pattern)
        yield f"{_kept(nulls, 'null elements')}; if so, set {advice}"


def _markup(leaves: Leaves, cleaner: Cleaner) -> Iterator[str]:
    tags = {tag for tag, _ in leaves if tag.lower() in _METADATA_TAGS}
    tags.update(_tags_mostly_over(leaves, _MARKUP.fullmatch))
    if tags:
        found = _where(leaves, lambda tag, _: tag in tags)
        advice = _override("drop_labels", [*cleaner.source.drop_labels, *sorted(tags)])
        yield f"{_kept(found, 'markup, comments or lemmas')}; if so, set {advice}"


def _lemmas(words: Leaves) -> Iterator[str]:
    for separator in _LEMMA_SEPARATORS:
        found = Counter({leaf: n for leaf, n in words.items() if separator in leaf[1][1:-1]})
        if 2 * found.total() > words.total():
            advice = _override("word_pattern", f"(.+?)[{separator}].+")
            yield f"{_kept(found, 'words joined to lemmas')}; if so, set {advice}"
            return


def _lemmas_as_tokens(total: int, twins: int, lines: list[str], cleaner: Cleaner) -> Iterator[str]:
    if cleaner.treebank.multiword_leaves and twins > 0.8 * total:
        example = " ".join(word[:30] for _, word in leaves_of(lines[0])[:6])
        advice = _override("word_pattern", r"(\S+) .*")
        yield (
            f"{twins:,} of {total:,} tokens share their tag with a neighbour, as in {example!r}; "
            f"if each leaf is a word and its lemma, set {advice}"
        )


def _features(leaves: Leaves) -> Iterator[str]:
    for start, pattern in _FEATURE_PATTERNS.items():
        found = Counter({leaf: n for leaf, n in leaves.items() if start in leaf[0][1:]})
        if 4 * found.total() > leaves.total():
            advice = _override("label_pattern", pattern)
            yield f"{_kept(found, 'tagged with features')}; if so, set {advice}"
            return
