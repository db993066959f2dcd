"""One Gibbs chain on `ktb_len40_nopunct`: whole iterations, and sentences of 20 words alone."""

import numpy as np

from benchmarks.measure import Figure, cpu_seconds, load
from treebench.parsers.depth_pcfg.chart import FlatText, Tables, sample


def measure() -> list[Figure]:
    parser, corpus = load("model=depth_pcfg", "model.chains=1", "model.iterations=4")
    training = parser.train(corpus.train, [])
    tables = Tables.of(parser.grammars[0][-1], parser.depth)
    text = FlatText.of([parser.numbered(each) for each in corpus.train if len(each) == 20])
    seeds = np.arange(len(text.bounds) - 1, dtype=np.uint64)[None]
    sampling = min(cpu_seconds(lambda: sample(tables, text, seeds)) for _ in range(5))
    note = f"{training.cpu_s / training.epochs:.2f} s for an iteration of one chain"
    return [
        Figure("Depth PCFG training", "sentences", training.sentences / training.cpu_s, note=note),
        Figure("Depth PCFG, a chart and a tree at 20 words", "sentences", seeds.size / sampling),
    ]
