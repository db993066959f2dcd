"""CCL's options, marks and saved form."""

import json
import random

import numpy as np
import pytest

from tests.helpers import load_corpus, make_parser, sentence, succeed, write_bank
from tests.parsers.ccl.views import fast_points
from treebench.data.trees.tree import Sentence
from treebench.parsers.ccl import parser as ccl_module
from treebench.parsers.shared.storage import open_model, save_model
from treebench.support.errors import TreebenchError


def trained(sentences, *overrides):
    parser = make_parser("ccl", *overrides)
    parser.train(sentences, [])
    return parser


def learnt(sentences, *overrides):
    return fast_points(trained(sentences, *overrides))


@pytest.fixture(scope="module")
def demo():
    return load_corpus("setting=len40_punct").train[:300]


@pytest.mark.parametrize(
    ("data", "token", "tag", "is_flagged", "kind"),
    [
        ("ptb_len40_punct", ";", ":", True, "stop"),
        ("ptb_len40_punct", ":", ":", True, "skipped"),
        ("ptb_len40_punct", "-lrb-", "-LRB-", True, "skipped"),
        ("ptb_len40_punct", "[unk]", "SYM", True, "skipped"),
        ("ptb_len40_punct", "$", "$", False, "skipped"),
        ("ptb_len40_nopunct", "$", "$", False, "skipped"),
        ("ptb_len40_punct", "%", "NN", False, "word"),
        ("ktb_len40_punct", "。", "PU", True, "stop"),
        ("ktb_len40_punct", "-", "PU", True, "stop"),
        ("ktb_len40_punct", "[unk]", "PU", True, "stop"),
        ("ktb_len40_punct", "「", "-LRB-", True, "skipped"),
        ("ktb_len40_punct", "、", "NP", False, "word"),
        ("ktb_len10_nopunct", "（", "-LRB-", True, "word"),
        ("ptb_len40_punct", "،", ",", True, "stop"),
        ("ptb_len40_punct", "«", "``", True, "skipped"),
        # Plain text
        *(("ptb_len40_punct", mark, "X", True, "stop") for mark in "،۔؟।።。"),
        ("ptb_len40_punct", "：", "X", True, "skipped"),
        ("ktb_len40_punct", "。", "X", True, "stop"),
        ("ktb_len40_punct", "、", "X", True, "stop"),
        ("ktb_len40_punct", "――", "X", True, "stop"),
        ("ktb_len40_punct", "「", "X", True, "skipped"),
        ("ktb_len40_punct", '"', "X", True, "skipped"),
        ("ktb_len10_nopunct", "。", "X", True, "stop"),
        ("ptb_len40_punct", ",", "X", True, "stop"),
        ("ptb_len40_punct", "/", "X", True, "skipped"),
    ],
)
def test_kinds_of_token(data, token, tag, is_flagged, kind):
    example = Sentence(("a", token, "b"), ("A", tag, "B"), (False, is_flagged, False))
    _, top = learnt([example], f"data={data}")["a", 1, 1]
    met = {"stop": [], "skipped": ["b"], "word": [token]}[kind]
    assert [word for (_, word), _ in top] == met


def test_without_stops_all_marks_are_skipped(demo):
    words_only = [each.keeping([not mark for mark in each.punctuation]) for each in demo]
    assert learnt(demo, "model.stops=false") == learnt(words_only) != learnt(demo)


def test_letter_case_is_ignored():
    assert learnt([sentence("The dog -LRB- THE")]) == learnt([sentence("the dog -lrb- the")])


def test_marks_come_back_under_the_lowest_common_ancestor_or_the_root():
    parser = trained([sentence("a b")] * 3)
    texts = ["a b", ": a : b .", "a , b", "a .", "a", ", .", "."]
    assert [tree.spans() for tree in parser.parse([sentence(text) for text in texts])] == [
        [(0, 2), (0, 2)],
        [(0, 5), (1, 4)],
        [(0, 3), (0, 1), (2, 3)],
        [(0, 2), (0, 1)],
        [(0, 1), (0, 1)],
        [(0, 2)],
        [],
    ]


def test_the_seed_counts_only_when_shuffling(demo):
    assert not make_parser("ccl").uses_seed
    assert learnt(demo, "seed=1") == learnt(demo, "seed=2")
    assert make_parser("ccl", "model.shuffle=true").uses_seed
    first, again, other = (learnt(demo, "model.shuffle=true", f"seed={n}") for n in (1, 1, 2))
    assert first == again != other


def test_a_sentence_at_the_token_limit_is_learnt_and_parsed(demo):
    words = [word for each in demo for word in each.words if word.isalpha()]
    longest = sentence(" ".join(random.Random(0).choices(words, k=ccl_module.CCL.token_limit)))
    assert trained([*demo, longest]).parse([longest])[0].is_nested()


def test_an_empty_dev_set_will_do(project):
    bank = write_bank(project / "bank", sizes=(40, 0, 12))
    assert (bank / "dev").stat().st_size == 0
    result = succeed("run", "model=ccl", "dataset=custom", f"dataset.root={bank}")
    assert "this run" in result.stdout


def test_block_size_changes_nothing(demo, monkeypatch):
    whole = learnt(demo, "model.passes=2")
    monkeypatch.setattr(ccl_module, "_BLOCK", 7)
    assert learnt(demo, "model.passes=2") == whole == learnt(demo * 2)


def test_training_again_starts_afresh(demo):
    parser = trained(demo[100:])
    parser.train(demo[:100], [])
    assert fast_points(parser) == learnt(demo[:100])


@pytest.mark.parametrize("option", ["top_labels=0", "top_labels=1000", "passes=0", "stops=2"])
def test_wrong_options_are_named(option):
    with pytest.raises(TreebenchError, match=f"model.{option.split('=')[0]} must be"):
        make_parser("ccl", f"model.{option}")


def test_a_saved_lexicon_comes_back_whole(demo, tmp_path):
    parser, loaded = trained(demo[:200]), make_parser("ccl")
    parser.save(tmp_path)
    loaded.load(tmp_path)
    assert fast_points(loaded) == fast_points(parser)
    assert loaded.parse(demo) == parser.parse(demo)
    with pytest.raises(TreebenchError, match="other options"):
        make_parser("ccl", "model.top_labels=5").load(tmp_path)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("label", lambda array: array + 1000),
        ("label", lambda array: array - 1),
        ("label", lambda array: array.astype(np.float32)),
        ("size", lambda array: array + 1),
        ("further", lambda array: array + len(array)),
        ("strength", lambda array: array * np.nan),
        ("stops", lambda array: array[:1]),
        ("updates", lambda array: array[:3]),
    ],
)
def test_wrong_arrays_are_refused_even_under_a_right_checksum(demo, tmp_path, name, damage):
    trained(demo).save(tmp_path)
    with open_model(tmp_path) as (facts, arrays):
        save_model(tmp_path, {"words": facts["words"]}, {**arrays, name: damage(arrays[name])})
    with pytest.raises(TreebenchError, match=f"damaged.*{name}"):
        make_parser("ccl").load(tmp_path)


@pytest.mark.parametrize("words", [None, ["a"], ["a", "a"], [1, 2], list("abcdefgh")])
def test_a_damaged_word_list_is_refused(tmp_path, words):
    trained([sentence("a b")]).save(tmp_path)
    (tmp_path / "model.json").write_text(json.dumps({"format": 1, "words": words}))
    with pytest.raises(TreebenchError, match="damaged"):
        make_parser("ccl").load(tmp_path)
