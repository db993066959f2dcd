"""Small treebanks, and every tree over a few tags, for checking the parsers against."""

import random
from functools import cache
from itertools import combinations, pairwise, product

from tests.helpers import make_parser
from tests.random_trees import random_tree
from treebench.data.trees.brackets import parse_tree
from treebench.data.trees.heads import load_heads
from treebench.data.trees.transforms import bare
from treebench.data.trees.tree import Sentence, Tree
from treebench.parsers.supervised.base import Example

MODELS = ["treebank_pcfg", "left_corner", "lr", "shift_reduce", "dop", "collins"]


def trees_of(text):
    return [parse_tree(line.strip()) for line in text.strip().splitlines()]


def random_bank(seed, size=30, labels=("A", "B"), tags=("x", "y"), unary=0.15):
    """No unary chain is longer than one bracket over a word, or two over a phrase."""
    rng, trees = random.Random(seed), []
    while len(trees) < size:
        length = rng.randint(1, 5)
        tree = random_tree(rng, length, words="uvw", tags=tags, labels=labels, unary=unary)
        spans = tree.spans()
        if all(spans.count((start, end)) <= 1 + (end - start > 1) for start, end in spans):
            trees.append(tree)
    return trees


def trained(model, trees, *overrides):
    parser = make_parser(model, "model.tags=gold", *overrides)
    examples = [Example(Sentence.of(bare(tree)), tree) for tree in trees]
    parser.train_on_trees(examples, [], load_heads("english"))
    return parser


def tagged(tags):
    return Sentence(("u",) * len(tags), tuple(tags), (False,) * len(tags))


def all_trees(tags, labels=("A", "B")):
    """Those that `random_bank` could give, with the labels that it has."""
    words = ("u",) * len(tags)
    return [Tree(words, tuple(tags), each) for each in _bracketings(0, len(tags), labels)]


@cache
def _bracketings(start, end, labels):
    lowest = [()]
    if end - start > 1:
        inner = range(start + 1, end)
        lowest = [
            ((start, end, label), *sum(children, ()))
            for size in range(1, len(inner) + 1)
            for cuts in combinations(inner, size)
            for children in product(
                *(_bracketings(*span, labels) for span in pairwise((start, *cuts, end)))
            )
            for label in labels
        ]
    return lowest + [((start, end, label), *below) for label in labels for below in lowest]
