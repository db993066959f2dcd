import math
import random
from itertools import islice

import numpy as np
import pytest

from tests.helpers import load_corpus, make_parser, sentence
from tests.parsers.feature_ccm import oracle
from treebench.parsers.feature_ccm.features import Features
from treebench.parsers.feature_ccm.lbfgs import maximise
from treebench.parsers.feature_ccm.likelihood import Likelihood
from treebench.parsers.shared.charts import compiled_spans
from treebench.parsers.shared.contexts.events import Events
from treebench.support.errors import TreebenchError

TOY = [sentence(text) for text in ("D N V", "D N V D N", "N V D N", "V")]


def trained(sentences, *overrides):
    parser = make_parser("feature_ccm", *overrides)
    parser.notes = parser.train(sentences, []).notes
    return parser


def set_up(train):
    """The features, the likelihood, and the place in the vector of each of the oracle's keys."""
    events, blocks = Events.collect(train)
    features = Features(events)
    places = features.by_template(np.arange(features.size))
    codes = {"#": 0} | {symbol: code for code, symbol in enumerate(events.symbols, 2)}
    found = {}
    for block in blocks:
        for lane, member in enumerate(block.members):
            for i, j in oracle.spans(train[member]):
                row = compiled_spans.row(block.length, j - i, i)
                (whole, ends, *sides), (context, *around) = oracle.events(train[member], i, j)
                found[whole] = places.whole[block.yields[row, lane]]
                found[ends] = places.ends[features._ends_of_yield[block.yields[row, lane]]]
                found[context] = places.context[block.contexts[row, lane]]
                for template, symbol in *sides, *around:
                    found[template, symbol] = getattr(places, template)[codes[symbol]]
    place_of = {(s, key): s * features.size + at for key, at in found.items() for s in (0, 1)}
    return features, Likelihood(features, blocks, 1), place_of


def random_model(seed, spread=1.0):
    rng = random.Random(seed)
    train = [tuple(rng.choices("abc", k=rng.randint(1, 5))) for _ in range(8)]
    features, likelihood, place_of = set_up(train)
    weights = {key: rng.gauss(0, spread) for key in place_of}
    vector = np.zeros(2 * features.size)
    vector[list(place_of.values())] = list(weights.values())
    return train, features, likelihood, place_of, weights, vector


def test_the_check_values():
    features, likelihood, place_of = set_up([each.tags for each in TOY])
    assert len(set(place_of.values())) == 96
    assert likelihood(np.zeros(2 * features.size))[0] == pytest.approx(-156.545536, abs=1e-6)
    _, gradient = likelihood(likelihood.ccm_weights())
    keys = (1, ("whole", ("D", "N"))), (1, ("first", "D")), (0, ("right", "#"))
    assert [np.linalg.norm(gradient), *(gradient[place_of[key]] for key in keys)] == pytest.approx(
        [6.000259, 0.053120, -0.128269, 0.316518], abs=1e-6
    )
    (marginals,) = trained(TOY, "model.iterations=0").span_marginals(TOY[1:2])
    assert [marginals[0, 2], marginals[2, 5]] == pytest.approx([0.463826, 0.356489], abs=1e-6)
    assert trained(TOY, "model.iterations=5").notes["log_likelihoods"] == pytest.approx(
        [-148.655175, -144.650358, -140.194261, -136.247920, -133.006610, -130.817208], abs=1e-6
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_likelihood_lists_all_trees_and_its_gradient_is_its_finite_difference(seed):
    train, _, likelihood, place_of, weights, vector = random_model(seed)
    value, gradient = likelihood(vector)
    assert value == pytest.approx(oracle.log_likelihood(weights, train), rel=1e-12)
    differences = np.zeros_like(gradient)
    for place in place_of.values():
        nudge = 1e-5 * (np.arange(len(vector)) == place)
        differences[place] = (likelihood(vector + nudge)[0] - likelihood(vector - nudge)[0]) / 2e-5
    np.testing.assert_allclose(gradient, differences, atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_parsing_lists_all_trees_with_seen_and_unseen_features(seed):
    _, features, _, _, weights, vector = random_model(seed)
    parser = make_parser("feature_ccm")
    parser.features, parser.weights = features, vector[features.size :] - vector[: features.size]
    rng = random.Random(seed)
    test = [sentence(" ".join(rng.choices("abcz", k=rng.randint(1, 6)))) for _ in range(15)]
    for each, tree, found in zip(
        test, parser.parse(test), parser.span_marginals(test), strict=True
    ):
        scores = oracle.tree_scores(weights, each.tags)
        assert tuple(tree.spans()) == max(scores, key=lambda spans: round(scores[spans], 9))
        assert found == pytest.approx(oracle.marginals(weights, each.tags))


def test_the_first_marginals_are_those_of_ccm_without_empty_spans():
    corpus = load_corpus("dataset=demo")
    ccm = make_parser("ccm", "model.iterations=1", "model.empty_spans=false")
    ccm.train(corpus.train, [])
    ours = trained(corpus.train, "model.iterations=0").span_marginals(corpus.test[:20])
    assert ours == list(map(pytest.approx, ccm.span_marginals(corpus.test[:20])))


def test_the_fitted_start_fits_the_counts_of_random_splits():
    features, likelihood, _ = set_up([each.tags for each in TOY])
    counts = likelihood.split_counts()
    parts = map(features.by_template, counts.reshape(2, -1))
    seen = [each[each > 1e-9] for part in parts for each in (part.whole, part.context)]
    best = sum(each @ np.log(each / each.sum()) for each in seen)
    start = make_parser("feature_ccm", "model.start=fitted")
    start.features = features
    first, fitted = (
        likelihood.given_counts(counts, weights)[0]
        for weights in (np.zeros(2 * features.size), start._start(likelihood))
    )
    assert 0 < best - fitted < 0.1 * (best - first)


def test_the_likelihood_stays_finite_where_products_leave_the_range_of_doubles():
    long = tuple(random.Random(0).choices("ab,", k=60))
    features, likelihood, place_of = set_up([long])
    vector = np.zeros(2 * features.size)
    vector[[place_of[0, ("first", "a")], place_of[1, ("last", ",")]]] = 30
    value, gradient = likelihood(vector)
    slope = (likelihood(vector * (1 + 1e-6))[0] - likelihood(vector * (1 - 1e-6))[0]) / 2e-6
    assert math.isfinite(value)
    assert gradient @ vector == pytest.approx(slope, rel=1e-6)


def test_lbfgs_finds_the_top_of_a_hill_past_a_region_without_values():
    top, steepness = np.array([0.1, -0.2, 0.05]), np.array([1.0, 30, 900])

    def hill(point):
        height = -steepness @ (point - top) ** 2 if abs(point).max() < 0.3 else math.nan
        return height, -2 * steepness * (point - top)

    *_, (point, _) = islice(maximise(hill, np.zeros(3)), 100)
    assert point == pytest.approx(top)


def test_threads_change_nothing():
    train = load_corpus("setting=len40_punct").train[:300]
    one, three = (trained(train, "model.iterations=3", f"threads={n}").weights for n in (1, 3))
    assert np.array_equal(one, three)


def test_long_sentences_can_be_left_out_of_training():
    parser = trained(TOY, "model.max_train_length=4")
    assert parser.notes["too_long"] == parser.notes["too_short"] == {"train": 1}
    assert np.array_equal(parser.weights, trained([TOY[0], TOY[2]]).weights)
    with pytest.raises(TreebenchError, match=r"at most 2 \(model.max_train_length\)"):
        trained(TOY, "model.max_train_length=2")


def test_the_least_training_text_parses_up_to_the_token_limit():
    parser = trained([sentence("a b")])
    longest = sentence(" ".join(random.Random(0).choices("abz", k=parser.token_limit)))
    assert parser.parse([longest])[0].is_nested()
