"""Keeping many rows readable: which are shown at first, and how each is told from the others."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from treebench.eval.figures.pens import COLOURS
from treebench.eval.report.views import Findings, View

FEW_ROWS = 10
"""A view with this many rows or fewer shows them all."""
BEST_ROWS = 6

GREY = "#7b8491"
_DASHES = ((), (4, 2), (1, 1.5), (5, 1.5, 1, 1.5))
_MARKERS = "os^Dv"
_DISTINCT_LOOKS = len(COLOURS) * len(_DASHES) * len(_MARKERS)


class Look(NamedTuple):
    colour: str
    dashes: tuple[float, ...] | None = ()
    """The lengths of dashes and gaps, in line widths. None draws no line."""
    marker: str = ""
    """Matplotlib's code for the marker."""


def nth_look(number: int) -> Look:
    """The looks in order. Once the colours are used up, they return with new lines and markers."""
    lap, index = divmod(number, len(COLOURS))
    return Look(COLOURS[index], _DASHES[lap % len(_DASHES)], _MARKERS[lap % len(_MARKERS)])


def usual_rows(view: View) -> list[Findings]:
    """The baselines and the best models, unsupervised ones before supervised ones."""
    if len(view.findings) <= FEW_ROWS:
        return view.findings
    models = [each for each in view.findings if not _is_baseline(each)]
    models.sort(key=lambda each: (not each.row.competes, -each.mean(view.metric)))
    return [each for each in view.findings if each not in models[BEST_ROWS:]]


def assign_looks(shown: Mapping[View, Sequence[Findings]]) -> dict[str, Look]:
    """One look for each row's key, the same in every view. The rows in `shown` choose first."""
    first = [each for findings in shown.values() for each in findings]
    rows = {each.key: each for each in [*first, *(e for view in shown for e in view.findings)]}
    # Baselines are grey while there are dashes to tell them apart.
    plain = [key for key, each in rows.items() if _is_baseline(each)][: len(_DASHES)]
    looks = {key: Look(GREY, dashes) for key, dashes in zip(plain[::-1], _DASHES, strict=False)}
    for key in [key for key in rows if key not in looks]:
        taken = _looks_beside(key, (view.findings for view in shown), looks)
        in_sight = {look.colour for look in _looks_beside(key, shown.values(), looks)}
        free = [look for look in map(nth_look, range(_DISTINCT_LOOKS)) if look not in taken]
        looks[key] = min(free, key=lambda look: look.colour in in_sight, default=nth_look(0))
    return looks


def _looks_beside(
    key: str, views: Iterable[Sequence[Findings]], looks: Mapping[str, Look]
) -> set[Look]:
    """The looks of the rows that stand beside the row `key` in any of these views."""
    groups = [{each.key for each in findings} for findings in views]
    return {looks[other] for group in groups if key in group for other in group & looks.keys()}


def _is_baseline(findings: Findings) -> bool:
    return findings.row.kind in ("baseline", "oracle")
