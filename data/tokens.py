"""From a user's tokens to a sentence as a run's own data would have it."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from treebench.data.protocols import Protocol
from treebench.data.trees.punctuation import looks_like_punctuation
from treebench.data.trees.tree import NO_LABEL, Sentence, escape
from treebench.data.vocabulary import UNKNOWN


@dataclass(frozen=True)
class TokenReader:
    """Turns tokens into a `Sentence`. All that it needs is in a run's config and `data.json`."""

    protocol: Protocol
    vocabulary: frozenset[str]
    punctuation_tags: Collection[str]
    keeps_punctuation: bool
    """Whether the run's setting has punctuation."""
    known_marks: Mapping[str, bool] = field(default_factory=dict)
    """See `surprising_forms`."""

    def sentence(self, words: Sequence[str], tags: Sequence[str] | None = None) -> Sentence:
        """The tokens as a sentence, with none removed. Marks are known by tag, or else by form."""
        forms = tuple(map(escape, words))
        normalised = [self.protocol.normalise(form) for form in forms]
        if tags is None:
            tags, marks = [NO_LABEL] * len(forms), self._marks(forms, normalised)
        else:
            tags = list(map(escape, tags))
            marks = [tag in self.punctuation_tags for tag in tags]
        # A vocabulary made without punctuation says nothing about the marks.
        known = [
            word if word in self.vocabulary or (is_mark and not self.keeps_punctuation) else UNKNOWN
            for word, is_mark in zip(normalised, marks, strict=True)
        ]
        return Sentence(tuple(known), tuple(tags), tuple(marks), forms)

    def _marks(self, forms: Sequence[str], words: Sequence[str]) -> list[bool]:
        marks = [self.known_marks.get(f.lower(), looks_like_punctuation(f)) for f in forms]
        if self.keeps_punctuation or not any(marks) or marks[-1]:
            return marks
        # Training saw some usual marks as words too, such as a minus sign. A sentence with no
        # other marks, and none at its end, has had its punctuation taken out already.
        is_bare = all(w in self.vocabulary for w, mark in zip(words, marks, strict=True) if mark)
        return [False] * len(marks) if is_bare else marks


def surprising_forms(tokens: Counter[str], marks: Counter[str]) -> dict[str, bool]:
    """The lower-cased forms that are mostly not what they look like, and whether each is a mark.

    In the Penn Treebank `'` is mostly a word. `tokens` counts all tokens, the marks included.
    """
    tokens, marks = _lower_cased(tokens), _lower_cased(marks)
    usually = {form: 2 * marks.get(form, 0) > count for form, count in tokens.items()}
    return {form: mark for form, mark in usually.items() if mark != looks_like_punctuation(form)}


def count_tokens(sentences: Iterable[str]) -> Counter[str]:
    """The tokens of sentences that are written with single spaces."""
    return Counter(chain.from_iterable(each.split(" ") for each in sentences if each))


def _lower_cased(counts: Counter[str]) -> Counter[str]:
    merged: Counter[str] = Counter()
    for form, count in counts.items():
        lower = form.lower()
        merged[lower] = merged.get(lower, 0) + count
    return merged
