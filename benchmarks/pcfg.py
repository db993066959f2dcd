"""Neural and Compound PCFG."""

from collections.abc import Sequence
from math import comb
from statistics import fmean
from typing import Literal

from torch import nn

from benchmarks.measure import Figure, cpu_seconds, load, precisions, table, training_rate
from treebench.data.trees.tree import Sentence
from treebench.parsers.pcfg.dense import DenseNetwork
from treebench.parsers.pcfg.parser import NeuralPCFG


def measure() -> list[Figure]:
    figures = []
    for model in "npcfg", "cpcfg":
        for precision in precisions():
            parser, corpus = load(
                f"model={model}", "model.curriculum=null", f"trainer.precision={precision}"
            )
            parser.initialise(corpus.train)
            figures.append(
                Figure(
                    f"{model} training, {precision}",
                    "sentences",
                    training_rate(parser, corpus.train, samples=40),
                    flops=training_flops(parser, parser.usable(corpus.train, "training")),
                    note="over all lengths of ktb_len40_nopunct",
                )
            )
        figures += [parsing(parser, corpus.test, model, decoder) for decoder in ("viterbi", "mbr")]
    return figures


def parsing(
    parser: NeuralPCFG, test: Sequence[Sentence], model: str, decoder: Literal["viterbi", "mbr"]
) -> Figure:
    parser.decoder = decoder
    sample = test[::10]
    parser.parse(sample[:5])  # This compiles the Viterbi loop.
    rate = len(sample) / cpu_seconds(lambda: parser.parse(sample))
    return Figure(
        f"{model} parsing, {decoder}", "sentences", rate, note="every tenth test sentence"
    )


def training_flops(parser: NeuralPCFG, train: Sequence[Sentence]) -> float:
    """For an average sentence. Each multiply-add counts 2, and twice more in the backward pass."""

    def weights(*modules: nn.Module) -> int:
        return sum(p.numel() for module in modules for p in module.parameters() if p.dim() > 1)

    network = parser.network
    assert isinstance(network, DenseNetwork)
    n, t = len(network.nonterminals), len(network.preterminals)
    grammar = t * weights(network.word_layers, network.word_output)
    grammar += weights(network.root_layers, network.root_output)
    shared = n * weights(network.rule_output)
    per_word = n * t * (2 * n + t)
    if network.encoder:
        per_word += weights(network.encoder.lstm)
    else:
        grammar, shared = 0, shared + grammar
    chart = fmean(
        length * per_word + comb(length - 2, 2) * n**3 + comb(length - 1, 3) * n**2
        for length in map(len, train)
    )
    return 6 * (grammar + shared / parser.batch_size + chart)


if __name__ == "__main__":
    print(table(measure()))
