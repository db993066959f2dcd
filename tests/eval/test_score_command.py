import json
import random
import subprocess
import sys
from dataclasses import replace

import pytest

from tests.eval.commands import as_json, output, refusal
from tests.helpers import cli, error_line
from tests.random_trees import random_tree, reparsed, write, written
from treebench.config import compose
from treebench.data.trees.brackets import parse_tree
from treebench.data.trees.punctuation import reattach, words_of
from treebench.data.trees.tree import Sentence
from treebench.eval.metrics import METRICS
from treebench.eval.scores import score
from treebench.experiment import run

GOLD = ["(S (NP (D the) (N dog)) (V barks))", "(N yes)", "(S (N [unk]) (VP (V ate) (C [num])))"]
PERFECT = dict.fromkeys(["len10", "all"], dict.fromkeys(METRICS, 100))

FORMS = {
    "tagged": str,
    "wrapped": lambda tree: f"(ROOT\n  {tree})",
    "own tags": lambda tree: written(tree, "(T-7 {word})"),
    "tags, no labels": lambda tree: written(tree, opening="( "),
    "labels, no tags": lambda tree: written(tree, "{word}"),
    "neither": lambda tree: written(tree, "{word}", "( ", " )"),
    "neither, tight": lambda tree: written(tree, "{word}", "("),
    "neither, wrapped": lambda tree: f"({written(tree, '{word}', '(')})",
    "words in brackets": lambda tree: written(tree, "({word})", "("),
    "upper case": lambda tree: str(tree).upper(),
}


def files(folder, gold, predicted):
    return write(folder / "gold", gold), write(folder / "predicted", predicted)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [{"binary": True}, {"unary": 0.15}], ids=["binary", "unary"])
def test_a_prediction_scores_the_same_however_it_is_written(tmp_path, capsys, form, shape):
    rng = random.Random(0)
    # Beyond the trees from which the form is told, and with a lone word first.
    gold = [parse_tree("(N dog)"), *(random_tree(rng) for _ in range(150))]
    gold = [replace(tree, words=("dog",)) if len(tree) == 1 else tree for tree in gold]
    predicted = [reparsed(rng, tree, **shape) if len(tree) > 1 else tree for tree in gold]
    if form == "tags, no labels":  # There a repeated root is the usual outer bracket.
        predicted = [tree.collapsed() if tree.has_unary_root() else tree for tree in predicted]
    paths = files(tmp_path, gold, map(FORMS[form], predicted))
    assert as_json(capsys, "score", *paths) == score(gold, predicted, "acl2020")


@pytest.mark.parametrize(
    "predicted",
    [
        ["( ( The dog ) barks )", "( Yes )", "( Fido ( ate 1,000 ) )"],
        ["tree", "# from my parser", "((the dog) barks)", "yes", "", "(<unk> (ate N))"],
        ["tree", "(S (NP the [unk]) barks)", "(S yes)", "(S [unk] (VP ate [num]))"],
    ],
)
def test_original_words_headers_and_lone_words(tmp_path, capsys, predicted):
    assert as_json(capsys, "score", *files(tmp_path, GOLD, predicted)) == PERFECT


def test_gold_settles_whether_there_are_labels(tmp_path, capsys):
    for gold in "(S (D the) (VP (N dog) (V barks)))", "(V barks)":
        paths = files(tmp_path, [gold], ["(the (dog barks))"])
        assert as_json(capsys, "score", *paths, "--protocol", "corrected")["all"]["evalb"] == 100


def test_escapes_make_no_difference(tmp_path, capsys):
    paths = files(tmp_path, [r"(S (A -lrb-) (A -lcb-) (A 1\/2))"], ["(-LRB- { 1/2)"])
    assert as_json(capsys, "score", *paths) == PERFECT


def test_a_thousand_words(tmp_path, capsys):
    flat = "(X" + " (N w)" * 1000 + ")"
    right = "(X (N w) " * 999 + "(N w)" + ")" * 999
    for tree in flat, right:
        assert as_json(capsys, "score", *files(tmp_path, [tree], [tree]))["all"] == PERFECT["all"]
    scores = as_json(capsys, "score", *files(tmp_path, [right], ["(" + " w" * 1000 + ")"]))
    assert scores == {"len10": None, "all": dict.fromkeys(METRICS, 0) | {"evalb": 0.2}}
    assert "13+" not in output(capsys, "score", *files(tmp_path, [flat], [right]))
    assert "13+" in output(capsys, "score", *files(tmp_path, [right], [flat]))


@pytest.mark.parametrize("protocol", ["acl2020", "corrected"])
def test_postprocessing_with_or_without_the_marks(tmp_path, capsys, protocol):
    rng = random.Random(1)
    gold = [random_tree(rng) for _ in range(150)]
    predicted = [reparsed(rng, tree, binary=True) for tree in gold]
    sentences = [Sentence.of(tree, [",", "."]) for tree in gold]
    pairs = list(zip(predicted, sentences, strict=True))
    wanted = score(gold, [reattach(*x, collapse=protocol == "corrected") for x in pairs], protocol)
    assert wanted != score(gold, predicted, protocol)
    flags = "--postprocess", "--punctuation-tags", ", .", "--protocol", protocol
    for trees in predicted, [tree.keeping(words_of(sentence)) for tree, sentence in pairs]:
        lines = map(FORMS["own tags"], trees)
        assert as_json(capsys, "score", *files(tmp_path, gold, lines), *flags) == wanted


@pytest.mark.parametrize("protocol", ["acl2020", "corrected"])
@pytest.mark.parametrize("model", ["rbranch", "ubound"])
def test_equals_the_metrics_of_a_run(tmp_path, capsys, model, protocol):
    overrides = [f"model={model}", f"protocol={protocol}", "setting=len40_punct", f"out={tmp_path}"]
    metrics = run(compose(overrides)).model_dump()
    paths = tmp_path / "test.gold", tmp_path / "test.pred"
    assert as_json(capsys, "score", *paths) == metrics["test"]["raw"]
    assert f"signature {metrics['signature']}\n" in output(capsys, "score", tmp_path, tmp_path)
    if model != "ubound":
        processed = as_json(capsys, "score", tmp_path, tmp_path, "--postprocess")
        assert processed == metrics["test"]["postprocessed"]


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        (GOLD[:2], "has 2 sentences and {0} has 3; the first left over is sentence 3, {0}:3"),
        ([*GOLD, "(N no)"], "{0} has 3 sentences and {1} has 4"),
        (GOLD[1:], "sentence 1 differs at token 1: {1}:1 has 1 token, 'yes', but {0}:1 has 3"),
        (["", GOLD[0], "(X (N yes) (N sir))"], "sentence 2 differs at token 2: {1}:3 has 2 tokens"),
        (["((the dog) bites)"], "at token 3: {1}:1 has 3 tokens, 'the dog bites'"),
        (["((the) dog)"], "at token 3: {1}:1 has 2 tokens, 'the dog'"),
        (["(S (NP (D the) (N dog))) (V barks))"], "{1}:1: unbalanced brackets"),
        (["( ( the dog ) barks"], "{1}:1: unbalanced brackets"),
        (["(S (NP (D the) (N )) (V barks))"], "{1}:1: the tag 'N' has no word"),
        ([GOLD[0], "()"], "{1}:2: an empty tree"),
        ([], "{1}:1: the file holds no tree"),
        (["(X " * 100_000 + "a" + ")" * 100_000], "{1}:1: the tree is nested more than"),
    ],
)
def test_refuses_a_prediction_that_does_not_fit(tmp_path, predicted, message):
    paths = files(tmp_path, GOLD, predicted)
    assert message.format(*paths) in refusal("score", *paths)


def test_ignore_words_still_counts_them(tmp_path, capsys):
    paths = files(tmp_path, GOLD, ["((0 1) 2)", "0", "(0 (1 2))"])
    assert as_json(capsys, "score", *paths, "--ignore-words") == PERFECT
    paths = files(tmp_path, GOLD, ["((0 1) 2)", "0", "(0 (1 2 3))"])
    assert "sentence 3 differs" in refusal("score", *paths, "--ignore-words")


def test_says_what_to_do_about_null_elements_and_punctuation(tmp_path):
    raw = ["( (S (NP (-NONE- *)) (V go) (N home)) )"]
    assert "treebench prepare" in refusal("score", *files(tmp_path, raw, ["(go home)"]))
    assert "-NONE- leaves, which are no words" in refusal("score", *files(tmp_path, raw, raw))
    paths = files(tmp_path, ["(S (V go) (N home) (. .))"], ["(X (X go) (X home))"])
    assert "--postprocess" in refusal("score", *paths)


def test_as_a_user_runs_it(tmp_path):
    gold = write(tmp_path / "gold", GOLD)
    assert json.loads(cli("score", gold, "-", "--json", input=gold.read_text()).stdout) == PERFECT
    assert "No such file" in error_line(cli("score", gold, tmp_path / "missing"))
    assert "not of a finished run" in error_line(cli("score", gold, tmp_path))


@pytest.mark.parametrize("command", ["score", "evalb", "compare", "ensemble"])
def test_loads_no_heavy_library(tmp_path, command):
    paths = [write(tmp_path / "gold", GOLD)] * (3 if command == "compare" else 2)
    script = (
        "import sys, treebench.cli; assert treebench.cli.main() == 0;"
        "assert not {'torch', 'hydra', 'omegaconf', 'nltk', 'numba', 'pydantic'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, command, *paths], check=True)
