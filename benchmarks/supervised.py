"""The supervised parsers on the WSJ sample, with gold tags."""

from benchmarks.measure import Figure
from treebench.config import compose
from treebench.eval.scores import score
from treebench.experiment import supervision
from treebench.experiment.prediction import HeldOut

MODELS = "treebank_pcfg", "left_corner", "lr", "shift_reduce", "dop", "collins"
DATA = "dataset=wsj_sample", "setting=len40_punct", "protocol=corrected", "model.tags=gold"


def measure() -> list[Figure]:
    return [figure_of(model) for model in MODELS]


def figure_of(model: str, *overrides: str) -> Figure:
    config = compose([f"model={model}", *DATA, *overrides])
    corpus, parser = config.corpus(), config.build_parser()
    training = supervision.train(config, parser, corpus)
    parser.parse(corpus.dev[:1])  # Compiling is not parsing.
    tested = supervision.test(config, parser, corpus)
    held_out = HeldOut.of(config, corpus)
    f1 = score(held_out.gold, held_out.as_written(tested.trees), config.protocol)["all"]["micro"]
    note = f"micro F1 {f1:.1f}, after {training.cpu_s:.0f} s of training"
    return Figure(
        f"{config.title} parsing", "sentences", len(tested.trees) / tested.cpu_s, note=note
    )
