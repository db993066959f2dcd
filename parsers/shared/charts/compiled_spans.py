"""Inside-outside and CKY over a block of sentences of one length.

Every chart is [span, sentence], with the spans ordered by width from 1 and then by start. So all
spans of one width, in all sentences, are one run of memory, and the inner loops are vectorised.
"""

from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from treebench.data.trees.tree import Span
from treebench.parsers.shared.compiled import cached
from treebench.parsers.shared.numbering import Ids

Chart = NDArray[np.float64]

_TIE = 1e-9
"""Log scores this close are equal, whatever the order in which they were added up."""


@cached(inline="always")
def row(length: int, width: int, start: int) -> int:
    return (width - 1) * (2 * length + 2 - width) // 2 + start


@cached(inline="always")
def _add_products(out: Chart, at: int, a: Chart, a_at: int, b: Chart, b_at: int, size: int) -> None:
    # Unsigned indices spare numba the check for negative ones, which prevents vectorising.
    for j in range(size):
        out[np.uintp(at + j)] += a[np.uintp(a_at + j)] * b[np.uintp(b_at + j)]


@cached(nogil=True)
def potentials(yields: Ids, contexts: Ids, yield_odds: Chart, context_odds: Chart) -> Chart:
    """φ of each span. One word and the whole sentence are in every tree, so theirs is 1."""
    phi = np.ones(yields.shape)
    length = int(np.sqrt(2 * len(yields)))
    for span in range(length, len(yields) - 1):
        for lane in range(yields.shape[1]):
            phi[span, lane] = yield_odds[yields[span, lane]] * context_odds[contexts[span, lane]]
    return phi


@cached(nogil=True, error_model="numpy")
def _inside_outside(phi: Chart, length: int) -> tuple[Chart, Chart]:
    lanes = phi.shape[1]
    weight = phi.ravel()
    inside, outside = np.zeros(phi.size), np.zeros(phi.size)
    inside[: length * lanes] = 1
    for width in range(2, length + 1):
        here, size = row(length, width, 0) * lanes, (length - width + 1) * lanes
        for split in range(1, width):
            left, right = row(length, split, 0) * lanes, row(length, width - split, split) * lanes
            _add_products(inside, here, inside, left, inside, right, size)
        for j in range(here, here + size):
            inside[j] *= weight[j]
    partition = inside[-lanes:].copy()
    for lane in range(lanes):
        outside[phi.size - lanes + lane] = 1 / partition[lane]
    above = np.empty(length * lanes)
    for width in range(length, 1, -1):
        here, size = row(length, width, 0) * lanes, (length - width + 1) * lanes
        for j in range(size):
            above[j] = outside[here + j] * weight[here + j]
        for split in range(1, width):
            left, right = row(length, split, 0) * lanes, row(length, width - split, split) * lanes
            _add_products(outside, left, above, 0, inside, right, size)
            _add_products(outside, right, above, 0, inside, left, size)
    for j in range(phi.size):
        outside[j] *= inside[j]
    return outside.reshape(phi.shape), partition


def _inside_outside_in_logs(log_phi: Chart, length: int) -> tuple[Chart, Chart]:
    """Inside-outside in log space, for products beyond the range of doubles. It is much slower."""
    widths = np.split(log_phi, np.cumsum(np.arange(length, 1, -1)))
    inside, totals = [widths[0]], {}

    def pairs(width: int) -> Chart:
        """[split, start, sentence]. Made again on the way down, as keeping all is cubic."""
        count = length - width + 1
        return np.array(
            [inside[k - 1][:count] + inside[width - k - 1][k:][:count] for k in range(1, width)]
        )

    for width in range(2, length + 1):
        totals[width] = np.logaddexp.reduce(pairs(width))
        inside.append(totals[width] + widths[width - 1])
    marginals = [np.zeros_like(each) for each in inside]
    marginals[-1] += 1
    for width in range(length, 1, -1):
        shares = np.exp(pairs(width) - totals[width])
        for k, passed_down in enumerate(shares * marginals[width - 1], 1):
            marginals[k - 1][: len(passed_down)] += passed_down
            marginals[width - k - 1][k:][: len(passed_down)] += passed_down
    return np.concatenate(marginals), inside[-1][0]


def _inside_outside_checked(phi: Chart, length: int) -> tuple[Chart, Chart, NDArray[np.bool_]]:
    """The marginals, log Z, and for which sentences they are not to be trusted."""
    marginals, partition = _inside_outside(phi, length)
    # Each word is in every tree, so anything but 1 there shows that a product left the range.
    is_safe = (abs(marginals[:length] - 1) < 1e-9).all(axis=0) & (partition > 1e-200)
    return marginals, np.log(np.where(is_safe, partition, 1)), ~is_safe


def _inside_outside_centred(log_phi: Chart, length: int) -> tuple[Chart, Chart]:
    """Inside-outside with φ rescaled. All trees have equally many spans, so no marginal changes."""
    greatest_by_width = np.maximum.reduceat(log_phi, np.cumsum(np.arange(length, 1, -1)))
    centre = greatest_by_width.mean(axis=0)
    with np.errstate(over="ignore"):
        phi = np.exp(log_phi - centre, order="C")
    marginals, log_partition, failed = _inside_outside_checked(phi, length)
    log_partition += (length - 1) * centre
    if failed.any():
        in_logs = _inside_outside_in_logs(log_phi[:, failed], length)
        marginals[:, failed], log_partition[failed] = in_logs
    return marginals, log_partition


def inside_outside(phi: Chart, length: int, log_phi: Chart | None = None) -> tuple[Chart, Chart]:
    """Each span's probability of being a constituent, and log Z [sentence].

    Give `log_phi` as well if φ itself may have left the range of doubles.
    """
    marginals, log_partition, failed = _inside_outside_checked(phi, length)
    if failed.any():
        again = np.log(phi[:, failed]) if log_phi is None else log_phi[:, failed]
        marginals[:, failed], log_partition[failed] = _inside_outside_centred(again, length)
    return marginals, log_partition


@lru_cache(64)
def span_edges(length: int) -> tuple[Ids, Ids]:
    """[span]: the start and the end of each row of a chart."""
    widths = np.arange(1, length + 1, dtype=np.int32)
    starts = np.concatenate([np.arange(count, dtype=np.int32) for count in widths[::-1]])
    return starts, starts + np.repeat(widths, widths[::-1])


def span_rows(length: int, starts: NDArray[np.integer], ends: NDArray[np.integer]) -> Ids:
    """The rows of a chart that hold these spans."""
    first_rows = np.flatnonzero(span_edges(length)[0] == 0)
    return np.asarray(first_rows[ends - starts - 1] + starts, np.int32)


def by_span(column: Chart, length: int) -> dict[Span, float]:
    """One sentence's figures for its spans of two words or more."""
    starts, ends = (edges[length:].tolist() for edges in span_edges(length))
    return dict(zip(zip(starts, ends, strict=True), column[length:].tolist(), strict=True))


@cache
def split_marginals(length: int) -> Chart:
    """[span]: how often splitting at uniformly random points makes each span a constituent."""
    rows = []
    for width in range(1, length + 1):
        probability = np.full(length - width + 1, 2 / (width * (width + 1)))
        probability[[0, -1]] = 1 / width if width < length else 1
        rows.append(probability)
    return np.concatenate(rows)


@cached(nogil=True)
def add_counts(counts: Chart, events: Ids, marginals: Chart) -> None:
    for span in range(events.shape[0]):
        for lane in range(events.shape[1]):
            counts[events[span, lane]] += marginals[span, lane]


@cached(nogil=True)
def best_spans(log_phi: Chart, length: int) -> Ids:
    """[sentence, bracket, (start, end)] of the best trees. Ties go to the leftmost split."""
    lanes = log_phi.shape[1]
    spans = np.empty((lanes, length - 1, 2), np.int32)
    best, splits = np.zeros(len(log_phi)), np.ones(len(log_phi), np.int64)
    scores = np.empty(length)
    for lane in range(lanes):
        for width in range(2, length + 1):
            for start in range(length - width + 1):
                top = -np.inf
                for k in range(1, width):
                    scores[k] = (
                        best[row(length, k, start)] + best[row(length, width - k, start + k)]
                    )
                    top = max(top, scores[k])
                k = 1
                while k < width - 1 and scores[k] < top - _TIE:
                    k += 1
                here = row(length, width, start)
                best[here], splits[here] = scores[k] + log_phi[here, lane], k
        spans[lane, 0, 0], spans[lane, 0, 1] = 0, length
        for node in range(length - 1):
            start, end = spans[lane, node, 0], spans[lane, node, 1]
            k = splits[row(length, end - start, start)]
            # In preorder the left child comes next, and the right one after the left's k - 1 nodes.
            if k > 1:
                spans[lane, node + 1, 0], spans[lane, node + 1, 1] = start, start + k
            if end - start - k > 1:
                spans[lane, node + k, 0], spans[lane, node + k, 1] = start + k, end
    return spans
