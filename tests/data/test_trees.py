"""The flat tree operations, against nltk's recursive trees."""

import random

import nltk
import pytest

from tests.helpers import sentence
from treebench.data.trees.brackets import parse_tree
from treebench.data.trees.nltk_trees import from_nltk, to_nltk
from treebench.data.trees.punctuation import looks_like_punctuation, reattach
from treebench.data.trees.tree import Sentence, Tree
from treebench.eval.upper_bound import binarised


def random_tree(rng, depth=4):
    if depth == 0 or rng.random() < 0.3:
        return nltk.Tree(rng.choice("NV,"), [rng.choice("abc")])
    return nltk.Tree(
        rng.choice("PQR"), [random_tree(rng, depth - 1) for _ in range(rng.randint(1, 3))]
    )


def pruned(node):
    if isinstance(node[0], str):
        return None if node.label() == "," else node
    children = list(filter(None, map(pruned, node)))
    return nltk.Tree(node.label(), children) if children else None


def collapsed(node, keep_tags):
    bottom = node
    while len(bottom) == 1 and not isinstance(bottom[0], str):
        bottom = bottom[0]
    if isinstance(bottom[0], str):
        return bottom if keep_tags else nltk.Tree(node.label(), list(bottom))
    return nltk.Tree(node.label(), [collapsed(child, keep_tags) for child in bottom])


def test_operations_equal_their_recursive_definitions():
    rng = random.Random(0)
    for _ in range(300):
        plain = random_tree(rng)
        tree = from_nltk(plain)
        assert tree.is_nested()
        assert str(tree) == plain.pformat(margin=10**9)
        assert to_nltk(tree) == plain
        for keep_tags in (True, False):
            assert to_nltk(tree.collapsed(keep_tags=keep_tags)) == collapsed(plain, keep_tags)
        if pruned(plain):
            assert to_nltk(tree.keeping([tag != "," for tag in tree.tags])) == pruned(plain)
        binary = binarised(tree)
        assert binary.is_nested() and set(tree.spans()) <= set(binary.spans())
        assert all(len(node) <= 2 for node in to_nltk(binary).subtrees())
        unary = sum(len(node) == 1 and node.height() > 2 for node in plain.subtrees())
        assert len(binary.brackets) == len(tree) - 1 + unary


@pytest.mark.parametrize(
    "spans",
    [
        [],
        [(0, 3)],
        [(0, 4), (0, 2), (1, 3)],
        [(0, 4), (2, 2)],
        [(0, 4), (3, 5)],
        [(0, 4), (2, 4), (0, 2)],
    ],
)
def test_what_is_no_tree(spans):
    assert not Tree(tuple("abcd"), tuple("abcd"), tuple((*span, "X") for span in spans)).is_nested()


def test_a_deep_tree_needs_no_recursion():
    tree = sentence("a " * 3000).tree((start, 3000) for start in range(2999))
    assert from_nltk(to_nltk(tree)) == parse_tree(str(tree)) == binarised(tree) == tree


@pytest.mark.parametrize(
    ("given", "collapse", "expected"),
    [
        ("(X (X (, ,) (X a b)) (X c (, .)))", True, "(X (, ,) (X a b) c (, .))"),
        ("(X (X (, ,) (X a b)) (X c (, .)))", False, "(X (, ,) (X (X a b)) (X c) (, .))"),
        ("(X (X a (X b (, ,))) (X c d))", True, "(X (X a b) (, ,) (X c d))"),
        ("(X (X (X a (, ,)) b) c)", True, "(X (X a (, ,) b) c)"),
        ("(X (X a (, ,)) (, .))", True, "(X a (, ,) (, .))"),
        ("(X (, ,) (, .))", True, "(X (, ,) (, .))"),
    ],
)
def test_marks_go_under_the_lowest_common_ancestor_or_the_root(given, collapse, expected):
    def read(text):
        return parse_tree(text.translate({ord(word): f"(W {word})" for word in "abcd"}))

    assert reattach(read(given), Sentence.of(read(given), {","}), collapse=collapse) == read(
        expected
    )


def test_punctuation_by_form():
    assert all(map(looks_like_punctuation, [",", "...", "``", "--", "(", "-LRB-", "。", "「", "”"]))
    assert not any(map(looks_like_punctuation, ["a", "U.S.", "'s", "$", "%", "&", "*", "1.5"]))
