"""Reading and cleaning trees in arrays gives what doing so tree by tree gives."""

import random
from pathlib import Path

import pytest

from tests.data import oracle
from tests.random_trees import LABELS, TAGS, random_tree
from treebench.config import compose
from treebench.data.protocols import PROTOCOLS
from treebench.data.treebanks.cleaning import Cleaner
from treebench.data.trees.brackets import scan
from treebench.data.trees.forest import Forest
from treebench.support.errors import TreebenchError


def random_trees(seed, count=200):
    rng = random.Random(seed)
    tags = (*TAGS, "-NONE-", "$", "SYM", ".-X", "N%s")
    labels = (*LABELS, *LABELS, "ROOT", "", "LST", ":")
    return [random_tree(rng, tags=tags, labels=labels, unary=0.3) for _ in range(count)]


@pytest.mark.parametrize("space", [" ", "\r\n\t"])
def test_trees_are_read_and_written_unchanged(space):
    trees = random_trees(0)
    forest = Forest.parse("\n".join(map(str, trees)).replace(" ", space).encode())
    assert list(forest.trees()) == trees == list(Forest.of(trees).trees())
    assert forest.lines() == list(map(str, trees))


def test_damaged_text_is_left_to_the_general_reader_or_read_as_by_it():
    rng, read = random.Random(1), 0
    for tree in random_trees(1, 1000):
        text = f"{tree}\n(S (N a) (V b))"
        cut = rng.randrange(len(text))
        text = text[:cut] + rng.choice(["", "(", ")", " ", "\n", "x", "()"]) + text[cut + 1 :]
        try:
            expected = [tree for _, tree in scan(enumerate(text.split("\n"), 1), Path())]
        except TreebenchError:
            expected = None
        if forest := Forest.parse(text.encode()):
            read += 1
            assert list(forest.trees()) == expected, text
    assert read > 100


@pytest.mark.parametrize("punctuation", [False, True])
@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
def test_cleaning_is_the_oracles(protocol, punctuation):
    treebank = compose(["dataset=custom", r"dataset.null_words='\*'"]).treebank
    trees = random_trees(2)
    found = Cleaner(treebank, protocol, punctuation=punctuation).clean(Forest.of(trees))
    expected = [oracle.cleaned(tree, treebank, protocol, punctuation=punctuation) for tree in trees]
    assert [each.line % tuple(each.forms.split()) for each in found] == [
        str(tree) if tree else "" for tree in expected
    ]
