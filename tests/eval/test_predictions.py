"""Predictions as other programs write them, and what `score` says besides its figures."""

import json
import random
from argparse import Namespace

import pytest

from tests.eval.commands import as_json, output, refusal
from tests.helpers import succeed
from tests.random_trees import random_tree, reparsed, write, written
from treebench.commands.shared.inputs import read_predictions
from treebench.data.protocols import CORRECTED
from treebench.data.trees.brackets import parse_tree
from treebench.eval.scores import score

GOLD = [
    "(S (NP (A red) (N kites)) (VP (V eat) (N voles)))",
    "(S (N moles) (VP (V dig) (NP (A long) (N tunnels))))",
]
AS_GIVEN = Namespace(ignore_words=False, encoding="utf-8")


def files(folder, gold, predicted):
    return write(folder / "gold", gold), write(folder / "predicted", predicted)


@pytest.mark.parametrize("wrap", [lambda tree: {"example_id": "7", "tree": tree}, list])
def test_json_lines_of_nested_lists(tmp_path, capsys, wrap):
    trees = [["red", "kites"], ["eat", "voles"]], ["moles", ["dig", ["long", "tunnels"]]]
    paths = files(tmp_path, GOLD, ["# run 3", "", *(json.dumps(wrap(t)) for t in trees)])
    assert set(as_json(capsys, "score", *paths)["all"].values()) == {100}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"tree": [["red", "kites"],', ":1: bad JSON"),
        ('[\n  {"tree": ["red"]}\n]', "each tree needs its own line"),
        ('[{"tree": ["red"]}]', ":1: this is a list of objects"),
        ('{"parse": ["red"]}', ":1: the object has no key 'tree'"),
        ('{"tree": [["red", 7], []]}', ":1: 7 is neither a word nor a list"),
        ('{"tree": ' + "[" * 5000 + '"red"' + "]" * 5000 + "}", ":1: the tree is nested more"),
        ('{"tree": ["moles", ["dig", ["long", "tunnels"]]]}', "--retain_file_order"),
    ],
    ids=["cut", "array", "array on a line", "no tree", "number", "deep", "out of order"],
)
def test_faults_in_json_lines_are_named(tmp_path, line, cause):
    assert cause in refusal("score", *files(tmp_path, GOLD, [line, line]))


@pytest.mark.parametrize(
    "chunks",
    [
        ["(red kites) (eat voles)", "moles dig (long tunnels)"],
        ["(NP red kites) (VP eat voles)", "moles dig (NP long tunnels)"],
        ["((red kites) (eat voles))", "", "moles dig (long tunnels)"],
    ],
)
def test_a_line_of_chunks_is_one_sentence(tmp_path, capsys, chunks):
    micro = as_json(capsys, "score", *files(tmp_path, GOLD, chunks), "--details")["all"]["micro"]
    assert micro == pytest.approx({"precision": 100, "recall": 75, "f1": 600 / 7})


@pytest.mark.parametrize("flags", [[], ["--ignore-words"]])
def test_one_word_sentences_may_be_left_out(tmp_path, flags):
    rng = random.Random(0)
    gold = [random_tree(rng, n) for n in (1, 1, *rng.choices([1, 2, 5, 9], k=150), 1)]
    predicted = [reparsed(rng, tree, binary=True) for tree in gold]
    longer = [written(tree, "(T-3 {word})") for tree in predicted if len(tree) > 1]
    result = succeed("score", *files(tmp_path, gold, longer), "--json", *flags)
    assert json.loads(result.stdout) == score(gold, predicted, "acl2020")
    assert f"leaves out {len(gold) - len(longer)} one-word sentences" in result.stderr


def test_no_longer_sentence_may_be_left_out(tmp_path):
    gold = ["(N yes)", GOLD[0], "(N no)", GOLD[1]]
    assert "sentence 2 differs" in refusal("score", *files(tmp_path, gold, GOLD[1:]))
    assert "left over is sentence 4" in refusal("score", *files(tmp_path, gold, GOLD[:1]))


def test_predictions_are_put_over_the_gold_words(tmp_path):
    gold = [parse_tree("(S (N [unk]) (VP (V eat) (N voles)) (. .))"), parse_tree("(N yes)")]
    whole = write(tmp_path / "whole", ["(Kites (eat (voles .)))"])
    raw, after, _ = read_predictions(whole, gold, CORRECTED, ["."], AS_GIVEN)
    assert list(map(str, raw)) == ["(X (N [unk]) (X (V eat) (X (N voles) (. .))))", "(N yes)"]
    assert list(map(str, after)) == ["(X (N [unk]) (X (V eat) (N voles)) (. .))", "(N yes)"]
    bare = write(tmp_path / "bare", ['["kites", ["eat", "voles"]]'])
    assert read_predictions(bare, gold, CORRECTED, ["."], AS_GIVEN)[:2] == (None, after)


def test_says_how_many_sentences_had_no_span_to_find(tmp_path, capsys):
    gold = ["(S (N we) (V fly))", "(S (V run))", "(S (NP (A old) (N crows)) (V sing))"]
    paths = files(tmp_path, gold, ["(X we fly)", "(X run)", "(X old (X crows sing))"])
    details = as_json(capsys, "score", *paths, "--details")
    assert details["all"]["macro"]["f1"] == pytest.approx(200 / 3)
    assert details["without_spans"] == {"sentences": 2, "scored_100": 2}
    text = output(capsys, "score", *paths)
    assert "2 of the 3 sentences have no span to find and scored 100 in macro" in text
    assert "the gold trees have no punctuation" in text


@pytest.mark.parametrize("tag", [".", "PUN"])
def test_says_whether_punctuation_was_counted(tmp_path, capsys, tag):
    gold = [f"(S (VP (V feed) (NP (D the) (N hens))) ({tag} !))"]
    paths = files(tmp_path, gold, ["(X feed (X the (X hens !)))"])
    assert as_json(capsys, "score", *paths)["all"]["micro"] == 0
    assert "punctuation (1 of 4 tokens) was counted" in output(capsys, "score", *paths)
    flags = "--postprocess", "--punctuation-tags", tag
    assert "punctuation was post-processed" in output(capsys, "score", *paths, *flags)


def test_recall_by_label_ignores_function_tags(tmp_path, capsys):
    gold = ["(S (NP-SBJ-1 (A red) (N kites)) (V eat) (NP=2 (A fat) (N voles)))"]
    paths = files(tmp_path, gold, ["(((red kites) eat) fat voles)"])
    labels = as_json(capsys, "score", *paths, "--details")["labels"]
    assert labels == {"NP": {"gold": 2, "found": 1, "recall": 50}}
