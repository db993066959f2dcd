"""The one parser class of all neural grammars."""

import logging
import math
import random
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from treebench.data.trees.tree import Sentence, Span, Tree
from treebench.parsers.base import TEACHERS
from treebench.parsers.pcfg.decoding import Node, mbr_nodes, mbr_spans
from treebench.parsers.pcfg.induced import NeuralGrammar, labelled_tree
from treebench.parsers.pcfg.network import Encoder, Grammar, GrammarNetwork
from treebench.parsers.shared.charts.tables import table_by_span
from treebench.parsers.shared.grammar import InducedGrammar
from treebench.parsers.shared.neural.batches import of_one_length
from treebench.parsers.shared.neural.device import computing, evaluating, how_many_fit
from treebench.parsers.shared.neural.model import Loss, Optimiser, Position
from treebench.parsers.shared.neural.parser import NeuralParser, language_model_figures
from treebench.support.options import Count, NonNegative, Positive, added, check_options

log = logging.getLogger(__name__)

# A batch that is too large is cut into pieces. Each builds the grammar again, so on a CPU they are
# few and large.
_PIECE_BYTES = 3_000_000_000

Item = TypeVar("Item")
Length = Annotated[int, Field(ge=2)]


@dataclass(eq=False)
class GrammarParser(NeuralParser[GrammarNetwork]):
    """A subclass builds the network. The options are described in each model's YAML file."""

    nonterminals: Count
    preterminals: Count | None
    symbol_size: Count
    lr: Positive
    max_norm: Positive
    batch_size: Count
    curriculum: Length | None
    decoder: Literal["viterbi", "mbr"]
    labels: bool
    _: KW_ONLY
    focus: NonNegative = added(6.0)
    lean: Annotated[float, Field(ge=-10, le=10)] = added(0.0)

    # The root must rewrite to two symbols, so a lone word has probability 0.
    shortest = 2
    takes_teachers = True
    decoding_options = frozenset({"decoder", "labels"})
    small_options: ClassVar[dict[str, Any]] = {
        "nonterminals": 3,
        "preterminals": 5,
        "symbol_size": 8,
        "batch_size": 16,
    }

    def __post_init__(self) -> None:
        check_options(self, "model.")

    @property
    def preterminal_count(self) -> int:
        return self.preterminals or 2 * self.nonterminals

    @property
    def sizes(self) -> tuple[int, int, int, int]:
        """The numbers of words, nonterminals and preterminals, and a symbol vector's size."""
        return len(self.vocabulary), self.nonterminals, self.preterminal_count, self.symbol_size

    def build_encoder(self) -> Encoder | None:
        return None

    @abstractmethod
    def chart_numbers(self, length: int) -> int:
        """About how many numbers a training step holds for the chart of one sentence."""

    @abstractmethod
    def rule_count(self) -> int:
        """How many numbers the binary rules of one grammar take."""

    def sentence_bytes(self, length: int) -> int:
        """About how much memory each sentence of a batch adds to a training step."""
        numbers = self.chart_numbers(length)
        if self.network.encoder:
            # The rules have copies and gradients. Each preterminal has logits and a softmax over
            # the words, and the activations of its layers.
            for_words = 2 * len(self.vocabulary) + 10 * self.symbol_size
            numbers += 5 * self.rule_count() + self.preterminal_count * for_words
        return 4 * numbers

    def initialise(self, train: Sequence[Sentence]) -> None:
        super().initialise(train)
        self.network.lean = self.lean

    def load(self, folder: Path) -> None:
        super().load(folder)
        self.network.lean = self.lean

    # Training

    def optimisers(self) -> list[Optimiser]:
        adam = torch.optim.Adam(self.network.parameters(), self.lr, (0.75, 0.999), fused=True)
        return [Optimiser(adam, self.max_norm)]

    def length_limits(self, epoch: int) -> dict[str, int]:
        """The most words that a training sentence may have, by the option that says so."""
        return {} if self.curriculum is None else {"curriculum": self.curriculum + epoch}

    def batches(self, train: Sequence[Sentence], epoch: int, rng: random.Random) -> list[list[int]]:
        batches = of_one_length(train, self.batch_size, rng)
        if limits := self.length_limits(epoch):
            option, longest = min(limits.items(), key=lambda limit: limit[1])
            batches = [batch for batch in batches if len(train[batch[0]]) <= longest]
            if left_out := len(train) - sum(map(len, batches)):
                message = "epoch %d leaves out %d sentences of more than %d words (model.%s)"
                log.info(message, epoch + 1, left_out, longest, option)
        return batches

    def losses(self, batch: Sequence[Sentence], position: Position) -> Iterator[Loss]:
        # The noise is drawn for the whole batch, so that cutting it up changes only rounding.
        words, noise = self.encode(batch).words, self._noise(len(batch))
        size = how_many_fit(self.device, self.sentence_bytes(len(batch[0])), on_cpu=_PIECE_BYTES)
        for start in range(0, len(batch), size):
            piece = slice(start, start + size)
            yield self._piece_loss(batch[piece], words[piece], noise[piece], position, len(batch))

    def sentence_losses(
        self, grammar: Grammar, sentences: Sequence[Sentence], position: Position
    ) -> Tensor:
        """Each training sentence's loss [sentence]. Override this to add a term of your own.

        With teachers it is the loss of parse-focusing (Park and Kim, Findings of ACL 2024), in
        which a tree's probability is weighted by the teachers' votes for its spans.
        """
        if TEACHERS not in sentences[0].data:
            return grammar.losses()
        teachers = [sentence.data[TEACHERS] for sentence in sentences]
        votes = [[span for tree in trees for span in tree] for trees in teachers]
        return grammar.losses(self.span_table(sentences, votes) * (self.focus / len(teachers[0])))

    def span_table(self, sentences: Sequence[Sentence], spans: Iterable[Iterable[Span]]) -> Tensor:
        """[sentence, start, end] on the device: how often each sentence's list has each span."""
        size = len(sentences[0]) + 1
        table = np.zeros((len(sentences), size, size), np.float32)
        for counts, listed in zip(table, spans, strict=True):
            for span in listed:
                counts[span] += 1
        return torch.from_numpy(table).to(self.device)

    def _piece_loss(
        self,
        piece: Sequence[Sentence],
        words: Tensor,
        noise: Tensor,
        position: Position,
        batch_size: int,
    ) -> Loss:
        grammar: Grammar = self.network(words, noise)
        loss = self.sentence_losses(grammar, piece, position).sum()
        sentences, length = words.shape
        figures: dict[str, tuple[Tensor, float]] = {"loss": (loss, sentences * (length + 1))}
        if self.network.encoder:
            figures["kl"] = (grammar.divergence.sum(), sentences)
        return Loss(loss / batch_size, figures)

    def _noise(self, sentences: int) -> Tensor:
        network = self.network
        return network.word_output.weight.new_empty(sentences, network.latent).normal_()

    def validate(self, dev: Sequence[Sentence]) -> dict[str, float]:
        losses = []
        with self.network.frozen():
            for indices in of_one_length(dev, self.decode_size):
                batch = [dev[index] for index in indices]
                losses.append(self._grammar(batch, self._noise(len(batch))).losses().sum())
        # Each sentence counts an end mark. The grammar emits none, but language models count one.
        tokens = sum(len(sentence) + 1 for sentence in dev)
        return language_model_figures(sum(torch.stack(losses).tolist()), tokens)

    # Parsing

    def map_batches(
        self,
        sentences: Sequence[Sentence],
        work: Callable[[Sequence[Sentence]], Sequence[Item]],
        description: str = "parsing",
    ) -> list[Item]:
        with self.network.frozen():
            return super().map_batches(sentences, work, description)

    def decode(self, batch: Sequence[Sentence]) -> list[Tree]:
        if self.labels:
            labelled = zip(batch, self._induced_trees(batch), strict=True)
            return [sentence.labelled_tree(tree.brackets) for sentence, tree in labelled]
        decoded = self.best_spans(self._grammar(batch))
        return [sentence.tree(spans) for sentence, spans in zip(batch, decoded, strict=True)]

    def best_spans(self, grammar: Grammar) -> list[list[Span]]:
        return mbr_spans(grammar.rules.marginals(grammar.words))

    def best_nodes(self, grammar: Grammar) -> list[list[Node]]:
        """The trees of `best_spans`, with a symbol for each span and each word."""
        return mbr_nodes(grammar.rules, grammar.words)

    def _grammar(self, batch: Sequence[Sentence], noise: Tensor | None = None) -> Grammar:
        grammar: Grammar = self.network(self.encode(batch).words, noise)
        return grammar

    # What was learnt

    def sentence_log_probabilities(self, sentences: Sequence[Sentence]) -> list[float]:
        """log p(sentence), or for a compound PCFG an estimate of its variational lower bound."""
        # One draw serves all sentences, so that no value depends on its neighbours. Its negative
        # is a second sample, which cancels most of the first one's error.
        generator = torch.Generator().manual_seed(self.runtime.seed)
        draw = torch.randn(self.network.latent, generator=generator)
        draws = [draw, -draw] if self.network.encoder else [draw]

        def of_batch(batch: Sequence[Sentence]) -> list[float]:
            if len(batch[0]) < self.shortest:
                return [-math.inf] * len(batch)
            losses = torch.stack(
                [self._grammar(batch, noise.to(self.device)).losses() for noise in draws]
            )
            return (-losses.mean(0)).tolist()

        return self.map_batches(sentences, of_batch, "scoring")

    def span_marginals(self, sentences: Sequence[Sentence]) -> list[dict[Span, float]]:
        def of_batch(batch: Sequence[Sentence]) -> list[dict[Span, float]]:
            if len(batch[0]) < self.shortest:
                return [{} for _ in batch]
            rules, words, _ = self._grammar(batch)
            # Rounding can take a certain span a little past 1.
            return list(map(table_by_span, rules.marginals(words).spans.clamp(max=1).tolist()))

        return self.map_batches(sentences, of_batch, "scoring")

    def induced_trees(self, sentences: Sequence[Sentence]) -> list[Tree]:
        """The parses, with nonterminals as labels and preterminals as tags."""
        return self.map_batches(sentences, self._induced_trees)

    def induced_grammar(self) -> InducedGrammar:
        with computing(self.runtime), evaluating(self.network):
            return NeuralGrammar.of(self.network.whole_grammar(), self.vocabulary.words)

    def _induced_trees(self, batch: Sequence[Sentence]) -> list[Tree]:
        grammar = self._grammar(batch)
        if len(batch[0]) < self.shortest:
            # A lone word has no derivation, so it gets the preterminal most likely to emit it.
            decoded = [[(0, 1, symbol)] for symbol in grammar.words[:, 0].argmax(1).tolist()]
        else:
            decoded = self.best_nodes(grammar)
        return [labelled_tree(*each) for each in zip(batch, decoded, strict=True)]


@dataclass(eq=False)
class Compound(GrammarParser):
    """A compound grammar has a latent vector z for each sentence, and a network that infers it."""

    latent_size: Count
    embedding_size: Count
    encoder_size: Count

    small_options: ClassVar[dict[str, Any]] = GrammarParser.small_options | {
        "latent_size": 2,
        "embedding_size": 6,
        "encoder_size": 7,
    }

    def build_encoder(self) -> Encoder:
        return Encoder(
            len(self.vocabulary), self.embedding_size, self.encoder_size, self.latent_size
        )
