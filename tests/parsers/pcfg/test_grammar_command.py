"""`treebench grammar`, and the counts behind it."""

import json
import math
import shutil
from collections import Counter

import pytest

import treebench
from tests.helpers import call, error_line, saved_in, small_overrides, succeed, write_bank
from treebench.data.trees.brackets import parse_tree, read_trees
from treebench.data.trees.tree import Sentence
from treebench.eval.diagnostics.induced import Alignment, ManyToOne
from treebench.parsers.pcfg.base import GrammarParser
from treebench.parsers.shared.grammar import InducedGrammar
from treebench.support.files import write_lines

GOLD = [
    "(S (NP-SBJ (D the) (N dog)) (VP (V saw) (NP (D a) (N cat))))",
    "(S (NP (N dogs)) (S-1 (VP (V saw) (N cats))))",
    "(S (NP (D the) (N dog)) (VP (V ran)))",
]
INDUCED = [
    "(R (A (x the) (y dog)) (A (y saw) (A (x a) (y cat))))",
    "(R (y dogs) (B (z saw) (y cats)))",
    "(R (x the) (B (y dog) (z ran)))",
]


def test_many_to_one_by_hand():
    pairs = list(zip(map(parse_tree, GOLD), map(parse_tree, INDUCED), strict=True))
    phrases, words = Alignment.of_phrases(pairs), Alignment.of_words(pairs)
    assert phrases.labels == {
        "R": {"whole sentence": 3},
        "A": {"NP": 2, "VP": 1},
        "B": {"S": 1, "no constituent": 1},
    }
    assert phrases.texts["B"] == {"saw cats": 1, "dog ran": 1}
    assert phrases.many_to_one() == ManyToOne(accuracy=75, baseline=50, nodes=4)
    assert words.commonest() == ["y", "x", "z"]
    assert words.many_to_one() == ManyToOne(100 * 10 / 11, 100 * 5 / 11, 11)
    assert Alignment.of_phrases(pairs[2:]).many_to_one() is None


def train(folder, model, *overrides):
    usual = "setting=len10_nopunct", "device=cpu", "threads=1", "trainer.max_steps=3"
    chosen = [*small_overrides(model), *usual, "dataset=custom", *overrides]
    return saved_in(succeed("run", *chosen, f"runs={folder / 'runs'}"))


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    return write_bank(tmp_path_factory.mktemp("bank"))


@pytest.fixture(scope="module")
def run(tmp_path_factory, bank):
    folder = tmp_path_factory.mktemp("run")
    return train(folder, "tnpcfg", f"dataset.root={bank}", "model.labels=true")


def as_json(run, *options):
    return json.loads(succeed("grammar", run, "--format", "json", *options).stdout)


def test_the_counts_are_those_of_the_runs_own_trees(run):
    found = as_json(run, "--symbols", 99)
    gold, predicted = (list(read_trees(run / name)) for name in ("test.gold", "test.pred"))
    uses = Counter(label for tree in predicted for *_, label in tree.brackets)
    assert {each["symbol"]: each["uses"] for each in found["over_phrases"]["symbols"]} == uses
    correct = sum(
        len(set(a.spans()[1:]) & set(b.spans()[1:])) for a, b in zip(gold, predicted, strict=True)
    )
    assert found["over_phrases"]["many_to_one"]["nodes"] == correct
    tags = sum((Counter(each["gold"]) for each in found["over_words"]["symbols"]), Counter())
    assert tags == Counter(tag for tree in gold for tag in tree.tags)


def test_the_text_shows_what_the_json_has(run):
    options = "--symbols", 1, "--top", 2, "--samples", 2, "--sentences", 5
    found, text = as_json(run, *options), succeed("grammar", run, *options).stdout
    [phrase], [word] = found["over_phrases"]["symbols"], found["over_words"]["symbols"]
    (left, right, probability), _ = phrase["rules"]
    assert f"→ {left} {right} {probability:.2g} | " in text
    assert f"→ {word['words'][0][0]} " in text
    assert "for 5 held-out sentences" in text
    assert f"{found['over_words']['many_to_one']['accuracy']:.2f}" in text.splitlines()[-1]
    assert len(found["samples"]) == 2
    assert all(f"  {' '.join(sample['words'])}\n" in text for sample in found["samples"])
    assert as_json(run, *options, "--seed", 2)["samples"] != found["samples"]


def test_the_parser_gets_sentences_and_no_trees(run, monkeypatch):
    given, original = [], GrammarParser.induced_trees
    monkeypatch.setattr(
        GrammarParser, "induced_trees", lambda self, all: given.extend(all) or original(self, all)
    )
    succeed("grammar", run)
    assert given and {type(each) for each in given} == {Sentence}


def test_a_run_gives_its_test_perplexity_again_from_log_probabilities(run):
    loaded = treebench.load_run(run, device="cpu")
    sentences = [tree.words for tree in read_trees(run / "test.gold") if len(tree) > 1]
    tokens = sum(len(words) + 1 for words in sentences)
    perplexity = math.exp(-sum(loaded.log_probabilities(sentences)) / tokens)
    assert loaded.metrics["test"]["perplexity"] == pytest.approx(perplexity, rel=1e-4)


def test_a_run_on_text_alone_has_rules_and_no_accuracy(tmp_path, bank):
    write_lines(tmp_path / "text", (" ".join(tree.words) for tree in read_trees(bank / "train")))
    run = train(tmp_path, "cpcfg", f"dataset.text={tmp_path / 'text'}")
    text = succeed("grammar", run).stdout
    assert "has no gold trees" in text and "Symbols over phrases" in text
    assert "Many-to-one" not in text and "%" not in text


def test_a_grammar_whose_symbols_cover_both_phrases_and_words(tmp_path, bank):
    found = as_json(train(tmp_path, "depth_pcfg", f"dataset.root={bank}"), "--symbols", 99)
    for part, listed in ("over_phrases", "rules"), ("over_words", "words"):
        assert found[part]["symbols"] and all(each[listed] for each in found[part]["symbols"])
    assert found["samples"] and found["over_words"]["many_to_one"]


def test_missing_samples_are_reported(run, monkeypatch):
    monkeypatch.setattr(InducedGrammar, "sample", lambda *_: None)
    assert "only 0 of 5 samples" in succeed("grammar", run).stderr


def test_what_cannot_be_shown_is_one_line(run, bank, tmp_path):
    baseline = train(tmp_path, "rbranch", f"dataset.root={bank}", "trainer.max_steps=null")
    assert "rbranch has no induced grammar" in error_line(call("grammar", baseline))
    assert "is not a finished run" in error_line(call("grammar", tmp_path))
    assert "--top must be at least 1" in error_line(call("grammar", run, "--top", 0))
    edited = shutil.copytree(run, tmp_path / "edited")
    write_lines(edited / "test.gold", list(read_trees(run / "test.gold"))[1:])
    assert "not the trees that the run was scored on" in error_line(call("grammar", edited))
    (edited / "test.gold").unlink()
    assert "test.gold" in error_line(call("grammar", edited))
