"""EVALB's parameter files."""

import logging
import re
from dataclasses import dataclass, field
from pathlib import Path

from treebench.support.errors import TreebenchError
from treebench.support.files import place, read_lines

log = logging.getLogger(__name__)

_NUMBER = re.compile(r"[-+]?[0-9]{1,18}(?![0-9])")


@dataclass
class Parameters:
    """Each field is a keyword of the file, in lower case."""

    debug: int = 0
    max_error: int = 10
    cutoff_len: int = 40
    labeled: int = 1
    delete_label: set[str] = field(default_factory=set)
    delete_label_for_length: set[str] = field(default_factory=set)
    quote_label: set[str] = field(default_factory=set)
    eq_label: set[tuple[str, str]] = field(default_factory=set)
    """Each pair in both orders. Pairs do not chain: A = B and B = C leave A and C apart."""
    eq_word: set[tuple[str, str]] = field(default_factory=set)

    def same_label(self, one: str, other: str) -> bool:
        return one == other or (one, other) in self.eq_label

    def same_word(self, one: str, other: str) -> bool:
        return one == other or (one, other) in self.eq_word

    def read(self, path: Path) -> None:
        """Take over a file's numbers, and add its labels and words to those already here."""
        is_empty = True
        for number, line in read_lines(path):
            keyword, *values = re.findall(r"\S+", line, re.ASCII) or ["#"]
            if not keyword.startswith("#"):
                is_empty &= not self._set(keyword, values, place(path, number))
        if is_empty:
            log.warning("%s sets no parameter", path)

    def _set(self, keyword: str, values: list[str], where: str) -> bool:
        name = keyword.lower()
        present = vars(self).get(name)
        size = 2 if name.startswith("eq_") else 1
        if keyword.startswith("("):
            raise TreebenchError(f"{where}: this is a tree; -p takes the parameter file")
        if present is None:
            log.warning("%s: ignored the unknown keyword %r", where, keyword[:40])
        elif not values:
            raise TreebenchError(f"{where}: {keyword} has no value")
        elif isinstance(present, int):
            if not (number := _NUMBER.match(values[0])):
                raise TreebenchError(f"{where}: {keyword} takes a number, not {values[0][:40]!r}")
            setattr(self, name, int(number[0]))
        elif len(values) != size:
            takes = "two values" if size == 2 else "one value"
            log.warning("%s: ignored, as by EVALB, because %s takes %s", where, keyword, takes)
        else:
            present.update(values if size == 1 else [tuple(values), tuple(values[::-1])])
        return present is not None
