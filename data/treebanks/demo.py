"""The synthetic demo corpus, sampled from a toy grammar of English."""

import random
from collections.abc import Iterator
from itertools import accumulate

from treebench.data.treebanks.cleaning import Cleaner
from treebench.data.treebanks.folders import Files
from treebench.data.treebanks.layout import Layout, Reader, Splits
from treebench.data.treebanks.options import Treebank
from treebench.data.trees.brackets import parse_tree
from treebench.data.trees.forest import Forest
from treebench.data.trees.tree import Tree

SIZES = {"train": 1600, "dev": 200, "test": 200}

_RULES = {
    "ROOT": {"S": 1},
    "S": {"NP VP .": 8, "PP , NP VP .": 1, "SBAR , NP VP .": 1},
    "CLAUSE": {"NP VP": 1},
    "SBAR": {"WHEN CLAUSE": 1},
    "NP": {"DT NN": 10, "DT JJ NN": 4, "NNP": 3, "PRP": 3, "CD NNS": 2, "NP PP": 2},
    "VP": {"VBD NP": 8, "VBD NP PP": 2, "VBI": 2, "VBI PP": 3, "MD VPB": 3, "VBI RB": 1},
    "VPB": {"VB NP": 4, "VB NP PP": 1},
    "PP": {"IN NP": 1},
}
_WORDS = {
    "DT": "the a this every that",
    "NN": "dog cat bird child farmer river garden boat letter teacher hill song market lamp",
    "NNS": "dogs birds letters boats songs apples",
    "NNP": "Monday Paris Spring Venus Everest",
    "PRP": "it they she he we",
    "CD": "two 3 12 ten",
    "JJ": "small old red quiet bright heavy",
    "VBD": "saw found liked carried followed painted heard",
    "VBI": "slept waited laughed arrived",
    "VB": "see find like carry follow",
    "MD": "will can might",
    "RB": "early again quietly",
    "IN": "in near with under behind",
    "WHEN": "when because although",
    ".": ". !",
    ",": ",",
}


class Demo(Layout):
    kind = "synthetic sentences"

    def has_files(self, treebank: Treebank) -> bool:
        return False

    def split(self, files: Files, read: Reader, cleaner: Cleaner) -> Splits:
        return {split: cleaner.clean(Forest.of(list(sample_trees(split)))) for split in SIZES}


def sample_trees(split: str) -> Iterator[Tree]:
    rng = random.Random(split)
    return (parse_tree(_sample("ROOT", rng)) for _ in range(SIZES[split]))


def _sample(symbol: str, rng: random.Random) -> str:
    if symbol in _WORDS:
        words = _WORDS[symbol].split()
        zipf = {word: 1 / rank for rank, word in enumerate(words, 1)}
        return f"({symbol} {_choose(zipf, rng)})"
    children = _choose(dict(_RULES[symbol]), rng).split()
    return f"({symbol} {' '.join(_sample(child, rng) for child in children)})"


def _choose(weights: dict[str, float], rng: random.Random) -> str:
    # Python promises the same sequence in every version only for `random()`.
    point = rng.random() * sum(weights.values())
    totals = zip(weights, accumulate(weights.values()), strict=True)
    return next(choice for choice, total in totals if point <= total)
