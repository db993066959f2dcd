"""Word forms: lower case, `[num]` and `[unk]`, and the numbering that models use."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Self

UNKNOWN = "[unk]"
NUMBER = "[num]"

_GROUPED_DIGITS = re.compile(r"\d{1,3}(,\d{3})+")


@lru_cache(maxsize=1 << 17)
def normalise(word: str, number_needs_digit: bool) -> str:
    """Lower case, or `[num]`. Unless a digit is needed, `nan` and `infinity` are numbers."""
    word = word.lower()
    if _GROUPED_DIGITS.fullmatch(word):
        return NUMBER
    try:
        float(word)
    except ValueError:
        return word
    return word if number_needs_digit and not any(map(str.isdigit, word)) else NUMBER


def frequent_words(sentences: Iterable[Sequence[str]], min_count: int) -> set[str]:
    counts = Counter(word for words in sentences for word in words)
    return {word for word, count in counts.items() if count >= min_count} | {NUMBER}


class Vocabulary:
    """Numbers for words. The first three stand for any unknown word and a sentence's two ends."""

    UNKNOWN_ID, START_ID, END_ID = 0, 1, 2

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        # The end marks are left out, so that a corpus may itself hold the word "<s>".
        self._ids = {word: index for index, word in enumerate(words) if index > self.END_ID}

    @classmethod
    def of(cls, sentences: Iterable[Sequence[str]]) -> Self:
        seen = {word for words in sentences for word in words}
        return cls([UNKNOWN, "<s>", "</s>", *sorted(seen - {UNKNOWN})])

    def __len__(self) -> int:
        return len(self.words)

    def ids(self, words: Iterable[str]) -> list[int]:
        return [self._ids.get(word, self.UNKNOWN_ID) for word in words]
