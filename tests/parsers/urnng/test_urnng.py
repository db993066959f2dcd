import itertools
import logging
import math
import random
from collections import Counter

import pytest
import torch
from torch.testing import assert_close

from tests.helpers import binary_trees, make_parser, needs_gpu, sentence
from tests.parsers.urnng import oracle
from treebench.data.vocabulary import Vocabulary
from treebench.parsers.shared.charts.spans import Inside
from treebench.parsers.shared.neural.model import Position
from treebench.parsers.shared.neural.trainer import Trainer
from treebench.parsers.urnng import parser as module
from treebench.parsers.urnng.plan import Plan
from treebench.support.errors import TreebenchError

WORDS = "a b c d e"


def small(*overrides, dtype=torch.float64, scale=8):
    """Large weights, so that trees differ clearly under both networks."""
    sizes = ["model.hidden=6", "model.q_hidden=3", "model.dropout=0"]
    parser = make_parser("urnng", *sizes, *overrides)
    parser.initialise([sentence(WORDS)])
    with torch.no_grad():
        for parameter in parser.network.to(dtype).parameters():
            parameter *= scale
    return parser


def random_batch(length, size=3):
    rng = random.Random(length)
    return [sentence(" ".join(rng.choices(WORDS.split(), k=length))) for _ in range(size)]


def ids(parser, each):
    return parser.vocabulary.ids(each.words)


def gradients(parser, value):
    parameters = dict(parser.network.named_parameters())
    return torch.autograd.grad(value, parameters, materialize_grads=True)


def loss_of(parser, batch, position):
    return sum(loss.objective for loss in parser.losses(batch, position))


@pytest.fixture
def drawn(monkeypatch):
    """Every tree that is sampled."""
    trees, sample = [], Inside.sample

    def recording(self, count):
        trees.extend(new := sample(self, count))
        return new

    monkeypatch.setattr(Inside, "sample", recording)
    torch.manual_seed(0)
    return trees


def plain_loss(parser, batch, trees, weight, q_learns, drop=oracle.keep):
    count = parser.samples
    return -sum(
        oracle.objective(
            parser.network, ids(parser, each), trees[n * count :][:count], weight, q_learns, drop
        )
        for n, each in enumerate(batch)
    ) / len(batch)


class Warp(torch.nn.Module):
    """A stand-in for dropout that is not random, but shows wherever it is applied."""

    def forward(self, values):
        return 1.3 * values + 0.1


@pytest.mark.parametrize("length", [2, 3, 6])
@pytest.mark.parametrize(("position", "weight"), [(Position(0, 0.6), 0.3), (Position(2, 0.5), 1)])
@pytest.mark.parametrize(("dropout", "merge"), [(0, False), (0.5, False), (0.5, True)])
def test_loss_and_gradients_equal_the_plain_model(length, position, weight, dropout, merge, drawn):
    parser = small("model.samples=3", f"model.dropout={dropout}", f"model.merge_samples={merge}")
    batch = random_batch(length)
    drop = parser.network.p.dropout = parser.network.q.dropout = Warp()
    loss = loss_of(parser, batch, position)
    expected = plain_loss(parser, batch, drawn, weight, position.epoch == 0, drop)
    assert_close(loss, expected)
    assert_close(gradients(parser, loss), gradients(parser, expected))


def test_a_batch_in_pieces_in_float32_equals_the_plain_model(drawn, monkeypatch):
    monkeypatch.setattr(module, "WORDS_AT_ONCE", 40)
    parser, batch = small("model.samples=3", dtype=torch.float32), random_batch(5)
    pieces = [loss.objective for loss in parser.losses(batch, Position(0, 0.6))]
    expected = plain_loss(parser, batch, drawn, 0.3, q_learns=True)
    assert len(pieces) == 2
    assert_close(gradients(parser, sum(pieces)), gradients(parser, expected), atol=1e-4, rtol=1e-4)


def test_bf16_gradients_are_close_to_float32():
    parser, batch = small("model.hidden=32", dtype=torch.float32, scale=2), random_batch(8)
    found = []
    for low in (False, True):
        torch.manual_seed(0)
        with torch.autocast("cpu", torch.bfloat16, enabled=low):
            loss = loss_of(parser, batch, Position(0, 0.5))
        found.append(gradients(parser, loss))
    for name, exact in found[0].items():
        if not name.startswith("q."):
            assert 0 < (found[1][name] - exact).norm() < 0.02 * exact.norm(), name


@pytest.mark.parametrize(("text", "samples"), [("a b c a", 2), ("b a d", 4)])
def test_the_estimator_averages_to_the_gradient_of_the_exact_bound(text, samples, monkeypatch):
    parser, batch = small(f"model.samples={samples}"), [sentence(text)]
    words, trees, weight = ids(parser, batch[0]), binary_trees(0, len(batch[0])), 0.4
    log_q = oracle.log_q(parser.network, words)
    rewards = torch.stack([oracle.reward(parser.network, words, tree, weight) for tree in trees])
    exact = gradients(parser, (log_q.exp() * (rewards - weight * log_q)).sum())
    mean = 0
    for chosen in itertools.product(range(len(trees)), repeat=samples):
        monkeypatch.setattr(Inside, "sample", lambda *_, c=chosen: [trees[k] for k in c])
        probability = log_q[list(chosen)].sum().exp().item()
        mean = mean - probability * loss_of(parser, batch, Position(0, 0.8))
    assert exact["q.features.weight"].norm() > 0.01
    assert_close(gradients(parser, mean), exact)


def test_perplexity_and_sentence_probabilities_converge_on_the_sum_over_all_trees():
    parser = small(scale=5)
    batch = [*random_batch(5, 2), *random_batch(3, 1), *random_batch(2, 1), sentence("a")]
    exact = []
    for each in batch:
        joint = [
            sum(oracle.log_p(parser.network, ids(parser, each), tree, with_end=False))
            for tree in binary_trees(0, len(each))
        ]
        exact.append(torch.stack(joint).logsumexp(0).item())
    errors = []
    for parser.test_samples in (2, 8000):
        # The last sentence is too short to count.
        errors.append(abs(math.log(parser.perplexity(batch)) + sum(exact[:-1]) / 15))
    assert errors[1] < 0.002 < errors[0] / 5
    assert parser.sentence_log_probabilities(batch) == pytest.approx(exact, abs=0.03)


def test_a_run_records_the_dev_estimate_unless_asked_for_the_full_one():
    parser, batch = small("model.test_samples=20"), random_batch(6)
    assert (
        parser.recorded_perplexity(batch) == parser.evaluate(batch, parser.validate)["perplexity"]
    )
    assert parser.recorded_perplexity(batch) != parser.perplexity(batch)
    parser.full_perplexity = True
    assert parser.recorded_perplexity(batch) == parser.perplexity(batch)


def test_span_marginals_are_sums_over_all_trees():
    parser = small()
    batch = [each for length in (5, 1, 2, 4) for each in random_batch(length, 2)]
    for each, found in zip(batch, parser.span_marginals(batch), strict=True):
        expected = Counter()
        log_q = oracle.log_q(parser.network, ids(parser, each))
        for tree, probability in zip(binary_trees(0, len(each)), log_q.exp().tolist(), strict=True):
            expected.update(dict.fromkeys(tree, probability))
        assert found == pytest.approx(dict(expected))


def test_dev_figures_do_not_depend_on_the_number_of_training_samples():
    parsers = [small(f"model.samples={samples}") for samples in (2, 9)]
    first, second = (parser.evaluate(random_batch(6), parser.validate) for parser in parsers)
    assert first == second


@pytest.mark.parametrize(
    ("dropout", "merge", "distinct"), [(0, False, 1), (0.5, True, 2), (0.5, False, 8)]
)
def test_which_equal_trees_share_their_dropout(dropout, merge, distinct):
    parser = small(f"model.dropout={dropout}", f"model.merge_samples={merge}", "model.hidden=20")
    plan = parser.plan([sentence("a b")] * 2, [[(0, 2)]] * 8, with_end=True)
    words, _ = parser.network.log_joint(plan)
    assert words.unique().numel() == distinct


def test_merged_samples_share_no_dropout_within_one_tree():
    """So each tree's reward has the distribution that it has unmerged, even if words repeat."""
    trees = binary_trees(0, 6)
    plan = Plan.of([[3] * 6], trees, with_end=True, merge="samples")
    assert len(plan.leaves) == 8
    for rows in (plan.word_rows, plan.action_contexts):
        assert all(len(set(row)) == len(row) for row in rows.tolist())
    assert len(plan.entry_nodes) < plan.action_contexts.numel() / 2


def test_merging_leaves_the_work_of_one_tree():
    trees = [binary_trees(0, 4)[2]] * 50
    plan = Plan.of([[3, 4, 5, 6]], trees, with_end=False, merge="everything")
    assert (len(plan.leaves), len(plan.entry_nodes), len(plan.word_contexts)) == (5, 7, 4)


def test_the_probability_of_an_action_is_clamped():
    parser = small()
    torch.nn.init.constant_(parser.network.p.action.bias, -100)
    plan = parser.plan([sentence("a b")], [[(0, 2)]], with_end=False)
    _, actions = parser.network.log_joint(plan)
    assert actions.item() == pytest.approx(math.log(1e-7))


def test_parses_and_dev_figures_follow_from_all_trees():
    parser = small(scale=20)
    batch = [each for length in range(1, 7) for each in random_batch(length, 4)]
    logs = [oracle.log_q(parser.network, ids(parser, each)) for each in batch]
    best = [binary_trees(0, len(each))[log.argmax()] for each, log in zip(batch, logs, strict=True)]
    assert [tuple(tree.spans()) for tree in parser.parse(batch)] == best
    figures = parser.evaluate(batch, parser.validate)
    entropy = -sum((log.exp() * log).sum().item() for log in logs)
    assert figures["entropy"] == pytest.approx(entropy / 20)
    for name, place in (("right_branching", 0), ("left_branching", -1)):
        count = sum(tree == binary_trees(0, len(tree) + 1)[place] for tree in best[8:])
        assert figures[name] == count / 16


def test_collapse_is_reported(caplog):
    parser, batch = small(), random_batch(7)
    with caplog.at_level(logging.WARNING, "treebench"):
        parser.evaluate(batch, parser.validate)
        assert not caplog.records
        # With equal scores every split is the leftmost.
        for parameter in parser.network.q.score.parameters():
            torch.nn.init.zeros_(parameter)
        parser.evaluate(batch, parser.validate)
    assert "collapsed: 100% of its dev parses are purely right-branching" in caplog.text


def test_the_longest_sentence_allowed_is_parsed_though_it_outruns_the_table_of_positions():
    parser = small(dtype=torch.float32)
    (tree,) = parser.parse(random_batch(parser.token_limit, 1))
    assert tree.is_nested() and len(set(tree.spans())) == parser.token_limit - 1


def test_parameter_counts():
    parser = make_parser("urnng")
    parser.vocabulary = Vocabulary([str(number) for number in range(13_239)])
    with torch.device("meta"):
        network = parser.build()
    assert sum(each.numel() for each in network.parameters()) == 13_280_378 + 651 * 13_239
    assert sum(each.numel() for each in network.q.parameters()) == 2_286_277


def test_each_parameter_has_its_optimiser_rate_and_clip():
    parser = small()
    found = [
        (id(parameter), (type(each.optimiser).__name__, group["lr"], each.max_norm))
        for each in parser.optimisers()
        for group in each.optimiser.param_groups
        for parameter in group["params"]
    ]
    assert len(found) == len(list(parser.network.parameters()))
    for name, parameter in parser.network.named_parameters():
        sgd = ("SGD", 0.1 if name.startswith("p.action") else 1, 5)
        assert dict(found)[id(parameter)] == (("Adam", 1e-4, 1) if name.startswith("q.") else sgd)


def test_q_stops_learning_after_its_epochs():
    parser = small("model.q_epochs=2", dtype=torch.float32)
    trainer, weight = Trainer(parser), parser.network.q.features.weight
    for epoch, learns in enumerate([True, True, False]):
        before = weight.detach().clone()
        trainer.step(random_batch(4), Position(epoch, 0.5))
        assert torch.equal(before, weight) != learns


def test_rates_halve_from_the_first_bad_epoch_after_the_eighth():
    parser = make_parser("urnng")
    losses = [9, 8, 7, 6, 5, 4, 3, 5, 2, 2, 1, 0.9, 0.8, 0.7, 0.6]
    history = [{"dev": {"loss": loss}} for loss in losses]
    scales = [parser.rate_scale(history[:done]) for done in range(13)]
    assert scales == [1] * 10 + [0.5, 0.25, 0.125]
    assert [done for done in range(16) if parser.is_done(history[:done])] == [15]
    assert not make_parser("urnng", "model.lr=0.01").is_done(history[:1])


def test_one_sample_is_enough_only_if_q_never_learns():
    with pytest.raises(TreebenchError, match="samples must be at least 2"):
        make_parser("urnng", "model.samples=1")
    parser = small("model.samples=1", "model.q_epochs=0")
    assert loss_of(parser, random_batch(3), Position(0, 0)).isfinite()


@needs_gpu
def test_the_gpu_agrees_with_the_plain_model_on_the_cpu(drawn):
    parser, batch = small("device=cuda", "model.samples=3"), random_batch(6)
    on_cpu = small("model.samples=3")
    on_cpu.network.load_state_dict(parser.network.state_dict())
    found = gradients(parser, loss_of(parser, batch, Position(0, 0.6)))
    expected = gradients(on_cpu, plain_loss(on_cpu, batch, drawn, 0.3, q_learns=True))
    assert_close(found, expected, check_device=False)
    assert parser.parse(batch) == on_cpu.parse(batch)


@needs_gpu
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.slow
def test_it_learns_on_a_gpu(precision):
    options = ["device=cuda", "model.hidden=32", f"trainer.precision={precision}"]
    # SGD at rate 1 swings for three epochs, in which the processor's rounding decides the figure.
    parser = make_parser("urnng", *options, "trainer.max_epochs=6")
    batch = [sentence(WORDS)] * 320
    assert parser.train(batch, batch[:4]).dev["perplexity"] < 1.5
