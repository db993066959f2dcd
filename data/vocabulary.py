"""Word forms: lower case, `[num]` and `[unk]`, and the numbering that models use."""

import re
from collections.abc import Iterable, Sequence
from typing import Self

UNKNOWN = "[unk]"
NUMBER = "[num]"

_GROUPED_DIGITS = re.compile(r"\d{1,3}(,\d{3})+")
_DIGITS = re.compile(r"[0-9][0-9,.]*")


def mask_floats(form: str) -> str:
    """Lower case, or `[num]` for `1,000` and all that `float` accepts.

    >>> [mask_floats(form) for form in ("1,000", "NaN", "3rd")]
    ['[num]', '[num]', '3rd']
    """
    word = form.lower()
    if _GROUPED_DIGITS.fullmatch(word):
        return NUMBER
    try:
        float(word)
    except ValueError:
        return word
    return NUMBER


def mask_numbers(form: str) -> str:
    """As `mask_floats`, but a number has a digit."""
    return mask_floats(form) if any(map(str.isdigit, form)) else form.lower()


def mask_digits(form: str) -> str:
    """Lower case, with `N` for each stretch of digits.

    >>> mask_digits("1980s")
    'Ns'
    """
    return _DIGITS.sub("N", form.lower())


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
