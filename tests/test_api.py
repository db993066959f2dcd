"""The Python API, and a parser from outside the package."""

import json
import shutil
import sys
from types import ModuleType
from xml.etree import ElementTree

import nltk
import numpy as np
import pytest
import yaml

import treebench
from tests.helpers import ROOT, cli, sentence
from treebench.data.trees.brackets import parse_tree
from treebench.data.trees.nltk_trees import to_nltk
from treebench.experiment.checked_trees import predict
from treebench.parsers.baselines import Baseline
from treebench.parsers.ccm import CCM


def test_from_dataset_to_score(tmp_path):
    data = treebench.load_dataset("demo", "len20_punct")
    trained = treebench.train("ccm", "demo", "len20_punct", overrides=[f"runs={tmp_path}"])
    run = treebench.load_run(trained.folder)
    trees = run.parse(tree.pos() for tree in data.test)
    assert all(isinstance(tree, nltk.Tree) for tree in data.train + trees)
    assert treebench.score(data.test, trees, data.protocol) == run.metrics["test"]["raw"]
    after = treebench.score(data.test, trees, data.protocol, postprocess=True)
    assert after == run.metrics["test"]["postprocessed"] != run.metrics["test"]["raw"]

    for wrong, cause in (
        (["the dog"], "list of 1 to 500"),
        ([["the", "dog"]], "pairs"),
        ([[]], "list"),
    ):
        with pytest.raises(treebench.TreebenchError, match=cause):
            run.parse(wrong)


def test_a_run_shows_its_parts_and_results_has_its_scores(project):
    overrides = {"model": {"input": "words"}, "seed": np.int64(2), "runs": project / "a, (b)"}
    run = treebench.train(CCM, setting="len10_punct", overrides=overrides)
    assert run.folder == treebench.train("ccm", "demo", "len10_punct", overrides=overrides).folder
    assert run.config["model"]["input"] == "words" and isinstance(run.parser, CCM)
    scores = run.metrics["test"]["raw"]
    assert treebench.score(run.gold, run.predictions, "corrected") == scores
    assert f"{scores['all']['micro']:.2f}</td>" in run._repr_html_()
    [tree] = run.parse("The <b>dog</b> slept, at last.")
    assert tree.leaves()[-4:] == [",", "at", "last", "."]

    rows = treebench.results(project / "a, (b)")
    assert len(rows) == 2 * 2 * len(scores["all"])
    assert {(row["model"], row["options"], row["seed"]) for row in rows} == {
        ("ccm", "input=words", 2)
    }
    raw = {
        row["metric"]: row["f1"]
        for row in rows
        if row["length"] == "all" and not row["postprocessed"]
    }
    assert raw == scores["all"]


def test_induce_takes_text_files_and_tokens_alike(project):
    sentences = [[name, verb, "."] for name in ("Otters", "Voles") for verb in ("swim", "feed")] * 5
    text = " ".join(" ".join(words).replace(" .", ".") for words in sentences)
    (project / "a.txt").write_text(text)
    for given in text, "a.txt", [project / "a.txt"], sentences, [text]:
        run = treebench.induce(given, model="rbranch")
        assert [tree.leaves() for tree in run.predictions] == sentences
    assert "20 sentences" in run._repr_html_() and run.gold == []
    with pytest.raises(treebench.TreebenchError, match=r"b\.txt: No such file"):
        treebench.induce("b.txt")
    run = treebench.induce(text, direction="left", out="left")
    assert run.metrics["training"]["notes"]["direction"] == "left"
    assert run.history[0]["epoch"] == 1


NOTEBOOK = """
import treebench

def spans(n):  # COMMENT
    return [SPAN for i in range(2, n)]

class Mine(treebench.Parser):
    def __init__(self, unused=1.5): pass
    def train(self, train, dev): pass
    def parse(self, sentences): return [s.tree(spans(len(s))) for s in sentences]
    def save(self, folder): pass
    def load(self, folder): pass
"""


def test_a_class_from_a_notebook_is_trained_again_once_it_is_edited(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "notebook", notebook := ModuleType("notebook"))

    def train(span, comment=""):
        exec(NOTEBOOK.replace("SPAN", span).replace("COMMENT", comment), vars(notebook))
        return treebench.train(notebook.Mine, overrides={"model.unused": 2.5})

    left, right = train("(0, i)"), train("(n - i, n)")
    assert left.predictions == treebench.train("lbranch").predictions != right.predictions
    assert train("(0, i)", "a remark\n").folder == left.folder
    assert left.metrics["variant"] == {"model.unused": 2.5}
    assert len(left.parse([["a", "b", "c"]])[0][0]) == 2


def test_trees_display_themselves_and_dir_lists_the_api():
    tree = parse_tree("(S (N <b>) (V New\u00a0York))")
    for drawing in tree._repr_svg_(), to_nltk(tree)._repr_svg_():
        assert "<b>" in ElementTree.fromstring(drawing).itertext()
    assert dir(treebench) == treebench.__all__
    assert all(getattr(treebench, name).__doc__ for name in dir(treebench))


def test_scoring_trees_without_tags():
    gold = nltk.Tree.fromstring("(ROOT (S (NP (D the) (N dog)) (VP (V saw) (N it))))")
    predicted = nltk.Tree.fromstring("(X (X (X the dog) saw) it)")
    scores = treebench.score([gold], [predicted])["all"]
    assert scores == pytest.approx(
        {"micro": 50, "macro": 50, "evalb": 200 / 3, "kim2019": 50, "kim2019_corpus": 50}
    )
    with pytest.raises(treebench.TreebenchError, match="sentence 1 differs"):
        treebench.score([gold], [predicted[0]])


def parser_that_gives(make):
    return type("Mine", (Baseline,), {"parse": lambda self, sentences: make(sentences[0])})()


def test_a_parser_may_return_nltk_trees():
    parser = parser_that_gives(lambda s: [nltk.Tree.fromstring("(X a (X b c))")])
    assert predict(parser, [sentence("a b c")])[0].spans() == [(0, 3), (1, 3)]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda s: [], "gave 0 trees for 1"),
        (lambda s: ["(X a b c)"], "not str"),
        (lambda s: [sentence("a b").tree([])], "other words"),
        (lambda s: [s.tree([(0, 2), (1, 3)])], "cross"),
    ],
)
def test_a_faulty_parser_is_not_scored(make, cause):
    with pytest.raises(treebench.TreebenchError, match=cause):
        predict(parser_that_gives(make), [sentence("a b c")])


def test_labels_are_written_so_that_they_read_back():
    parser = parser_that_gives(lambda s: [s.labelled_tree([(0, 3, "S(saw)"), (1, 3, "V P")])])
    [tree] = predict(parser, [sentence("a b c")])
    assert parse_tree(str(tree)).brackets == ((0, 3, "S-LRB-saw-RRB-"), (1, 3, "V_P"))


@pytest.mark.slow
def test_the_example_parser_in_tuning_grids_tables_and_parse(tmp_path):
    folder = shutil.copytree(ROOT / "examples/own_parser", tmp_path / "mine")

    def succeed(*arguments, **options):
        result = cli(*arguments, cwd=folder, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    mine = ["run", "--config-dir", "conf", "-m", "model=bigram"]
    tuning = ["hydra.sweeper.space=space.yaml", "hydra.sweeper.trials=3", "hydra.sweep.dir=tuning"]
    succeed(*mine, "hydra/sweeper=bayes", *tuning)
    assert yaml.safe_load((folder / "tuning/best.yaml").read_text())["model"]["smoothing"] != 500
    succeed(*mine, "tuned=tuning/best.yaml", "seed=1,2")
    finished = sorted(folder.glob("runs/*/*/metrics.json"))
    assert len(finished) == 2
    micro = json.loads(finished[0].read_text())["test"]["raw"]["all"]["micro"]
    (row,) = (line for line in succeed("tables", "runs").splitlines() if f"{micro:.2f}" in line)
    assert "bigram" in row
    trust = ["--trust", "bigram_parser.BigramParser"]
    assert succeed("parse", finished[0].parent, *trust, input="A dog") == "(X (X A) (X dog))\n"
