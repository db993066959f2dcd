"""EVALB's table and summary. Scripts read them by column, so every space is kept."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

VALID, ERROR, SKIPPED = 0, 1, 2

_RULE = "=" * 76
HEAD = (
    "  Sent.                        Matched  Bracket   Cross        Correct Tag",
    " ID  Len.  Stat. Recal  Prec.  Bracket gold test Bracket Words  Tags Accracy",
    _RULE,
)


class Result(NamedTuple):
    """The counts of one sentence, or their sums over the valid sentences."""

    length: int = 0
    status: int = VALID
    matched: int = 0
    gold: int = 0
    test: int = 0
    crossing: int = 0
    words: int = 0
    right_tags: int = 0


def _percent(part: int, whole: int) -> float:
    return 100.0 * part / whole if whole else 0.0


def _recall_and_precision(result: Result) -> tuple[float, float]:
    return _percent(result.matched, result.gold), _percent(result.matched, result.test)


def _sum(results: Sequence[Result]) -> Result:
    return Result(*map(sum, zip(*(each for each in results if each.status == VALID), strict=True)))


def row(number: int, result: Result) -> str:
    recall, precision = _recall_and_precision(result)
    tagging = _percent(result.right_tags, result.words)
    return (
        f"{number:4}  {result.length:3}    {result.status}  {recall:6.2f} {precision:6.2f}   "
        f"{result.matched:3}    {result.gold:3}  {result.test:3}    {result.crossing:3}   "
        f"{result.words:4}  {result.right_tags:4}   {tagging:6.2f}"
    )


def summary(results: Sequence[Result], cutoff: int) -> Iterator[str]:
    total = _sum(results)
    recall, precision = _recall_and_precision(total)
    brackets = (
        f"{'':16}{recall:6.2f} {precision:6.2f} "
        f"{total.matched:6} {total.gold:5} {total.test:5}  {total.crossing:5}"
    )
    tags = (
        f"  {total.words:5} {total.right_tags:5}   {_percent(total.right_tags, total.words):6.2f}"
    )
    yield _RULE
    yield brackets + tags if total.gold and total.test else tags
    yield "=== Summary ==="
    yield from _section("All", results)
    yield from _section(f"len<={cutoff}", [each for each in results if each.length <= cutoff])


def _section(title: str, results: Sequence[Result]) -> Iterator[str]:
    valid = [each for each in results if each.status == VALID]
    total = _sum(valid)
    recall, precision = _recall_and_precision(total)
    complete = sum(each.matched == each.gold == each.test for each in valid)
    counts = {
        "Number of sentence": len(results),
        "Number of Error sentence": sum(each.status == ERROR for each in results),
        "Number of Skip  sentence": sum(each.status == SKIPPED for each in results),
        "Number of Valid sentence": len(valid),
    }
    rates = {
        "Bracketing Recall": recall,
        "Bracketing Precision": precision,
        "Bracketing FMeasure": 2 * precision * recall / (precision + recall) if recall else 0,
        "Complete match": _percent(complete, len(valid)),
        "Average crossing": total.crossing / len(valid) if valid else 0,
        "No crossing": _percent(sum(each.crossing == 0 for each in valid), len(valid)),
        "2 or less crossing": _percent(sum(each.crossing <= 2 for each in valid), len(valid)),
        "Tagging accuracy": _percent(total.right_tags, total.words),
    }
    yield f"\n-- {title} --"
    yield from (f"{name:26}= {count:6}" for name, count in counts.items())
    yield from (f"{name:26}= {rate:6.2f}" for name, rate in rates.items())
