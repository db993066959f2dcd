"""The scores of Kim, Dyer and Rush (2019). The figures for the WSJ sample are from their scorer."""

from statistics import fmean

import pytest

from tests.eval.commands import records
from tests.eval.invented_runs import invent
from tests.helpers import load_corpus, make_parser, needs_data
from treebench.data.protocols import KIM2019
from treebench.data.trees.brackets import parse_tree
from treebench.eval.diagnostics.recall import FoundSpans, label_recall
from treebench.eval.metrics import METRICS
from treebench.eval.metrics.base import total
from treebench.eval.scores import predicted_spans, score, tally
from treebench.eval.upper_bound import binarised

LABELS = {"NP": 1612, "VP": 801, "PP": 617, "SBAR": 175, "ADJP": 59, "ADVP": 26}


@needs_data
@pytest.mark.parametrize(
    ("model", "matched", "sentence_f1", "corpus_f1", "recalls"),
    [
        ("lbranch", 270, 7.9880, 6.5312, [11.3524, 0.3745, 4.8622, 5.7143, 3.3898, 11.5385]),
        ("rbranch", 1501, 38.4785, 36.3087, [23.9454, 77.6529, 40.1945, 76.5714, 25.4237, 30.7692]),
        ("ubound", 3484, 83.9352, 84.2767, [100] * 6),
    ],
)
def test_the_wsj_sample(model, matched, sentence_f1, corpus_f1, recalls):
    corpus = load_corpus("dataset=wsj_sample", "setting=len150_nopunct", "protocol=kim2019")
    gold = corpus.gold()
    trees = (
        list(map(binarised, gold)) if model == "ubound" else make_parser(model).parse(corpus.test)
    )
    counts = tally(zip(gold, trees, strict=True), KIM2019)
    assert total(counts.matches(METRICS["kim2019"])) == (matched, 4784, 3484)
    scores = counts.scores()["all"]
    assert [round(scores[name], 4) for name in ("kim2019", "kim2019_corpus")] == [
        sentence_f1,
        corpus_f1,
    ]
    found = FoundSpans()
    for wanted, tree in zip(gold, trees, strict=True):
        found.add(wanted, predicted_spans(tree, KIM2019))
    by_label = found.by_label()
    assert {label: by_label[label].gold for label in LABELS} == LABELS
    assert [round(by_label[label].percent, 4) for label in LABELS] == recalls


@needs_data
@pytest.mark.parametrize(
    ("model", "corpus_f1"), [("lbranch", 6.3440), ("rbranch", 35.9435), ("ubound", 84.2767)]
)
def test_our_trees_give_tn_pcfgs_figures_by_its_rule(model, corpus_f1):
    """It drops every span over the whole sentence, and counts each copy of a missed span."""
    corpus = load_corpus("dataset=wsj_sample", "setting=len150_nopunct", "protocol=kim2019")
    gold = corpus.gold()
    trees = map(binarised, gold) if model == "ubound" else make_parser(model).parse(corpus.test)
    right = wrong = with_duplicates = 0
    for pair in zip(gold, trees, strict=True):
        wanted, found = ([s for s in t.spans() if 1 < s[1] - s[0] < len(t)] for t in pair)
        with_duplicates += sum(end - start > 1 for start, end in pair[0].spans()[1:])
        right += len(set(found) & set(wanted))
        wrong += len(set(found) - set(wanted)) + sum(span not in found for span in wanted)
    assert with_duplicates == 3730
    assert round(200 * right / (2 * right + wrong), 4) == corpus_f1


@needs_data
def test_random_trees_score_as_zhaos_do():
    corpus = load_corpus("dataset=wsj_sample", "setting=len150_nopunct", "protocol=kim2019")
    gold, scores = corpus.gold(), []
    for seed in range(20):
        parser = make_parser("random", f"seed={seed}")
        parser.train([], [])
        scores.append(score(gold, parser.parse(corpus.test), KIM2019)["all"]["kim2019"])
    # His 16.6 ± 0.7 is of 20 draws too, so the two means have a standard error of 0.22.
    assert fmean(scores) == pytest.approx(16.6, abs=0.5)


RIGHT = "(X (T a) (X (T b) (T c)))"


@pytest.mark.parametrize(
    ("gold", "predicted", "f1"),
    [
        ("(S (T a) (T b))", "(X (T a) (T b))", 100),
        ("(S (VP (T a) (T b)))", "(X (T a) (T b))", 0),
        ("(S (T a) (T b) (T c))", RIGHT, 0),
        ("(S (VP (T a) (NP (T b) (T c))))", RIGHT, 200 / 3),
        ("(S (NP (T a)) (VP (S (VP (T b) (T c)))))", RIGHT, 100),
        ("(S (VP (T a)))", "(T a)", None),
    ],
    ids=["two words", "two under a doubled root", "flat", "doubled root", "chains", "one word"],
)
def test_one_sentence(gold, predicted, f1):
    scores = score([parse_tree(gold)], [parse_tree(predicted)], KIM2019)["all"]
    assert scores["kim2019"] == scores["kim2019_corpus"] == pytest.approx(f1)


def test_one_word_sentences_do_not_count_and_two_word_ones_only_in_the_mean():
    gold = ["(T a)", "(S (T a) (T b))", "(S (NP (T a) (T b)) (T c))"]
    predicted = ["(T a)", "(X (T a) (T b))", RIGHT]
    scores = score(map(parse_tree, gold), map(parse_tree, predicted), KIM2019)["all"]
    assert (scores["kim2019"], scores["kim2019_corpus"]) == (50, 0)


def test_recall_counts_each_node_of_a_chain_but_not_the_root():
    gold = parse_tree("(S (VP (NP (T a)) (NP-TMP=1 (NP (T b) (T c)))))")
    assert label_recall([gold], [parse_tree(RIGHT)], KIM2019) == {"NP": 100, "VP": 0}


def test_published_figures_stand_only_beside_the_whole_of_section_23(tmp_path, tables):
    data = {"dataset": "ptb", "protocol": "kim2019", "setting": "len40_nopunct"}
    invent(tmp_path / "a", "cpcfg", 54.0, timing={"parse_sentences": 2416}, **data)
    found = records(tables("--paper", "--format", "tsv"))
    published = {each["metric"]: each["paper_f1"] for each in found if each["paper_f1"]}
    assert published == {"kim2019": "55.20", "kim2019_max": "60.10"}
    assert "−1.20" in tables("--paper")

    invent(tmp_path / "a", "cpcfg", 54.0, timing={"parse_sentences": 245}, **data)
    assert "55.20" not in tables("--paper")
