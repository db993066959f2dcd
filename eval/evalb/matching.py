"""PARSEVAL for one sentence."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from treebench.data.trees.tree import Span
from treebench.eval.evalb.lines import Line, Phrase
from treebench.eval.evalb.parameters import Parameters


@dataclass(frozen=True)
class Matching:
    """Phrases are given by their index in the line. Deleted and empty ones are left out."""

    gold: dict[int, Phrase]
    test: dict[int, Phrase]
    partners: dict[int, int]
    """For each gold phrase that was found, the test phrase."""
    crossing: list[int]
    """Test phrases that cross a gold one."""
    right_tags: list[bool]


def misread_quotes(gold: Line, test: Line, deleted: set[str]) -> Iterator[tuple[Line, int]]:
    """Each quote that one line has deleted and the other kept. Restore it before going on."""
    for test_index, test_quote in enumerate(test.quotes):
        position = test_quote.position
        for gold_index, gold_quote in enumerate(gold.quotes):
            if gold_quote.position == position:
                lost_in_gold = gold_quote.tag in deleted
                if lost_in_gold != (test_quote.tag in deleted):
                    yield (gold, gold_index) if lost_in_gold else (test, test_index)


def restore(line: Line, index: int) -> None:
    quote = line.quotes[index]
    line.words.insert(quote.position, quote.word)
    line.tags.insert(quote.position, quote.tag)
    for phrase in line.phrases[quote.next_phrase :]:
        phrase.start += 1
        phrase.end += 1
    for outer in quote.enclosing:
        line.phrases[outer].end += 1
    # EVALB moves the restored quote's own position too, and later matches depend on it.
    for later in line.quotes[index:]:
        later.position += 1


def match(gold: Line, test: Line, parameters: Parameters) -> Matching:
    """Match the phrases of two lines with the same words. Labels lose their function tags."""
    wanted, found = _counted(gold, parameters), _counted(test, parameters)
    same_label = parameters.same_label
    free: dict[Span, list[int]] = {}
    for index, phrase in found.items():
        free.setdefault((phrase.start, phrase.end), []).append(index)
    partners = {}
    for index, phrase in wanted.items():
        candidates = free.get((phrase.start, phrase.end), [])
        for candidate in candidates:
            if not parameters.labeled or same_label(phrase.label, found[candidate].label):
                partners[index] = candidate
                candidates.remove(candidate)
                break
    right_tags = list(map(same_label, gold.tags, test.tags))
    return Matching(wanted, found, partners, _crossing(wanted, found, len(gold.words)), right_tags)


@lru_cache(maxsize=4096)
def _category(label: str) -> str:
    return re.split("[-=]", label, maxsplit=1)[0]


def _counted(line: Line, parameters: Parameters) -> dict[int, Phrase]:
    deleted = parameters.delete_label
    deleted = deleted | {label for label, equal in parameters.eq_label if equal in deleted}
    counted = {}
    for index, phrase in enumerate(line.phrases):
        if phrase.start != phrase.end:
            phrase.label = _category(phrase.label)
            if phrase.label not in deleted:
                counted[index] = phrase
    return counted


def _crossing(gold: dict[int, Phrase], test: dict[int, Phrase], length: int) -> list[int]:
    # A phrase crosses gold if it reaches out of the smallest gold phrase around one of its ends.
    around = [(0, length)] * (length + 1)
    for phrase in gold.values():
        if (inside := phrase.end - phrase.start - 1) > 0:
            around[phrase.start + 1 : phrase.end] = [(phrase.start, phrase.end)] * inside
    return [
        index
        for index, phrase in test.items()
        if phrase.start < phrase.end
        and (around[phrase.start][1] < phrase.end or around[phrase.end][0] > phrase.start)
    ]
