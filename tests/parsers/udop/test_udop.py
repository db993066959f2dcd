import math
import random

import numpy as np
import pytest

from tests.helpers import binary_trees, load_corpus, make_parser, sentence
from tests.parsers.udop import oracle
from treebench.parsers.shared.storage import open_model, save_model
from treebench.parsers.udop import chart, estimates
from treebench.parsers.udop.weights import fragments
from treebench.support.errors import TreebenchError

TOY = [sentence(text) for text in ("D N V", "D N V D N", "N V D N")]


def trained(sentences, *overrides):
    parser = make_parser("udop", *overrides)
    parser.notes = parser.train(sentences, []).notes
    return parser


def log_probability(parser, each):
    unused = np.zeros_like(parser.rules.weights)
    return chart.add_expected_counts(parser.rules, np.array(parser.coded(each)), 1, unused)


def random_sentences(seed, tags, lengths):
    rng = random.Random(seed)
    return [sentence(" ".join(rng.choices(tags, k=length))) for length in lengths]


def tags_of(sentences):
    return [each.tags for each in sentences if len(each) > 1]


def assert_parses_as_listed(parser, model, test):
    for each, found, tree in zip(
        test, parser.span_marginals(test), parser.parse(test), strict=True
    ):
        marginals = oracle.analyse(model, each.tags)[1]
        assert found == pytest.approx(marginals, abs=1e-9)
        scores = {spans: sum(map(marginals.get, spans)) for spans in binary_trees(0, len(each))}
        assert tuple(tree.spans()) == max(scores, key=lambda spans: round(scores[spans], 9))


@pytest.mark.parametrize(
    ("correction", "totals", "seen", "unseen"),
    [
        ("none", [86, 92], [0.211418198, 0.371789, 0.289569], [0.002683897, 0.502167, 0.545142]),
        ("equal", [21, 54], [0.198579265, 0.389952, 0.294512], [0.003337350, 0.517282, 0.533964]),
    ],
)
def test_the_check_values_by_listing_fragments_and_by_the_chart(correction, totals, seen, unseen):
    counts = oracle.fragment_counts(tags_of(TOY), "tree", correction)
    assert len(counts) == 100
    by_label = [sum(n for key, n in counts.items() if key[0] == label) for label in "SX"]
    assert [*by_label, counts["X", ("D", "N")]] == pytest.approx([*totals, 13])
    parser = trained(TOY, "model.tree_weight=tree", f"model.correction={correction}")
    assert parser.notes["rules"] == 41
    for each, expected in (TOY[1], seen), (sentence("N V D N V"), unseen):
        listed = oracle.analyse(oracle.normalised(counts), each.tags)[:2]
        charted = math.exp(log_probability(parser, each)), *parser.span_marginals([each])
        for total, marginals in listed, charted:
            assert total == pytest.approx(expected[0], abs=1e-9)
            assert [marginals[0, 2], marginals[2, 5]] == pytest.approx(expected[1:], abs=1e-6)


def test_the_check_tree_and_the_numbers_of_fragments():
    (tree,) = trained(TOY, "model.tree_weight=tree").parse(TOY[1:2])
    assert tree.spans() == [(0, 5), (0, 3), (0, 2), (3, 5)]
    assert fragments(6)[1:] == [0, 1, 4, 16, 66, 280]


@pytest.mark.parametrize("tree_weight", ["bod", "sentence", "tree"])
@pytest.mark.parametrize("correction", ["equal", "none"])
def test_parsing_equals_listing_all_derivations(tree_weight, correction):
    train = random_sentences(tree_weight, "abc", [1, 2, 3, 3, 4, 5, 7, 8]) * 2 + TOY[:1]
    parser = trained(train, f"model.tree_weight={tree_weight}", f"model.correction={correction}")
    model = oracle.normalised(oracle.fragment_counts(tags_of(train), tree_weight, correction))
    test = random_sentences(1, "aabbcz", [2, 3, 4, 5, 6, 6])
    assert_parses_as_listed(parser, model, [*test, train[5], train[6]])
    for each in test:
        total = oracle.analyse(model, each.tags)[0]
        assert log_probability(parser, each) == pytest.approx(math.log(total))


@pytest.mark.parametrize("longest", [2, 3, 4])
@pytest.mark.parametrize("training_length", [5, 6])
def test_long_sentences_use_only_short_frontiers(longest, training_length):
    train = random_sentences(0, "ab", [2, 3, 4, 4, 5, training_length])
    parser = trained(train, "model.exact_length=5", f"model.long_frontier={longest}")
    in_training = longest if training_length > 5 else 5
    counts = oracle.fragment_counts(tags_of(train), "bod", "equal", in_training)
    short, long = random_sentences(1, "ab", [3, 5]), random_sentences(1, "ab", [6, 7])
    assert_parses_as_listed(parser, oracle.normalised(counts), short)
    assert_parses_as_listed(parser, oracle.normalised(counts, longest), long)


@pytest.mark.parametrize("iterations", [0, 1, 3])
def test_uml_dop_equals_em_over_listed_fragments(iterations):
    train = random_sentences(2, "abc", [2, 2, 3, 3, 4, 4, 5, 5, 5, 4]) * 2
    parser = trained(train, "model.estimator=em", f"model.iterations={iterations}", "threads=2")
    model = oracle.uml_dop(tags_of(train), iterations)
    assert_parses_as_listed(parser, model, random_sentences(3, "abc", [3, 4, 5, 6]))
    assert parser.notes["log_likelihoods"] == sorted(parser.notes["log_likelihoods"])


def test_the_model_is_its_own_mirror_image():
    """So nothing in it can prefer branching to the right."""
    corpus = load_corpus("dataset=demo")
    train, test = corpus.train[:100], corpus.test[:10]
    forward = [sentence(" ".join(each.tags)) for each in (*train, *test)]
    backward = [sentence(" ".join(reversed(each.tags))) for each in forward]
    found = [trained(text[:100]).span_marginals(text[100:]) for text in (forward, backward)]
    for each, one, other in zip(test, *found, strict=True):
        assert one == pytest.approx(
            {(len(each) - j, len(each) - i): p for (i, j), p in other.items()}
        )


def test_running_out_of_room_for_frontiers_changes_nothing(monkeypatch):
    roomy = trained(TOY)
    monkeypatch.setattr(estimates, "_FIRST_ROOM", 3)
    assert np.array_equal(trained(TOY).rules.weights, roomy.rules.weights)


def test_the_longest_frontier_falls_with_the_length():
    lengths = [2, 12, 13, 150, 151, 500]
    assert list(map(make_parser("udop").longest_frontier, lengths)) == [2, 12, 4, 4, 3, 3]


@pytest.mark.slow
def test_a_sentence_at_the_token_limit_is_learnt_and_parsed():
    (longest,) = random_sentences(0, "DNV", [make_parser("udop").token_limit])
    (with_unknown_tags,) = random_sentences(0, "DNVz", [len(longest)])
    (marginals,) = trained([*TOY, longest]).span_marginals([with_unknown_tags])
    assert sum(marginals.values()) == pytest.approx(len(longest) - 1)


@pytest.mark.parametrize(
    ("estimator", "train", "needed"),
    [("frequency", ["a"], "a training sentence"), ("em", ["a", "a b"], "two training sentences")],
)
def test_too_little_text_is_named(estimator, train, needed):
    with pytest.raises(TreebenchError, match=f"needs {needed} of at least 2 words"):
        trained(list(map(sentence, train)), f"model.estimator={estimator}")
    parser = trained(list(map(sentence, [*train, "b a"])), f"model.estimator={estimator}")
    assert parser.parse(random_sentences(0, "abz", [20]))[0].is_nested()


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("keys", lambda keys: keys[::-1]),
        ("keys", lambda keys: keys[1:]),
        ("probabilities", lambda table: table * np.nan),
    ],
)
def test_wrong_arrays_are_refused_even_under_a_right_checksum(tmp_path, name, damage):
    trained(TOY).save(tmp_path)
    with open_model(tmp_path) as (facts, arrays):
        del facts["checksum"]
        save_model(tmp_path, facts, {**arrays, name: damage(arrays[name])})
    with pytest.raises(TreebenchError, match=r"damaged.*ValueError"):
        make_parser("udop").load(tmp_path)
