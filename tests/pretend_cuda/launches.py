"""What one training step of each neural model asks of a GPU, counted on the pretend one.

`python -m tests.pretend_cuda.launches` prints the table of docs/gpu.md. With arguments such as
`"urnng model.samples=4"`, it shows the lines that ask.
"""

import random
import sys
from collections import Counter

from tests.parsers.contract.models import CLASSES
from tests.pretend_cuda.counts import Counts
from tests.pretend_cuda.device import pretend_cuda
from treebench.config import compose
from treebench.data.trees.tree import Sentence
from treebench.parsers.shared.neural.device import computing, release_memory
from treebench.parsers.shared.neural.model import Position
from treebench.parsers.shared.neural.parser import NeuralParser
from treebench.parsers.shared.neural.trainer import Trainer

WORDS = [f"w{number}" for number in range(9997)]

# The pretend GPU's tensors are in the machine's own memory, and these two would fill most of it.
SMALLER = {"snpcfg": ["model.nonterminals=512"], "scpcfg": ["model.nonterminals=512"]}


def _sentence(words: list[str]) -> Sentence:
    return Sentence(tuple(words), tuple(words), (False,) * len(words))


def count_steps(model: str, *overrides: str, lengths: tuple[int, ...] = (20, 40)) -> list[Counts]:
    """For a full batch of each length, at the default size, with 10,000 words and 80 GB."""
    config = compose([f"model={model}", "device=cuda", "threads=1", *overrides])
    rng, counts = random.Random(0), []
    with pretend_cuda() as device, computing(config.runtime()):
        device.skips_products = True
        parser = config.build_parser()
        parser.initialise([_sentence(WORDS)])
        trainer = Trainer(parser)
        # The first step also sets up the optimisers.
        trainer.step([_sentence(WORDS[:3])] * 2, Position(0, 0.5))
        for length in lengths:
            batch = [_sentence(rng.choices(WORDS, k=length)) for _ in range(parser.batch_size)]
            device.reset()
            trainer.step(batch, Position(0, 0.5))
            counts.append(device.counts)
            release_memory(parser.device)
    return counts


def print_table() -> None:
    print("| model | launches at 20 words | at 40 words | waits | uploads |")
    print("|---|--:|--:|--:|--:|")
    for model, kind in CLASSES.items():
        if issubclass(kind, NeuralParser):
            case = [model, *SMALLER.get(model, [])]
            steps = count_steps(*case)
            launches = " | ".join(f"{step.launches.total():,}" for step in steps)
            waits = max(step.waits.total() for step in steps)
            uploads = max(step.uploads.total() for step in steps)
            print(f"| `{' '.join(case)}` | {launches} | {waits} | {uploads} |", flush=True)


def print_sources(case: str) -> None:
    [counts] = count_steps(*case.split(), lengths=(20,))
    files: Counter[str] = Counter()
    for line, number in counts.launches.items():
        files[line.partition(":")[0]] += number
    print(case, counts, dict(files.most_common()), dict(counts.launches.most_common(12)), sep="\n")


if __name__ == "__main__":
    for case in sys.argv[1:]:
        print_sources(case)
    if not sys.argv[1:]:
        print_table()
