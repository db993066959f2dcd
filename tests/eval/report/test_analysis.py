import random
from statistics import fmean

import pytest

from tests.eval.report.samples import GOLD, MARKUP, PREDICTED, write_trials
from tests.helpers import binary_trees, sentence
from treebench.data.protocols import ACL2020
from treebench.data.trees.brackets import parse_tree
from treebench.eval.report.analysis import agreement, f1_by_length, numbered_spans, sides
from treebench.eval.report.contents import file_names
from treebench.eval.report.training import read_tunings
from treebench.eval.results.systems import read_runs
from treebench.eval.scores import score, tally


def test_sides_of_branching_and_flat_trees():
    words = sentence("a b c d e")
    assert sides([words.tree([(0, 2), (0, 3), (0, 4)])]) == {"left": 3}
    assert sides([words.tree([(1, 5), (2, 5), (3, 5)])]) == {"right": 3}
    repeated = words.tree([(0, 5), (0, 5), (0, 1), (1, 4), (1, 4), (2, 4)])
    assert sides([repeated, sentence("a").tree([])]) == {"middle": 1, "right": 1}


def test_agreement_is_the_mean_f1_between_different_runs():
    rng = random.Random(0)
    sentences = [sentence("w " * length) for length in (1, 2, 3, 5, 6, 6)]
    systems = [
        [[s.tree(rng.choice(binary_trees(0, len(s)))) for s in sentences] for _ in range(seeds)]
        for seeds in (3, 1, 2)
    ]
    table = agreement([list(map(numbered_spans, runs)) for runs in systems])
    for ours, row in zip(systems, table, strict=True):
        for theirs, found in zip(systems, row, strict=True):
            pairs = [(a, b) for a in ours for b in theirs if a is not b]
            scores = [score(a, b, "acl2020")["all"]["micro"] for a, b in pairs]
            assert found == (pytest.approx(fmean(scores)) if pairs else None)


def test_f1_by_length():
    pairs = zip(map(parse_tree, GOLD), map(parse_tree, PREDICTED), strict=True)
    found = f1_by_length(tally(pairs, ACL2020))
    assert found["micro"] == {(3, 4): 0, (5, 6): pytest.approx(200 * 4 / (5 + 7))}
    assert found["kim2019"] == {(3, 4): 0, (5, 6): pytest.approx((200 * 2 / (3 + 4) + 100) / 2)}


def test_a_journal_is_read_as_the_tuner_writes_it(tmp_path):
    write_trials(tmp_path / "search")
    (tuning,) = read_tunings(read_runs(tmp_path))
    assert (tuning.finished, tuning.failed) == ({0: 90, 2: 80}, {1: MARKUP})
    assert (tuning.name, tuning.open, tuning.best, tuning.options) == ("search", 1, 2, "lr=0.2")


def test_file_names_are_plain_and_distinct():
    names = file_names(["a, b", "A b", "a_b_2", "../x", "-rf", "?", "日本" * 90, "日本" * 91])
    assert names[:6] == ["a_b", "A_b_2", "a_b_2_3", "x", "rf", "unnamed"]
    assert names[6] != names[7] and len(names[7].encode()) < 90
