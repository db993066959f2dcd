"""Charts of scaled probabilities, in which the inside algorithm is made of matrix products.

A span holds its probabilities divided by the largest, and the log of that scale is kept apart.
A *table* has the axes [sentence, start, end, symbol].
"""

import torch
from torch import Tensor


def spans(table: Tensor, width: int) -> Tensor:
    """A view [sentence, start, symbol] of the spans of one width."""
    return table.diagonal(width, 1, 2).mT


def left_children(table: Tensor, width: int) -> Tensor:
    """A view [sentence, start, split, symbol] of the cells (start, split) under those spans."""
    sentence, start, end, symbol = table.stride()
    return table.as_strided(_by_split(table, width), (sentence, start + end, end, symbol), end)


def right_children(table: Tensor, width: int) -> Tensor:
    """As `left_children`, for the cells (split, end)."""
    sentence, start, end, symbol = table.stride()
    strides = (sentence, start + end, start, symbol)
    return table.as_strided(_by_split(table, width), strides, start + width * end)


def _by_split(table: Tensor, width: int) -> tuple[int, ...]:
    sentences, size, _, symbols = table.shape
    return sentences, size - width, width - 1, symbols


def scale_words(words: Tensor) -> tuple[Tensor, Tensor]:
    """Turn log probabilities into scaled probabilities, and sum their log scales [sentence].

    Every derivation has each word once, so the chart need not know these scales.
    """
    scales = words.detach().amax(2, keepdim=True)
    return (words - scales).exp(), scales.sum((1, 2))


class Scales:
    """The scales of one chart. No result depends on them, so derivatives hold them constant."""

    def __init__(self, table: Tensor, potentials: Tensor | None) -> None:
        self.potentials = potentials
        """Log weights [sentence, start, end]. A weight on all symbols of a span is just a scale."""
        self.logs = table.new_zeros(*table.shape[:3], 1)
        self.weights: dict[int, Tensor] = {}
        """By width, the scale of each split beside the largest [sentence, start, split, 1]."""
        self.peaks: dict[int, Tensor] = {}
        """By width, what each span was divided by [sentence, start, 1]."""

    def weigh_splits(self, width: int) -> Tensor:
        """The weights that bring the splits of each span to one scale, so that they add up."""
        logs = left_children(self.logs, width) + right_children(self.logs, width)
        largest = torch.amax(logs, 2, out=spans(self.logs, width))
        self.weights[width] = logs.sub_(largest[:, :, None]).exp_()
        return self.weights[width]

    def rescale(self, width: int, totals: Tensor, out: Tensor) -> Tensor:
        """Divide each span's sums [sentence, start, symbol] by their largest."""
        self.peaks[width] = totals.amax(2, keepdim=True)
        spans(self.logs, width).add_(self.peaks[width].log())
        if self.potentials is not None:
            spans(self.logs, width).add_(spans(self.potentials[..., None], width))
        return torch.div(totals, self.peaks[width], out=out)

    @property
    def whole(self) -> Tensor:
        """The log scale of the whole sentence [sentence]."""
        return self.logs[:, 0, -1, 0]
