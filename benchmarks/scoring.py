"""The commands that score files, each from a cold start, beside merely reading with NLTK."""

import random
import tempfile
from pathlib import Path

from benchmarks.measure import Figure, command_cost, load
from treebench.data.trees.tree import Sentence, Tree
from treebench.support.files import write_lines

_LARGE = 100_000

_NLTK = """
import sys, nltk
for name in sys.argv[1:]:
    for line in open(name, encoding="utf-8"):
        nltk.Tree.fromstring(line)
"""


def _random_tree(rng: random.Random, gold: Tree) -> Tree:
    spans, waiting = [], [(0, len(gold))]
    while waiting:
        start, end = waiting.pop()
        if end - start > 1:
            split = rng.randrange(start + 1, end)
            spans.append((start, end))
            waiting += [(start, split), (split, end)]
    return Sentence.of(gold).tree(spans)


def _figure(work: str, sentences: int, *arguments: str | Path) -> Figure:
    seconds, megabytes = command_cost(*arguments)
    note = f"{sentences:,} sentences in {seconds:.2f} s and {megabytes:.0f} MB"
    return Figure(work, "sentences", sentences / seconds, note=note)


def measure() -> list[Figure]:
    gold = load("model=lbranch", "data=ktb_len40_punct")[1].gold()
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        test, *systems = (folder / str(number) for number in range(6))
        write_lines(test, gold)
        for path in systems:
            write_lines(path, (_random_tree(rng, tree) for tree in gold))
        large = [folder / "gold", folder / "predicted"]
        for path, source in zip(large, (test, systems[0]), strict=True):
            lines = source.read_text("utf-8").splitlines()
            write_lines(path, (lines[number % len(lines)] for number in range(_LARGE)))

        size, both, command = len(gold), (test, systems[0]), ("-m", "treebench")
        return [
            _figure("NLTK, only reading the two files", size, "-c", _NLTK, *both),
            _figure("`score`", size, *command, "score", *both),
            _figure("`score`, a large file", _LARGE, *command, "score", *large),
            _figure("`evalb`", size, *command, "evalb", *both),
            _figure("`compare`", size, *command, "compare", *both, systems[1]),
            _figure("`ensemble` of five", size, *command, "ensemble", *systems),
        ]
