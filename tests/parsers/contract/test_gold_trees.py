"""The wall: no unsupervised parser can reach a gold tree, and no parser a test tree."""

import gc
import types

import pytest

from tests.parsers.contract.models import (
    SIZES,
    false_brackets,
    finished,
    models,
    small_config,
    treebank,
)
from treebench import experiment
from treebench.config import RunConfig
from treebench.data.prepare.corpus import Corpus
from treebench.data.trees.tree import Tree
from treebench.parsers.baselines import RightBranching
from treebench.support.errors import TreebenchError

supervised = models(lambda kind: kind.model_kind == "supervised")


@models(lambda kind: kind.model_kind != "supervised")
def test_false_gold_trees_change_nothing_but_the_score(model):
    true, false = finished(model), finished(model, root=treebank(false_brackets, tuple(SIZES)))
    assert true.model_files() == false.model_files()
    assert true.predictions() == false.predictions()
    assert true.record.dev == false.record.dev
    assert true.record.test != false.record.test


def leads_to_gold(*roots):
    """The trees, corpora and configs that attributes, items and closures lead to."""
    seen, waiting, found = set(), list(roots), []
    while waiting:
        each = waiting.pop()
        if id(each) in seen or isinstance(each, type | types.ModuleType):
            continue
        seen.add(id(each))
        if isinstance(each, Tree | Corpus | RunConfig):
            found.append(each)
        is_function = isinstance(each, types.FunctionType)
        waiting += [each.__closure__, each.__defaults__] if is_function else gc.get_referents(each)
    return found


def test_the_search_for_gold_finds_it():
    corpus = small_config("rbranch").corpus()
    assert leads_to_gold({"hidden": lambda: corpus})
    assert leads_to_gold([corpus.gold])


@pytest.mark.parametrize("protocol", ["corrected", "kim2019"])
def test_nothing_that_an_unsupervised_parser_is_handed_leads_to_gold(
    protocol, tmp_path, monkeypatch
):
    calls = []

    def watched(name):
        def method(self, *arguments):
            files = [path.read_text() for path in tmp_path.rglob("*") if path.is_file()]
            calls.append((name, leads_to_gold(self, arguments), any("(NP " in f for f in files)))
            return original(self, *arguments)

        original = getattr(RightBranching, name, None)
        monkeypatch.setattr(RightBranching, name, method, raising=False)

    # To have the supervised parsers' method is not to be one of them.
    for name in "train", "train_on_trees", "save", "parse":
        watched(name)
    monkeypatch.setattr(RightBranching, "model_kind", "unsupervised")
    experiment.run(small_config("rbranch", f"runs={tmp_path}", f"protocol={protocol}"))
    assert {name for name, _, _ in calls} == {"train", "save", "parse"}
    assert not any(found or is_on_disk for _, found, is_on_disk in calls)


@supervised
def test_a_supervised_parser_learns_the_brackets_and_labels_of_its_trees(model):
    run = finished(model)
    assert run.record.test.raw["all"]["micro"] > 80
    labels = {label for tree in run.config.corpus().gold("train") for _, _, label in tree.brackets}
    trees = run.parser.parse(run.config.corpus().test)
    assert {"S", "NP", "VP"} <= {label for tree in trees for _, _, label in tree.brackets}
    assert all(label in labels for tree in trees for a, b, label in tree.brackets if b - a > 1)


@supervised
def test_false_test_trees_change_nothing_but_a_supervised_parsers_score(model):
    true, false = finished(model), finished(model, root=treebank(false_brackets, ("test",)))
    assert true.model_files() == false.model_files()
    assert true.predictions() == false.predictions()
    assert true.record.test != false.record.test


@supervised
def test_a_supervised_parser_cannot_be_trained_as_if_it_were_unsupervised(model):
    config = small_config(model)
    with pytest.raises(TreebenchError, match="learns from trees"):
        config.build_parser().train(config.corpus().train, config.corpus().dev)
