"""What a column can show of a system's runs: a metric, or a figure drawn from several seeds."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import combinations
from statistics import fmean, stdev
from typing import NamedTuple

from treebench.eval.metrics import KIM2019, METRICS
from treebench.eval.results.stored_run import Run
from treebench.eval.results.systems import System
from treebench.eval.scores import predicted_spans
from treebench.store.run_folder import PARTS
from treebench.support.errors import TreebenchError

RECALL = "recall"
COMMONEST_LABELS = 6


@dataclass(frozen=True)
class Figure:
    mean: float
    sd: float | None = None
    best: bool = False
    signed: bool = False

    def __str__(self) -> str:
        if self.signed:
            return f"{self.mean:+.2f}".replace("-", "−") if round(self.mean, 2) else "0.00"
        return f"{self.mean:.2f}" + ("" if self.sd is None else f" ± {self.sd:.2f}")


class Cell(NamedTuple):
    raw: Figure | None = None
    postprocessed: Figure | None = None


@dataclass(frozen=True, eq=False)
class Measure:
    name: str
    heading: str
    figure: Callable[[System, str, str], Figure | None]
    """Computes the figure from a system, `raw` or `postprocessed`, and a test length."""
    legend: str = ""
    by_length: bool = True
    """Whether the measure exists for short sentences too, and not only for all lengths."""
    is_ranked: bool = True
    """Whether the highest is the best."""
    shows_sd: bool = True
    needs_trees: bool = False
    """Whether the measure needs the run's trees, and not only its `metrics.json`."""

    def cell(self, system: System | None, length: str) -> Cell:
        if system is None or not (self.by_length or length == "all"):
            return Cell()
        return Cell(*(self.figure(system, part, length) for part in PARTS))


def find_measures(names: Iterable[str], systems: Iterable[System]) -> list[Measure]:
    """The measures of these names. `recall` gives one for each of the commonest labels."""
    measures = []
    for name in names:
        if name == RECALL:
            labels = next(filter(None, (system.first.label_recall for system in systems)), {})
            measures += [_recall(label) for label in list(labels)[:COMMONEST_LABELS]]
        elif name.startswith(f"{RECALL}_"):
            measures.append(_recall(name.removeprefix(f"{RECALL}_")))
        elif name in _MEASURES:
            measures.append(_MEASURES[name])
        else:
            names = [each for each in _MEASURES if not each.endswith("_max")]
            raise TreebenchError(
                f"there is no metric {name!r}; choose from: {', '.join(names)}, "
                f"{RECALL}, {RECALL}_LABEL, METRIC_max"
            )
    return measures


def _over_seeds(values: Sequence[float | None]) -> Figure | None:
    """The mean and deviation, or None if a seed lacks a value, since a row counts its seeds."""
    known = [value for value in values if value is not None]
    if len(known) < len(values):
        return None
    return Figure(fmean(known), stdev(known) if len(known) > 1 else None)


def _mean_f1(metric: str, system: System, part: str, length: str) -> Figure | None:
    return _over_seeds([run.f1(part, length, metric) for run in system.runs])


def _max_f1(metric: str, system: System, part: str, length: str) -> Figure | None:
    if not _mean_f1(metric, system, part, length):
        return None
    return Figure(max(run.f1(part, length, metric) or 0 for run in system.runs))


@lru_cache(maxsize=256)  # Both the column and the notes need this figure.
def _self_f1(system: System, part: str, length: str) -> Figure | None:
    """Sentence F1 with one seed's trees in place of the gold ones, over all pairs of seeds."""
    if len(system.runs) < 2 or part != system.first.main_part:
        return None
    with suppress(TreebenchError, KeyError):  # The trees were not kept, or are not the run's.
        gold = system.first.gold_trees()
        lengths = [len(tree) for tree in gold]
        seeds = [
            [predicted_spans(tree, run.protocol) for tree in run.predicted_trees(part, gold)[0]]
            for run in system.runs
        ]
        pairs = (map(KIM2019.match, a, b, lengths) for a, b in combinations(seeds, 2))
        # Every pair has the same sentences, so one mean over them all is the mean of the pairs.
        matches = [match for pair in pairs for match in pair if match]
        return Figure(KIM2019.score(matches)) if matches else None
    return None


def _of_main_part(
    value: Callable[[Run], float | None],
) -> Callable[[System, str, str], Figure | None]:
    def figure(system: System, part: str, length: str) -> Figure | None:
        if part != system.first.main_part:
            return None
        return _over_seeds([value(run) for run in system.runs])

    return figure


def _recall(label: str) -> Measure:
    return Measure(
        f"{RECALL}_{label}",
        label,
        _of_main_part(lambda run: run.label_recall.get(label)),
        "Under a label: the percentage of its gold constituents that were found.",
        by_length=False,
        shows_sd=False,
    )


_ALL = (
    *(Measure(name, name, partial(_mean_f1, name)) for name in METRICS),
    *(
        Measure(f"{name}_max", "max", partial(_max_f1, name), f"max: the best seed's {name}.")
        for name in METRICS
    ),
    Measure(
        "self_f1",
        "self-F1",
        _self_f1,
        "self-F1: the mean kim2019 between the trees of two seeds.",
        by_length=False,
        is_ranked=False,
        needs_trees=True,
    ),
    Measure(
        "perplexity",
        "perplexity",
        _of_main_part(lambda run: run.record.test.perplexity),
        "Models do not all count perplexity alike, so none is bold.",
        by_length=False,
        is_ranked=False,
        shows_sd=False,
    ),
    Measure(
        "labelled",
        "labelled",
        _of_main_part(lambda run: (run.record.test.labelled or {}).get("f1")),
        "labelled: PARSEVAL F1 with labels.",
        by_length=False,
    ),
    Measure(
        "dependencies",
        "dependencies",
        _of_main_part(lambda run: (run.record.test.dependencies or {}).get("heads")),
        "dependencies: the percentage of words with the right head.",
        by_length=False,
    ),
)
_MEASURES = {measure.name: measure for measure in _ALL}
