"""DIORA at its default size on `ktb_len40_nopunct`, with random vectors of 300 dimensions."""

from collections.abc import Sequence
from statistics import fmean

from benchmarks.measure import Figure, cpu_seconds, load, precisions, table, training_rate
from treebench.data.trees.tree import Sentence
from treebench.parsers.diora import DIORA

MODEL = "model=diora", "model.embeddings=random"


def inside_flops(parser: DIORA, length: int) -> float:
    """A square matrix for each split and three for each span, but the root; and the leaves."""
    splits, spans = (length**3 - length) / 6 - (length - 1), length * (length + 1) / 2 - 1
    size = parser.hidden
    return 2 * size * ((splits + 3 * spans + length) * size + length * parser.vectors.dimension)


def training_flops(parser: DIORA, train: Sequence[Sentence]) -> float:
    """The outside pass adds a matrix for each pair and parent. Going back takes twice as much."""
    lengths = [len(sentence) for sentence in train]
    outside = [2 * parser.hidden**2 * ((n**3 - n) / 3 + n * (n - 1) / 2) for n in lengths]
    return 3 * (fmean(inside_flops(parser, length) for length in lengths) + fmean(outside))


def measure() -> list[Figure]:
    figures = []
    for precision in precisions():
        parser, corpus = load(*MODEL, f"trainer.precision={precision}")
        parser.initialise(corpus.train)
        flops = training_flops(parser, parser.usable(corpus.train, "training"))
        rate = training_rate(parser, corpus.train, samples=16)
        figures.append(Figure(f"DIORA training, {precision}", "sentences", rate, flops=flops))
    test = [sentence for sentence in corpus.test if len(sentence) <= 40]
    flops = fmean(inside_flops(parser, len(sentence)) for sentence in test)
    rate = len(test) / cpu_seconds(lambda: parser.parse(test))
    return [*figures, Figure("DIORA parsing, up to 40 words", "sentences", rate, flops=flops)]


if __name__ == "__main__":
    print(table(measure()))
