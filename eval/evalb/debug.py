"""What EVALB prints under `DEBUG 1` (`tables`) and `DEBUG 2` (all the rest)."""

from collections.abc import Collection, Iterator
from itertools import zip_longest

from treebench.eval.evalb.lines import Line, Phrase
from treebench.eval.evalb.matching import Matching

_UNMATCHED, _MATCHED, _DELETED, _NOT_SCORED = 0, 1, 5, 9


def _padded(text: str, width: int) -> str:
    """Pad text to a width in bytes, as C's printf does."""
    return text + " " * (width - len(text.encode()))


def _state(index: int, counted: Collection[int], matched: Collection[int]) -> int:
    return _DELETED if index not in counted else _MATCHED if index in matched else _UNMATCHED


def _word_cells(line: Line, matching: Matching | None) -> Iterator[str]:
    for index, (tag, word) in enumerate(zip(line.tags, line.words, strict=True)):
        state = int(matching.right_tags[index]) if matching else _NOT_SCORED
        yield f"{index:3} : {state} : {_padded(tag, 6)}  {_padded(word, 16)}" if word else ""


def _phrase_cells(line: Line, counted: Collection[int] | None, matched: set[int]) -> Iterator[str]:
    for index, phrase in enumerate(line.phrases):
        state = _NOT_SCORED if counted is None else _state(index, counted, matched)
        yield f"{index:3} : {state} : {phrase.start:3}  {phrase.end:3}  {_padded(phrase.label, 6)}"


def _columns(left: Iterator[str], right: Iterator[str], gap: int) -> Iterator[str]:
    for one, other in zip_longest(left, right, fillvalue=""):
        yield (one + " " * 6 if one else " " * gap) + other
    yield ""


def tables(gold: Line, test: Line, matching: Matching | None) -> Iterator[str]:
    yield (
        f"-<1>---(wn1={len(gold.words):3}, bn1={len(gold.phrases):3})-{'':11}"
        f"-<2>---(wn2={len(test.words):3}, bn2={len(test.phrases):3})-"
    )
    yield from _columns(_word_cells(gold, matching), _word_cells(test, matching), 40)
    partners = matching.partners if matching else {}
    yield from _columns(
        _phrase_cells(gold, matching.gold if matching else None, set(partners)),
        _phrase_cells(test, matching.test if matching else None, set(partners.values())),
        32,
    )
    yield "========"


def openings(line: Line) -> Iterator[str]:
    for label, word, position in line.openings:
        yield f"label={label}, word={word}, wid={position}"


def quotes(gold: Line, test: Line) -> Iterator[str]:
    for both in zip_longest(gold.quotes, test.quotes):
        yield from (f"{quote.position}: {quote.tag} - {quote.word}" for quote in both if quote)


def restoring(line: Line, index: int) -> Iterator[str]:
    quote = line.quotes[index]
    yield f"bra={quote.next_phrase}, ind={quote.position}"
    for number, phrase in enumerate(line.phrases):
        yield f"bracket[{number}]={{{phrase.start},{phrase.end}}}"
    yield f"endslen={len(quote.enclosing)}"


def _finding(kind: str, line: Line, phrase: Phrase) -> str:
    contents = line.text[phrase.text_start : phrase.text_end]
    return f"  {kind}[{phrase.start}-{phrase.end - 1}]: {contents}"


def search(gold: Line, test: Line, matching: Matching) -> Iterator[str]:
    """Every pair of phrases that EVALB would try, and the wrong, missing and extra ones."""
    taken: set[int] = set()
    mislabelled: set[int] = set()
    for index, wanted in enumerate(gold.phrases):
        is_missing = is_counted = index in matching.gold
        for other, found in enumerate(test.phrases):
            state = _state(other, matching.test, taken)
            yield (
                f"1.res={_state(index, matching.gold, ())}, 2.res={state}, "
                f"1.start={wanted.start}, 2.start={found.start}, "
                f"1.end={wanted.end}, 2.end={found.end}"
            )
            same_span = (wanted.start, wanted.end) == (found.start, found.end)
            if is_counted and state == _UNMATCHED and same_span:
                is_missing = False
                if matching.partners.get(index) == other:
                    taken.add(other)
                    break
                mislabelled.add(other)
                yield _finding("LABEL", gold, wanted)
        if is_missing:
            yield _finding("BRACKET", gold, wanted)
    for other in sorted(matching.test.keys() - taken - mislabelled):
        yield _finding("EXTRA", test, test.phrases[other])


def crossings(gold: Line, matching: Matching) -> Iterator[str]:
    """The first gold phrase that each test phrase crosses, unless it has just been named."""
    last = None
    for found in (matching.test[index] for index in matching.crossing):
        crossed = next(
            wanted
            for wanted in matching.gold.values()
            if wanted.start < found.start < wanted.end < found.end
            or found.start < wanted.start < found.end < wanted.end
        )
        if crossed is not last:
            yield _finding("CROSSING", gold, crossed)
        last = crossed
