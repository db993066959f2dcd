"""Training URNNG, measuring its perplexity and parsing with it."""

import logging
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor

from treebench.data.trees.tree import Sentence, Span, Tree
from treebench.parsers.shared.charts.spans import Inside, best_trees, marginals
from treebench.parsers.shared.charts.tables import table_by_span
from treebench.parsers.shared.neural.batches import of_one_length
from treebench.parsers.shared.neural.device import computing, evaluating, how_many_fit
from treebench.parsers.shared.neural.model import History, Loss, Optimiser, Position
from treebench.parsers.shared.neural.parser import NeuralParser, language_model_figures
from treebench.parsers.urnng.network import Network
from treebench.parsers.urnng.plan import Merge, Plan
from treebench.support.errors import TreebenchError
from treebench.support.options import (
    Count,
    Natural,
    NonNegative,
    Positive,
    Share,
    added,
    check_options,
)

log = logging.getLogger(__name__)

# These are not options, so that the dev perplexities of any two runs can be compared.
DEV_SAMPLES, DEV_TEMPERATURE = 5, 1
TEST_TEMPERATURE = 2

EPOCHS_AT_FULL_RATE = 8
LOWEST_RATE = 0.03
COLLAPSED_SHARE = 0.9
WORDS_AT_ONCE = 5500
"""The most words in all sampled trees. It bounds memory, and fits a default batch of 40 words."""


class Samples(NamedTuple):
    """Log probabilities [sentence, tree] of trees that were drawn from q."""

    words: Tensor
    """The log probability of the words under p. That of the actions is under p too."""
    actions: Tensor
    log_q: Tensor


@dataclass(eq=False)
class URNNG(NeuralParser[Network]):
    """The fields are described in conf/model/urnng.yaml."""

    hidden: Count
    q_hidden: Count
    dropout: Share
    samples: Count
    merge_samples: bool
    batch_size: Count
    lr: Positive
    action_lr: Positive
    q_lr: Positive
    warmup_epochs: NonNegative
    q_epochs: Natural
    test_samples: Count
    full_perplexity: bool = added(False)

    model_title = "URNNG"
    decoding_options = frozenset({"test_samples", "full_perplexity"})
    runs_per_gpu = 5  # A step on 16 sentences of 40 words takes about 2 GB.
    epochs = 18
    shortest = 2
    small_options: ClassVar[dict[str, Any]] = {
        "hidden": 8,
        "q_hidden": 4,
        "samples": 2,
        "test_samples": 5,
    }

    def __post_init__(self) -> None:
        check_options(self, "model.")
        if self.q_epochs and self.samples < 2:
            raise TreebenchError(
                "model.samples must be at least 2 while q learns, since each sample's baseline is "
                "the mean of the others"
            )

    def build(self) -> Network:
        return Network(len(self.vocabulary), self.hidden, self.q_hidden, self.dropout)

    def optimisers(self) -> list[Optimiser]:
        network = self.network
        action = list(network.p.action.parameters())
        in_action = set(action)
        rest = [each for each in network.p.parameters() if each not in in_action]
        groups: list[dict[str, Any]] = [
            {"params": [network.embedding.weight, *rest], "lr": self.lr},
            {"params": action, "lr": self.action_lr},
        ]
        return [
            Optimiser(torch.optim.SGD(groups), max_norm=5),
            Optimiser(torch.optim.Adam(network.q.parameters(), self.q_lr, fused=True), max_norm=1),
        ]

    def batches(self, train: Sequence[Sentence], epoch: int, rng: random.Random) -> list[list[int]]:
        batches = of_one_length(train, self.batch_size)
        rng.shuffle(batches)
        return batches

    def losses(self, batch: Sequence[Sentence], position: Position) -> Iterator[Loss]:
        done = position.epoch + position.fraction
        weight = min(1, done / self.warmup_epochs) if self.warmup_epochs else 1
        q_learns = position.epoch < self.q_epochs
        size = self._piece_size(len(batch[0]))
        for start in range(0, len(batch), size):
            piece = batch[start : start + size]
            with torch.set_grad_enabled(q_learns):
                q = Inside.of(self._span_scores(piece), [len(each) for each in piece])
                entropy = q.entropy()
            words, actions, log_q = self._sample(piece, q, self.samples, with_end=True)
            rewards = words + weight * actions
            objective = rewards.mean(1)
            if q_learns:
                others = (rewards.sum(1, keepdim=True) - rewards) / (self.samples - 1)
                score_term = (rewards - others).detach() * log_q
                objective = objective + weight * entropy + score_term.mean(1)
            bound = (words + actions).mean(1) + entropy
            yield Loss(
                -objective.sum() / len(batch),
                {
                    "loss": (-bound.sum(), len(piece) * (len(piece[0]) + 1)),
                    "entropy": (entropy.sum(), len(piece)),
                },
            )

    def plan(
        self, batch: Sequence[Sentence], trees: Sequence[Sequence[Span]], *, with_end: bool
    ) -> Plan:
        merge: Merge = "everything"
        if self.network.training and self.dropout:
            merge = "samples" if self.merge_samples else "nothing"
        ids = [self.vocabulary.ids(sentence.words) for sentence in batch]
        return Plan.of(ids, trees, with_end=with_end, merge=merge)

    def rate_scale(self, history: History) -> float:
        losses = [record["dev"]["loss"] for record in history]
        for epoch in range(EPOCHS_AT_FULL_RATE, len(losses)):
            if losses[epoch] >= min(losses[:epoch]):
                return 0.5 ** (len(losses) - epoch)
        return 1

    def is_done(self, history: History) -> bool:
        scale = self.rate_scale(history)
        return scale < 1 and self.lr * scale < LOWEST_RATE

    def validate(self, dev: Sequence[Sentence]) -> dict[str, float]:
        figures = self._perplexity(dev, DEV_SAMPLES, DEV_TEMPERATURE) | self._tree_figures(dev)
        for side in ("right", "left"):
            if (share := figures[f"{side}_branching"]) >= COLLAPSED_SHARE:
                log.warning(
                    "URNNG has collapsed: %.0f%% of its dev parses are purely %s-branching, "
                    "so it will score like that baseline",
                    100 * share,
                    side,
                )
        return figures

    def perplexity(self, sentences: Sequence[Sentence]) -> float:
        return self.evaluate(
            sentences, lambda usable: self._perplexity(usable, self.test_samples, TEST_TEMPERATURE)
        )["perplexity"]

    def recorded_perplexity(self, sentences: Sequence[Sentence]) -> float:
        """The full estimate can take longer than an epoch, so a run takes it only if asked."""
        if self.full_perplexity:
            return self.perplexity(sentences)
        return self.evaluate(
            sentences, lambda usable: self._perplexity(usable, DEV_SAMPLES, DEV_TEMPERATURE)
        )["perplexity"]

    def sentence_log_probabilities(self, sentences: Sequence[Sentence]) -> list[float]:
        with computing(self.runtime), evaluating(self.network):
            return self._log_probabilities(sentences, self.test_samples, TEST_TEMPERATURE)

    def span_marginals(self, sentences: Sequence[Sentence]) -> list[dict[Span, float]]:
        """The marginals of the inference network q."""

        def of_batch(batch: Sequence[Sentence]) -> list[dict[Span, float]]:
            tables = marginals(self._span_scores(batch), list(map(len, batch)))
            return list(map(table_by_span, tables.tolist()))

        return self.map_batches(sentences, of_batch)

    def decode(self, batch: Sequence[Sentence]) -> list[Tree]:
        trees = best_trees(self._span_scores(batch), [len(sentence) for sentence in batch])
        return [sentence.tree(spans) for sentence, spans in zip(batch, trees, strict=True)]

    def _piece_size(self, length: int) -> int:
        """How many sentences to train on at once."""
        # A word of a sampled tree leaves behind a softmax, and the gates of a node and two entries.
        word_bytes = 4 * (len(self.vocabulary) + 80 * self.hidden)
        sentence_bytes = word_bytes * self.samples * (length + 1)
        if self.device.type != "cpu":  # There q keeps four vectors for every pair of positions.
            sentence_bytes += 4 * 4 * 2 * self.q_hidden * (length + 1) ** 2
        return how_many_fit(self.device, sentence_bytes, on_cpu=word_bytes * WORDS_AT_ONCE)

    def _sample(
        self, batch: Sequence[Sentence], q: Inside, count: int, *, with_end: bool
    ) -> Samples:
        trees = q.sample(count)
        plan, cells = self.plan(batch, trees, with_end=with_end).upload(q.cells(trees), self.device)
        words, actions = (part.view(len(batch), -1) for part in self.network.log_joint(plan))
        return Samples(words, actions, q.log_probability_of(cells))

    def _span_scores(self, batch: Sequence[Sentence]) -> Tensor:
        return self.network.span_scores(self.encode(batch).words)

    def _perplexity(
        self, sentences: Sequence[Sentence], samples: int, temperature: float
    ) -> dict[str, float]:
        total = sum(self._log_probabilities(sentences, samples, temperature))
        return language_model_figures(-total, sum(map(len, sentences)))

    def _log_probabilities(
        self, sentences: Sequence[Sentence], samples: int, temperature: float
    ) -> list[float]:
        """Estimate log p(sentence) by importance sampling from q, flattened by the temperature."""
        found: dict[int, float] = {}
        batches = of_one_length(sentences, lambda length: WORDS_AT_ONCE // (samples * length))
        for indices in self.runtime.track(batches, "sampling"):
            batch = [sentences[index] for index in indices]
            lengths = [len(sentence) for sentence in batch]
            q = Inside.of(self._span_scores(batch) / temperature, lengths)
            at_once = max(1, WORDS_AT_ONCE // sum(lengths))
            log_weights = []
            for done in range(0, samples, at_once):
                drawn = self._sample(batch, q, min(at_once, samples - done), with_end=False)
                log_weights.append(drawn.words + drawn.actions - drawn.log_q)
            estimates = torch.cat(log_weights, 1).logsumexp(1) - math.log(samples)
            found.update(zip(indices, estimates.tolist(), strict=True))
        return [found[index] for index in range(len(sentences))]

    def _tree_figures(self, sentences: Sequence[Sentence]) -> dict[str, float]:
        """Signs of collapse. The shares leave out sentences of two words, which have one tree."""
        entropy, right, left = 0.0, 0, 0
        with_choice = [sentence for sentence in sentences if len(sentence) > 2]
        for indices in of_one_length(with_choice, self.decode_size):
            batch = [with_choice[index] for index in indices]
            scores, lengths = self._span_scores(batch), [len(sentence) for sentence in batch]
            entropy += Inside.of(scores, lengths).entropy().sum().item()
            for spans in best_trees(scores, lengths):
                right += all(end == lengths[0] for _, end in spans)
                left += all(start == 0 for start, _ in spans)
        return {
            "entropy": entropy / len(sentences),
            "right_branching": right / max(1, len(with_choice)),
            "left_branching": left / max(1, len(with_choice)),
        }
