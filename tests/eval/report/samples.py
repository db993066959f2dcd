"""Small runs with trees, for the tests of the report."""

import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from tests.eval.invented_runs import invent_from_trees
from treebench.data.trees.brackets import parse_tree
from treebench.eval.scores import score
from treebench.support.files import write_lines
from treebench.sweeps.search.journal import Trial, write_journal

MARKUP = "</script><script>window.ran=1</script><img/src=x>{{7*7}}$a_b$"
GOLD = [
    "(S (NP (DT the) (NN dog)) (VP (VBD saw) (NP (DT a) (JJ red) (NN cat))))",
    "(IP (PP (N 小さな) (N 猫) (P が)) (VP (VB 眠っ) (AXD た)))",
    f"(S (<b> (<i> <script>) (NN {MARKUP})) (VB &amp;))",
    "(NN alone)",
]
PREDICTED = [
    "(X (X (X (DT the) (NN dog)) (VBD saw)) (X (DT a) (X (JJ red) (NN cat))))",
    "(X (X (X (N 小さな) (N 猫) (P が))) (X (VB 眠っ) (AXD た)))",
    f"(X (<i> <script>) (X (NN {MARKUP}) (VB &amp;)))",
    "(NN alone)",
]

needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext on PATH")


def invent_with_trees(folder, predicted=PREDICTED, gold=GOLD, *, after=None, forms=(), **changes):
    """`after` are the post-processed trees. The changes go into the run's record."""
    if after:
        write_lines(folder / "test.postprocessed", after)
        scores = score(map(parse_tree, gold), map(parse_tree, after), "acl2020")
        changes |= {"setting": "len40_punct"}
        changes["results"] = {"postprocessed": scores, **changes.get("results", {})}
    if forms:
        write_lines(folder / "test.forms", forms)
    return invent_from_trees(folder, gold, predicted, **changes)


def write_history(folder):
    history = [{"epoch": n, "dev": {"loss": 5 / n, "perplexity": 900 / n**3}} for n in (1, 2, 3)]
    write_lines(folder / "history.jsonl", map(json.dumps, history))


def invent_two_seeds(root, **changes):
    """Of a language model, whose second seed finds the gold trees."""
    for name, seed, trees, perplexity in ("a", 1, PREDICTED, 33.3), ("b", 2, GOLD, 30.0):
        invent_with_trees(root / name, trees, seed=seed, dev={"perplexity": perplexity}, **changes)
        write_history(root / name)


def invent_many_models(root, **changes):
    """Twenty-six. The supervised ones and the last six of the others find the gold trees."""
    for number in range(20):
        trees = GOLD if number >= 14 else PREDICTED
        invent_with_trees(root / f"m{number}", trees, model=f"model{number:02}", **changes)
    for model in "lbranch", "rbranch", "ubound":
        invent_with_trees(root / model, model=model, uses_seed=False, **changes)
    for model in "collins", "dop", "lr":
        results = {"labelled": {"precision": 1.0, "recall": 1.0, "f1": 87.65}}
        invent_with_trees(
            root / model, GOLD, model=model, kind="supervised", results=results, **changes
        )


def write_trials(folder):
    trials = [
        Trial(0, "s", {"lr": 0.1}, "finished", 90.0),
        Trial(1, "s", {"lr": 9.0}, "failed", error=MARKUP),
        Trial(2, "s", {"lr": 0.2}, "finished", 80.0),
        Trial(3, "s", {"lr": 0.3}),
    ]
    write_journal(folder, trials)


def pdf_text(path, order="-raw"):
    return subprocess.check_output(["pdftotext", order, path, "-"], encoding="utf-8")


def svg_text(path):
    """Its pieces of text. It must be well-formed, and fetch and run nothing."""
    elements = list(ElementTree.parse(path).iter())
    names = {each.tag.rpartition("}")[2] for each in elements}
    assert not names & {"script", "img", "image", "foreignObject"}
    return [each.text for each in elements if each.tag.endswith("}text")]
