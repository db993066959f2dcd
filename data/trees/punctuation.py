"""Knowing punctuation, taking it out and putting it back (section 2.3 of Li et al.)."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import regex

from treebench.data.trees.tree import Sentence, Tree

PENN_TAGS = frozenset({",", ".", ":", "``", "''", "-LRB-", "-RRB-", "#", "SYM"})
KEYAKI_TAGS = frozenset({"PU", "-LRB-", "-RRB-", "CODE"})

_ESCAPED_BRACKETS = frozenset({"-lrb-", "-rrb-", "-lcb-", "-rcb-", "-lsb-", "-rsb-"})
_READ_ALOUD = "%&@*％＆＠＊٪"
_TERMINAL = regex.compile(r"\p{Terminal_Punctuation}+")


def usual_tags(tags: Iterable[str]) -> frozenset[str]:
    """The punctuation tags of a file that does not declare them: Keyaki's or else Penn's."""
    return KEYAKI_TAGS if "PU" in tags else PENN_TAGS


def looks_like_punctuation(token: str) -> bool:
    """Whether a token is a mark, going by its form. `%`, `&`, `@` and `*` are words to a treebank.

    >>> [looks_like_punctuation(token) for token in ("،", "-LRB-", "%")]
    [True, True, False]
    """
    if token.isalnum():
        return False
    return token.lower() in _ESCAPED_BRACKETS or all(
        mark == "`" or (unicodedata.category(mark).startswith("P") and mark not in _READ_ALOUD)
        for mark in token
    )


def tags_mostly_on_marks(tokens: Counter[tuple[str, str]]) -> set[str]:
    """The tags of which most tokens look like punctuation. `tokens` counts (tag, word) pairs."""
    balance: Counter[str] = Counter()
    for (tag, word), count in tokens.items():
        balance[tag] += count if looks_like_punctuation(word) else -count
    return set(+balance)


def scored_without(listed: Collection[str], gold: Iterable[Tree]) -> frozenset[str]:
    """The `listed` punctuation tags, and the gold trees' own if they use none of those."""
    tokens = Counter(token for tree in gold for token in zip(tree.tags, tree.words, strict=True))
    if any(tag in listed for tag, _ in tokens):
        return frozenset(listed)
    return frozenset(
        {*listed, *tags_mostly_on_marks(tokens) - {"POS"}}
    )  # A possessive ' is a word.


def is_stop(token: str) -> bool:
    """Whether a token ends a clause in some script, as `.`, `،` and `।` do. A colon does not."""
    return bool(_TERMINAL.fullmatch(token)) and ":" not in unicodedata.normalize("NFKC", token)


def words_of(sentence: Sentence) -> list[bool]:
    """Which tokens stay when punctuation is taken out: all of them, if nothing else would."""
    kept = [not is_mark for is_mark in sentence.punctuation]
    return kept if any(kept) else [True] * len(kept)


def put_back(tree: Tree, sentence: Sentence, kept: Sequence[bool]) -> Tree:
    """A tree over the whole sentence, from one over its `kept` tokens.

    A mark between two words goes under their lowest common ancestor, any other under the root.
    """
    positions = [position for position, is_kept in enumerate(kept) if is_kept]
    brackets = [
        (positions[start], positions[end - 1] + 1, label) for start, end, label in tree.brackets
    ]
    if brackets:
        brackets[0] = (0, len(sentence), brackets[0][2])
    return sentence.labelled_tree(brackets)


def reattach(tree: Tree, sentence: Sentence, *, collapse: bool) -> Tree:
    """Post-process a tree over all tokens. Without `collapse`, the unary nodes left over stay."""
    kept = words_of(sentence)
    over_words = tree.keeping(kept)
    return put_back(over_words.collapsed() if collapse else over_words, sentence, kept)
