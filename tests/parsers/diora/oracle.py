"""DIORA as its equations are written: one sentence, one span and one pair at a time."""

from functools import cache

import torch


class Plain:
    """Shares only its parameters with the network. A state is the pair (h, c)."""

    def __init__(self, parser, vectors):
        self.parser, self.network, self.vectors = parser, parser.network, vectors
        self.length = len(vectors)
        self.is_lstm = parser.cell == "treelstm"
        self.inside, self.outside = cache(self.inside), cache(self.outside)

    def unit(self, x):
        return x / x.norm().clamp(min=1e-8) if self.parser.normalise else x

    def leaf(self, position):
        network = self.network
        x = network.leaf.weight @ (network.word_in.weight @ self.vectors[position])
        x = x + network.inside.first.bias[: len(x)]
        if not self.is_lstm:
            return x.tanh(), torch.zeros_like(x)
        u, i, o = x.chunk(3)
        c = i.sigmoid() * u.tanh()
        return o.sigmoid() * c.tanh(), c

    def compose(self, cell, first, second, kappa):
        matrix = torch.cat([cell.first.weight, cell.second.weight], 1)
        x = matrix @ torch.cat([first[0], second[0]]) + cell.first.bias
        if not self.is_lstm:
            return (cell.output.weight @ x.relu() + cell.output.bias).relu(), torch.zeros_like(x)
        u, i, o, f_first, f_second = x.chunk(5)
        c = (f_first + kappa).sigmoid() * first[1] + (f_second + kappa).sigmoid() * second[1]
        c = c + i.sigmoid() * u.tanh()
        return o.sigmoid() * c.tanh(), c

    def scores(self, cell, pairs):
        matrix = cell.bilinear.weight.T
        return torch.stack([a[0] @ matrix @ b[0] + s + r for (a, s), (b, r) in pairs])

    def average(self, cell, pairs, kappa):
        t = self.scores(cell, pairs)
        p = t.softmax(0)
        composed = [self.compose(cell, a, b, kappa) for (a, _), (b, _) in pairs]
        return [self.unit(p @ torch.stack(part)) for part in zip(*composed, strict=True)], p @ t

    def children(self, start, end):
        return [(self.inside(start, k), self.inside(k, end)) for k in range(start + 1, end)]

    def inside(self, start, end):
        if end - start == 1:
            return [self.unit(part) for part in self.leaf(start)], 0
        return self.average(self.network.inside, self.children(start, end), kappa=1)

    def outside(self, start, end):
        if end - start == self.length:
            return [self.unit(part) for part in self.network.root.split(self.parser.hidden)], 0
        pairs = [(self.inside(k, start), self.outside(k, end)) for k in range(start)]
        pairs += [
            (self.inside(end, k), self.outside(start, k)) for k in range(end + 1, self.length + 1)
        ]
        is_shared = self.parser.cell == "mlp-shared"
        cell = self.network.inside if is_shared else self.network.own_outside
        return self.average(cell, pairs, kappa=0)

    def token_loss(self, position, negatives):
        (outside, *_), _ = self.outside(position, position + 1)
        true, *others = [
            outside @ self.network.word_out.weight @ vector
            for vector in (self.vectors[position], *negatives)
        ]
        if self.parser.loss == "softmax":
            return torch.stack([true, *others]).logsumexp(0) - true
        hinges = [(self.parser.margin - true + other).clamp(min=0) for other in others]
        return sum(hinges) / (len(others) + 1)

    def split_scores(self, start, end):
        return self.scores(self.network.inside, self.children(start, end))
