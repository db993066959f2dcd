"""The start of EM and its E-step's threads, which are the same for CCM and feature CCM."""

import numpy as np

from treebench.parsers.shared.charts import compiled_spans
from treebench.parsers.shared.charts.compiled_spans import Chart
from treebench.parsers.shared.contexts.events import Block

MOST_THREADS = 4
"""One thread adds up all counts, so that results never vary. It cannot keep up with more."""


def initial_marginals(block: Block) -> Chart:
    return compiled_spans.split_marginals(block.length)[:, None].repeat(len(block.members), axis=1)


def compile_charts() -> None:
    """Call each kernel once, so that no timing includes compiling or loading it."""
    ids = np.zeros((3, 2), np.int32)
    phi = compiled_spans.potentials(ids, ids, np.ones(1), np.ones(1))
    compiled_spans.add_counts(np.ones(1), ids, compiled_spans.inside_outside(phi, 2)[0])
    compiled_spans.best_spans(phi, 2)
