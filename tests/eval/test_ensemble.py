import random

import pytest

from tests.eval.commands import output, refusal
from tests.helpers import binary_trees
from tests.random_trees import random_tree, reparsed, write, written
from treebench.eval.ensemble import average

LEFT, RIGHT = "(X (X (A a) (B b)) (C c))", "(X (A a) (X (B b) (C c)))"


def paths(folder, *contents):
    return [write(folder / str(n), text.splitlines()) for n, text in enumerate(contents)]


@pytest.mark.parametrize("length", range(1, 8))
def test_equals_a_search_over_all_binary_trees(length):
    rng = random.Random(length)
    for _ in range(200):
        leaves = random_tree(rng, length)
        size = rng.randint(1, 6)
        trees = [reparsed(rng, leaves, unary=0.2, binary=rng.random() < 0.5) for _ in range(size)]
        weights = rng.choices([0, 1, 1, 1, 2, 5], k=size)
        voters = [(set(tree.spans()), weight) for tree, weight in zip(trees, weights, strict=True)]
        votes = {
            spans: sum(weight * len(voted.intersection(spans)) for voted, weight in voters)
            for spans in binary_trees(0, length)
        }
        best = average(trees, weights)
        assert votes[tuple(best.spans())] == max(votes.values())
        assert average(trees[::-1], weights[::-1]) == best


def test_one_binary_input_is_unchanged(tmp_path, capsys):
    rng = random.Random(0)
    path = write(tmp_path / "trees", [random_tree(rng, binary=True) for _ in range(200)])
    assert output(capsys, "ensemble", path) == path.read_text("utf-8")
    assert output(capsys, "ensemble", path, path) == path.read_text("utf-8")


def test_a_thousand_words(tmp_path, capsys):
    right = "(X (N w) " * 999 + "(N w)" + ")" * 999
    left = "(X " * 999 + "(N w)" + " (N w))" * 999
    flat = "(X" + " (N w)" * 1000 + ")"
    assert output(capsys, "ensemble", *paths(tmp_path, flat)) == f"{right}\n"
    assert output(capsys, "ensemble", *paths(tmp_path, flat, left, right, left)) == f"{left}\n"


@pytest.mark.parametrize(
    ("weights", "winner"),
    [("1,1,1", LEFT), ("1,1,2", RIGHT), ("0.1, .2, 3e-1", RIGHT), ("1,0,0.99", LEFT)],
)
def test_weights_are_exact_and_ties_go_right(tmp_path, capsys, weights, winner):
    files = paths(tmp_path, LEFT, LEFT, RIGHT)
    assert output(capsys, "ensemble", *files, "--weights", weights) == f"{winner}\n"


@pytest.mark.parametrize("weights", ["1", "1,2,3", "1,-1", "nan,1", "inf,1", "0,0", "", "1e999,1"])
def test_refuses_bad_weights(tmp_path, weights):
    assert "--weights" in refusal("ensemble", *paths(tmp_path, LEFT, LEFT), "--weights", weights)


def test_vocabularies_combine(tmp_path, capsys):
    files = paths(tmp_path, "(X (A [unk]) (B [unk]))", "(X (A a) (B [num]))", "(X (A a) (B [unk]))")
    assert output(capsys, "ensemble", *files) == "(X (A a) (B [num]))\n"


def test_other_differences_are_refused_before_any_output(tmp_path, capsys):
    files = paths(tmp_path, *(f"{LEFT}\n(X (A {word}) (B b))" for word in ("[unk]", "dog", "cat")))
    assert refusal("ensemble", *files) == (
        f"sentence 2 differs at token 1: {files[2]}:2 has 2 tokens, 'cat b', "
        f"but {files[1]}:2 has 2 tokens, 'dog b'"
    )
    assert "has 1 sentence and" in refusal("ensemble", *paths(tmp_path, LEFT, f"{LEFT}\n{LEFT}"))
    assert capsys.readouterr().out == ""


def test_a_fault_in_every_file_is_not_read_away(tmp_path):
    damaged = f"{LEFT}\n(X (X (A) (B b)) (C c))"
    assert ":2: the tag 'A' has no word" in refusal("ensemble", *paths(tmp_path, damaged, damaged))


@pytest.mark.parametrize(
    ("contents", "wanted"),
    [
        (["((a b) c)"], "(X (X (X a) (X b)) (X c))"),
        (["(S (NP a b) c)"], "(S (NP (X a) (X b)) (X c))"),
        (["(a (b c))", "(a b c)"], "(X (X a) (X (X b) (X c)))"),
        (["(a (b c))", LEFT, "( ( a b ) c )"], LEFT),
    ],
)
def test_files_without_labels_or_tags(tmp_path, capsys, contents, wanted):
    assert output(capsys, "ensemble", *paths(tmp_path, *contents)) == f"{wanted}\n"


def test_a_larger_file_without_labels(tmp_path, capsys):
    rng = random.Random(1)
    trees = [random_tree(rng, words="abc", tags="X", labels="X", binary=True) for _ in range(150)]
    for leaf in "{word}", "({word})":
        path = write(tmp_path / "trees", [written(tree, leaf, "(") for tree in trees])
        assert output(capsys, "ensemble", path).splitlines() == list(map(str, trees))


def test_the_flag_for_what_cannot_be_told(tmp_path, capsys):
    files = paths(tmp_path, "(a (b c))")
    assert output(capsys, "ensemble", *files, "--unlabelled") == "(X (X a) (X (X b) (X c)))\n"


def test_takes_run_folders_without_their_gold(tmp_path, capsys):
    write(tmp_path / "test.pred", [LEFT])
    assert output(capsys, "ensemble", tmp_path) == f"{LEFT}\n"


def test_numbers_may_be_masked_or_lack_their_commas(capsys, tmp_path):
    tree = "(X (X (A {}) (B geese)) (C landed))".format
    files = paths(tmp_path, tree("N"), tree("4,200"), tree("4200"))
    assert output(capsys, "ensemble", *files).strip() == tree("4,200")
    assert "differs at token 1" in refusal("ensemble", *paths(tmp_path, tree("12"), tree("13")))
