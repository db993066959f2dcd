"""The metrics. One that is listed here reaches runs, `score`, `compare`, tables and the report."""

from treebench.eval.metrics.base import MEASURES, Match, Metric
from treebench.eval.metrics.kim2019 import KIM2019, KIM2019_CORPUS
from treebench.eval.metrics.li2020 import EVALB, MACRO, MICRO
from treebench.support.errors import TreebenchError

__all__ = [
    "EVALB",
    "KIM2019",
    "KIM2019_CORPUS",
    "MACRO",
    "MEASURES",
    "METRICS",
    "MICRO",
    "Match",
    "Metric",
    "find_metric",
]

METRICS = {metric.name: metric for metric in (MICRO, MACRO, EVALB, KIM2019, KIM2019_CORPUS)}


def find_metric(name: str) -> Metric:
    if name not in METRICS:
        raise TreebenchError(f"there is no metric {name!r}; choose from: {', '.join(METRICS)}")
    return METRICS[name]
