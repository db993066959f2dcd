"""One chunker: a finite-state model of where chunks begin and end, trained by EM.

A chunker is one table, [symbol, state, next state]: the probability that a state emits the symbol
and moves on. Row 0 is for unseen words, then come the words, and last the two kinds of stop.
"""

import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from treebench.parsers.shared.compiled import inner, kernel

Kind = Literal["prlg", "hmm"]
Table = NDArray[np.float64]
Four = tuple[float, float, float, float]
Rows = NDArray[np.int64]
"""A text, as each symbol's row of the table. It begins and ends with `END`."""

BEGIN, INSIDE, OUTSIDE, STOP = range(4)
STATES = 4

UNSEEN, WORDS, PAUSE, END = 0, slice(1, -2), -2, -1
"""A pause is a run of stop marks between two words. An end stands between sentences."""

# [state, next state]. They make each chunk two words or longer, and keep it from crossing a stop.
_ALLOWED = np.array([[0, 1, 0, 0], [1, 1, 1, 1], [1, 0, 1, 1], [1, 0, 1, 1]], np.float64)

_SCALE = 2.0**200
"""Products that fall below its inverse are multiplied by it."""

_TIE = 1e-9
_LEAST = 1e-300
"""The probability given in chunking to an allowed step that training never took."""


def train_chunker(
    text: Rows, words: int, kind: Kind, smoothing: float, tolerance: float
) -> tuple[Table, list[float]]:
    """The table, and the perplexity with which each iteration began."""
    maximise = _maximise_prlg if kind == "prlg" else _maximise_hmm
    table = _uniform(words)
    if kind == "prlg":
        table = maximise(table, smoothing)
    perplexities: list[float] = []
    forward = np.empty((len(text), STATES))
    while len(perplexities) < 2 or perplexities[-2] > perplexities[-1] * (1 + tolerance):
        gradients = np.zeros_like(table)
        perplexities.append(
            math.exp(-_forward_backward(table, text, forward, gradients) / len(text))
        )
        # The expected count of a transition is its probability times the gradient of log P.
        table = maximise(table * gradients, smoothing)
    return table, perplexities


def best_states(table: Table, text: Rows) -> NDArray[np.int8]:
    with np.errstate(divide="ignore"):
        log_table = np.log(np.maximum(table, _LEAST) * _possible(len(table)))
    states = np.empty(len(text), np.int8)
    shape = len(text), STATES
    _viterbi(log_table, text, np.empty(shape), np.empty(shape, np.int8), states)
    return states


def compile_chunker() -> None:
    """Call each kernel once, so that no timing includes compiling or loading it."""
    text = np.array([END, 1, 1, END])
    best_states(train_chunker(text, 1, "hmm", 1, 1)[0], text)


def _possible(rows: int) -> Table:
    """1 for each allowed step of a state that can emit the symbol."""
    return _only_stops_in_stop(np.tile(_ALLOWED, (rows, 1, 1)))


def _only_stops_in_stop(table: Table) -> Table:
    table[:PAUSE, STOP] = table[PAUSE:, :STOP] = 0
    return table


def _uniform(words: int) -> Table:
    table: Table = _possible(words + 3) / _ALLOWED.sum(axis=1, keepdims=True)
    table[UNSEEN] = 0
    table[WORDS] /= words
    table[PAUSE:] /= 2
    return table


def _ratio(above: Table, below: Table) -> Table:
    """Divide, with 0 / 0 = 0 for a state that a small text never visits."""
    ratio: Table = above / np.where(below > 0, below, 1)
    return ratio


def _maximise_prlg(counts: Table, smoothing: float) -> Table:
    """The M-step of the right-linear grammar, whose symbols depend on this state and the next."""
    steps = counts.sum(axis=0)
    visits = steps.sum(axis=1, keepdims=True)
    # As in the original, every state is smoothed over all symbols, even those it cannot emit.
    table = (counts + smoothing) * (_ratio(steps, visits) / (steps + smoothing * (len(counts) - 1)))
    table[UNSEEN] = _ratio(smoothing * (steps > 0), visits)
    return _only_stops_in_stop(table)


def _maximise_hmm(counts: Table, smoothing: float) -> Table:
    emitted = counts.sum(axis=2)  # [symbol, state]
    visits = emitted.sum(axis=0)
    has_pauses = emitted[PAUSE, STOP] > 0
    # Without pauses in training, the original counts the pause as one more word.
    words = len(counts) - 3 + (not has_pauses)
    emission = (emitted + smoothing) / (visits + smoothing * words)
    emission[UNSEEN] = 1 / words
    emission[PAUSE:, STOP] = emitted[PAUSE:, STOP] / visits[STOP] if has_pauses else 1
    return _only_stops_in_stop(emission[:, :, None] * _ratio(counts.sum(axis=0), visits[:, None]))


@inner
def _dot(one: Four, other: Four) -> float:
    return (one[0] * other[0] + one[1] * other[1]) + (one[2] * other[2] + one[3] * other[3])


@inner
def _times(values: Four, factor: float) -> Four:
    return values[0] * factor, values[1] * factor, values[2] * factor, values[3] * factor


@inner
def _four(values: Table) -> Four:
    return values[0], values[1], values[2], values[3]


@kernel
def _forward_backward(table: Table, text: Rows, forward: Table, gradients: Table) -> float:
    """Return log P(text), and add its gradient for `table` to `gradients`.

    The figures of the four states are tuples, which stay in registers.
    """
    at_stop = 0.0, 0.0, 0.0, 1.0
    alpha, scalings = at_stop, 0
    for n in range(len(text) - 1):
        for state in range(STATES):
            forward[n, state] = alpha[state]
        steps = table[text[n]]
        alpha = (
            _dot(alpha, _four(steps[:, BEGIN])),
            _dot(alpha, _four(steps[:, INSIDE])),
            _dot(alpha, _four(steps[:, OUTSIDE])),
            _dot(alpha, _four(steps[:, STOP])),
        )
        if max(alpha) < 1 / _SCALE:
            alpha, scalings = _times(alpha, _SCALE), scalings + 1
    log_probability = math.log(alpha[STOP]) - scalings * math.log(_SCALE)

    beta = at_stop
    for n in range(len(text) - 2, -1, -1):
        steps, gradient, here = table[text[n]], gradients[text[n]], _four(forward[n])
        earlier_beta = (
            _dot(_four(steps[BEGIN]), beta),
            _dot(_four(steps[INSIDE]), beta),
            _dot(_four(steps[OUTSIDE]), beta),
            _dot(_four(steps[STOP]), beta),
        )
        shares = _times(here, 1 / _dot(here, earlier_beta))
        for state in range(STATES):
            for after in range(STATES):
                gradient[state, after] += shares[state] * beta[after]
        beta = _times(earlier_beta, _SCALE) if max(earlier_beta) < 1 / _SCALE else earlier_beta
    return log_probability


@kernel
def _viterbi(
    log_table: Table, text: Rows, best: Table, came_from: NDArray[np.int8], states: NDArray[np.int8]
) -> None:
    for n in range(len(text) - 1):
        steps = log_table[text[n]]
        if text[n] < 0:
            # The state is known at a stop, so what came before it cannot sway a tie after it.
            best[n, STOP] = 0
            for state in range(STOP):
                best[n, state] = -np.inf
        for after in range(STATES):
            top = -np.inf
            for state in range(STATES):
                top = max(top, best[n, state] + steps[state, after])
            state = 0
            while state < STOP and best[n, state] + steps[state, after] < top - _TIE:
                state += 1
            best[n + 1, after], came_from[n + 1, after] = top, state
    states[-1] = STOP
    for n in range(len(text) - 1, 0, -1):
        states[n - 1] = came_from[n, states[n]]
