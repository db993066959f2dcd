"""URNNG's two networks: the generative model p(words, tree) and the parser q(tree | words)."""

import math
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from treebench.data.vocabulary import Vocabulary
from treebench.parsers.shared.charts.spans import table_of
from treebench.parsers.shared.neural.kernels.dropout import Dropout
from treebench.parsers.shared.neural.kernels.products import linear
from treebench.parsers.shared.neural.kernels.softmax import target_log_probabilities
from treebench.parsers.urnng.plan import Plan
from treebench.parsers.urnng.recurrence import recur

POSITIONS = 250
STACK_LAYERS = 2
# Keeps the probability of an action between 1e-7 and 1 − 1e-7.
MAX_ACTION_LOGIT = math.log(1e7 - 1)


class Network(nn.Module):
    def __init__(self, words: int, hidden: int, q_hidden: int, dropout: float) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, hidden)
        self.p = Generator(words, hidden, dropout)
        self.q = SpanScorer(hidden, q_hidden, dropout)
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -0.1, 0.1)

    def span_scores(self, words: Tensor) -> Tensor:
        """From [sentence, position], without padding, to a table [sentence, start, end]."""
        words = functional.pad(words, (1, 0), value=Vocabulary.START_ID)
        words = functional.pad(words, (0, 1), value=Vocabulary.END_ID)
        # q costs little, and its features are differences, which low precision would spoil.
        with torch.autocast(words.device.type, enabled=False):
            scores: Tensor = self.q(self.embedding(words))
        return scores

    def log_joint(self, plan: Plan) -> tuple[Tensor, Tensor]:
        """The log probability [tree] of the words, and that of the actions."""
        tops = self.p.stack_tops(self.embedding(plan.leaves), plan)
        return self.p.words(tops, self.embedding.weight, plan), self.p.actions(tops, plan)


class SpanScorer(nn.Module):
    def __init__(self, embedding: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.positions = nn.Embedding(POSITIONS, embedding)
        self.lstm = nn.LSTM(embedding, hidden, bidirectional=True, batch_first=True)
        self.features = nn.Linear(2 * hidden, 2 * hidden)
        self.norm = nn.LayerNorm(2 * hidden)
        self.score = nn.Linear(2 * hidden, 1)
        self.dropout = Dropout(dropout)

    def forward(self, vectors: Tensor) -> Tensor:
        """From vectors [sentence, position, embedding], end marks included, to span scores."""
        places = torch.arange(vectors.shape[1], device=vectors.device).clamp(max=POSITIONS - 1)
        positions = self.positions(places).expand_as(vectors)
        states, _ = self.lstm(self.dropout(vectors) + self.dropout(positions))
        forward, backward = states.chunk(2, -1)
        # A span's features are a difference between its two ends, so project each end only once.
        ends = torch.cat([forward[:, 1:], -backward[:, :-1]], -1) @ self.features.weight.T
        biased = ends + self.features.bias
        if self.training and not ends.is_cpu:
            # All of the table is scored, though half is not needed: a GPU gains more from fewer
            # launches.
            return self._score(biased[:, None] - ends[:, :, None])
        widths = range(1, ends.shape[1])
        return table_of([self._score(biased[:, width:] - ends[:, :-width]) for width in widths])

    def _score(self, differences: Tensor) -> Tensor:
        scores: Tensor = self.score(self.dropout(self.norm(differences.relu_())))
        return scores.squeeze(-1)


class Generator(nn.Module):
    def __init__(self, words: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.compose = nn.Linear(2 * hidden, 5 * hidden)
        self.inputs = nn.ModuleList(nn.Linear(hidden, 4 * hidden) for _ in range(STACK_LAYERS))
        self.recurrent = nn.Parameter(torch.empty(STACK_LAYERS, 4 * hidden, hidden))
        self.word_bias = nn.Parameter(torch.empty(words))
        self.action = nn.Linear(hidden, 1)
        self.dropout = Dropout(dropout)

    def stack_tops(self, leaves: Tensor, plan: Plan) -> Tensor:
        """From the leaves' embeddings, the upper layer's output [entry, hidden]."""
        bias = self.compose.bias.expand(len(plan.nodes.sources), -1)
        nodes = recur(self.dropout(leaves), bias, self.compose.weight, plan.nodes)
        zero = torch.zeros_like(nodes[:1])
        lower, upper = (cast(nn.Linear, layer) for layer in self.inputs)
        # A merged node stands in many stacks, and is projected only once.
        gates = linear(nodes, lower.weight, lower.bias).index_select(0, plan.entry_nodes)
        states = recur(zero, gates, self.recurrent[0], plan.entries)[1:]
        gates = linear(self.dropout(states), upper.weight, upper.bias)
        return recur(zero, gates, self.recurrent[1], plan.entries)[1:]

    def words(self, tops: Tensor, embeddings: Tensor, plan: Plan) -> Tensor:
        contexts = self.dropout(tops.index_select(0, plan.word_contexts))
        predicted = target_log_probabilities(contexts, embeddings, self.word_bias, plan.words)
        return functional.embedding(plan.word_rows, predicted[:, None]).sum((1, 2))

    def actions(self, tops: Tensor, plan: Plan) -> Tensor:
        with torch.autocast(tops.device.type, enabled=False):
            logits = self.action(self.dropout(tops)).clamp(-MAX_ACTION_LOGIT, MAX_ACTION_LOGIT)
        logits = functional.embedding(plan.action_contexts, logits).squeeze(-1)
        return (functional.logsigmoid(plan.action_signs * logits) * plan.action_signs.abs()).sum(1)
