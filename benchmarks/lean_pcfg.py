"""One leaning grammar on ICON under `kim2019`, and the default twelve in parsing."""

import numpy as np

from benchmarks.measure import Figure, cpu_seconds
from treebench.config import compose

ICON = "model=lean_pcfg", "dataset=icon", "setting=len40_nopunct", "protocol=kim2019", "threads=1"


def flops(lengths: np.ndarray, size: int, tags: int) -> float:
    """For a mean sentence in training. The way down costs twice the way up."""
    phrases, splits = lengths * (lengths - 1) / 2 - 1, (lengths**3 - lengths) / 6
    return float(3 * 2 * size * (2 * size * phrases + 2 * tags * lengths + splits).mean())


def measure() -> list[Figure]:
    corpus, figures = compose(ICON).corpus(), []
    lengths = np.array([len(each) for each in corpus.train])
    for size, tags in (24, 48), (48, 96):
        sizes = f"model.nonterminals={size}", f"model.preterminals={tags}"
        training = (
            compose([*ICON, *sizes, "model.grammars=1"]).build_parser().train(corpus.train, [])
        )
        work = f"Leaning PCFG training, one grammar of {size} nonterminals"
        rate = training.sentences / training.cpu_s
        figures.append(Figure(work, "sentences", rate, flops=flops(lengths, size, tags)))
    parser = compose([*ICON, "model.epochs=1"]).build_parser()
    parser.train(corpus.train, [])
    parsing = min(cpu_seconds(lambda: parser.parse(corpus.dev)) for _ in range(3))
    return [*figures, Figure("Leaning PCFG parsing", "sentences", len(corpus.dev) / parsing)]
