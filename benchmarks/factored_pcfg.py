"""The factored grammars, on random sentences over a vocabulary of the published size.

Their work depends on the lengths of sentences alone, so they need no treebank.
"""

import random
import resource
import sys
from collections.abc import Sequence
from typing import Any

from torch import nn

from benchmarks.measure import Figure, cpu_seconds, table
from treebench.config import compose
from treebench.data.trees.tree import Sentence
from treebench.parsers.pcfg.factored.networks import SimpleNetwork
from treebench.parsers.shared.neural.device import computing
from treebench.parsers.shared.neural.model import Position
from treebench.parsers.shared.neural.trainer import Trainer

WORDS = [f"w{number}" for number in range(9_999)]
LENGTH = 20

# A model, its options, and how many updates to time. The first also allocates Adam's moments.
TRAINING = [
    ("tnpcfg", "", 4),
    ("rankpcfg", "nonterminals=250 symbol_size=256 rank=500 batch_size=4", 4),
    ("snpcfg", "nonterminals=512", 3),
    ("scpcfg", "nonterminals=512 batch_size=4", 2),
    ("snpcfg", "", 2),
]


def measure() -> list[Figure]:
    figures = [training(model, options, updates) for model, options, updates in TRAINING]
    figures += [parsing("tnpcfg", ""), parsing("snpcfg", "nonterminals=512")]
    return [*figures, longest_step()]


def training(model: str, options: str, updates: int) -> Figure:
    parser = build(model, options)
    seconds = min(time_updates(parser, LENGTH, updates))
    return Figure(
        f"{model} training, {parser.nonterminals:,} nonterminals",
        "sentences",
        parser.batch_size / seconds,
        flops=training_flops(parser, LENGTH),
        note=f"batches of {parser.batch_size} sentences of {LENGTH} words",
    )


def parsing(model: str, options: str) -> Figure:
    parser, sentences = build(model, options), random_sentences(200, LENGTH)
    return Figure(
        f"{model} parsing, {parser.nonterminals:,} nonterminals",
        "sentences",
        len(sentences) / cpu_seconds(lambda: parser.parse(sentences)),
        note=f"{len(sentences)} sentences of {LENGTH} words, with building the grammar",
    )


def longest_step() -> Figure:
    """The largest step of all, so the process's peak memory is its own."""
    parser = build("snpcfg", "")
    with computing(parser.runtime):
        trainer = Trainer(parser)
        trainer.step(random_sentences(1, 2), Position(0, 0))  # Adam's moments count too.
        batch = random_sentences(parser.batch_size, 40)
        seconds = cpu_seconds(lambda: trainer.step(batch, Position(0, 0)))
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return Figure(
        "snpcfg training, 4,096 nonterminals, 40 words",
        "sentences",
        len(batch) / seconds,
        flops=training_flops(parser, 40),
        note=f"one batch of {len(batch)}; the process peaks at {peak / 1e9:.1f} GB",
    )


def build(model: str, options: str) -> Any:
    overrides = [f"model.{option}" for option in options.split()]
    parser: Any = compose([f"model={model}", "device=cpu", "threads=1", *overrides]).build_parser()
    parser.initialise([_sentence(WORDS)])
    return parser


def time_updates(parser: Any, length: int, count: int) -> list[float]:
    batch = random_sentences(parser.batch_size, length)
    with computing(parser.runtime):
        trainer = Trainer(parser)
        return [cpu_seconds(lambda: trainer.step(batch, Position(0, 0))) for _ in range(count)]


def random_sentences(count: int, length: int) -> list[Sentence]:
    rng = random.Random(length)
    return [_sentence(rng.choices(WORDS, k=length)) for _ in range(count)]


def _sentence(words: Sequence[str]) -> Sentence:
    return Sentence(tuple(words), tuple(words), (False,) * len(words))


def training_flops(parser: Any, length: int) -> float:
    """For one sentence. Each multiply-add counts 2, and twice more in the backward pass."""

    def weights(*modules: nn.Module) -> int:
        return sum(p.numel() for module in modules for p in module.parameters() if p.dim() > 1)

    network = parser.network
    n, t, k = parser.nonterminals, parser.preterminal_count, parser.components
    size = parser.symbol_size
    first_layer, *blocks = network.word_layers
    # Once for each batch, and once for each grammar.
    shared = (3 * n + 2 * t) * size**2 + t * weights(first_layer)
    grammar = t * weights(*blocks, network.word_output) + 2 * (n + t) * size * k
    by_span = 2 * k**2
    if not isinstance(network, SimpleNetwork):
        by_span = min(by_span, 3 * n * k)
        grammar += n * size * k + (2 * n * k**2 if by_span == 2 * k**2 else 0)
    sentence = 2 * length * t * k + (length * (length - 1) // 2 - 1) * by_span
    if network.encoder:
        sentence += grammar + length * weights(network.encoder.lstm)
    else:
        shared += grammar
    return float(6 * (sentence + shared / parser.batch_size))


if __name__ == "__main__":
    print(table(measure()))
