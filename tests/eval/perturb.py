"""Damaging trees in all the ways that EVALB tells apart."""

from tests.random_trees import random_tree, reparsed
from treebench.data.trees.tree import Tree

QUOTE_TAGS = ("``", "''", "POS", "NN", "CD", ":", "JJ")
TAGS = ("DT", "NN", "T", "TT", ",", ".", ":", "-NONE-", "PRT", "ADVP", "?")
LABELS = ("S", "NP", "NP-SBJ", "NP=2", "ADVP", "PRT", "T", "TT", "TOP", "S1", "-NONE-", "")


def synthetic(rng, size):
    words = ("this", "a", "dog", "猫", "é")
    return [random_tree(rng, words=words, tags=TAGS, labels=LABELS, unary=0.2) for _ in range(size)]


def perturbed_pair(rng, gold):
    """A line of gold and a line of prediction."""
    words, tags = list(gold.words), list(gold.tags)
    quotes = rng.sample(range(len(gold)), min(len(gold), rng.choice((0, 0, 0, 1, 2, 4))))
    for position in quotes:
        words[position], tags[position] = rng.choice("'\"/"), rng.choice(QUOTE_TAGS)
    gold = Tree(tuple(words), tuple(tags), gold.brackets)

    for position in quotes:
        tags[position] = rng.choice(QUOTE_TAGS)
    for position, word in enumerate(words):
        if rng.random() < 0.03:
            tags[position] = rng.choice(TAGS)
        if rng.random() < (0.3 if word == "this" else 0.003):
            words[position] = word.capitalize()
    brackets = []
    for start, end, label in gold.brackets:
        for _ in range(rng.choice((0, 1, 1, 1, 1, 1, 1, 2))):
            brackets.append((start, end, rng.choice(LABELS) if rng.random() < 0.2 else label))
    test = Tree(tuple(words), tuple(tags), tuple(brackets))
    if rng.random() < 0.4:
        test = reparsed(rng, test, LABELS, unary=0.1)

    common = ["{}", "{}", "(TOP {})", "( {} )", "(S1 {})"]
    rare = ["", "()", "(())", "(S {} (NN more))", "(S (X) {})", "(S {} (X ))", "{} (, ,)", "(S {}"]
    form = rng.choice(rare if rng.random() < 0.1 else common)
    return rng.choice(common).format(gold), form.format(test)
