import random

import pytest
import torch

from tests.helpers import make_parser, sentence
from tests.parsers.onlstm import oracle
from tests.parsers.shared.neural.gradients import loss_and_gradient
from treebench.data.vocabulary import Vocabulary
from treebench.parsers.onlstm import network as network_module
from treebench.parsers.shared.charts.distances import distances_to_spans
from treebench.parsers.shared.neural.distance_parser import Targets
from treebench.parsers.shared.neural.model import Position
from treebench.support.errors import TreebenchError

rng = random.Random(0)
SENTENCES = [sentence(" ".join(rng.choices("abcdefg", k=n))) for n in (7, 1, 4, 2, 7)]
DROPOUTS = [f"{place}_dropout" for place in ("word", "input", "hidden", "output", "weight")]


def small_parser(dtype=torch.float64, **options):
    chosen = {"embedding": 6, "hidden": 12, "chunk": 3} | options
    parser = make_parser("onlstm", *(f"model.{key}={value}" for key, value in chosen.items()))
    parser.initialise(SENTENCES)
    generator = torch.Generator().manual_seed(1)
    for value in parser.network.to(dtype).eval().state_dict().values():
        value += 0.5 * torch.randn(value.shape, generator=generator)  # Far from uniform gates.
    return parser


def with_one_dropout(name):
    parser = small_parser(**dict.fromkeys(DROPOUTS, 0) | {name: 0.5})
    parser.network.train()
    torch.manual_seed(0)
    return parser


def our_loss(parser):
    (loss,) = parser.losses(SENTENCES, Position(0, 0))
    return loss.objective


def history(*losses):
    return [{"dev": {"loss": loss}} for loss in losses]


def test_parameter_counts_at_the_published_size():
    parser = make_parser("onlstm")
    parser.vocabulary = Vocabulary([str(number) for number in range(10_000)])
    with torch.device("meta"):
        network = parser.build()
    counts = [sum(p.numel() for p in part.parameters()) for part in (*network.layers, network)]
    assert counts == [7_496_160, 11_118_660, 2_607_360, 25_232_180]


@pytest.mark.parametrize("options", [{}, {"layers": 1, "distance_layer": 1, "chunk": 1}])
def test_loss_and_gradients_equal_the_equations(options):
    parser = small_parser(**options)
    ours, plain = our_loss(parser), oracle.loss(parser, SENTENCES)
    torch.testing.assert_close(
        loss_and_gradient(parser, ours), loss_and_gradient(parser, plain), rtol=0, atol=1e-12
    )


@pytest.mark.parametrize(("bf16", "tolerance"), [(False, 1e-5), (True, 0.05)])
def test_fast_precisions_follow_double_precision(bf16, tolerance):
    exact, fast = small_parser(), small_parser(torch.float32)
    with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
        loss = our_loss(fast)
    expected = loss_and_gradient(exact, our_loss(exact))[1:]
    assert (loss_and_gradient(fast, loss)[1:] - expected).norm() < tolerance * expected.norm()


@pytest.mark.parametrize(("layer", "decoder"), [(1, "left"), (2, "right"), (3, "unbiased")])
def test_trees_come_from_the_chosen_layer(layer, decoder):
    parser = small_parser(distance_layer=layer, decoder=decoder)
    plain = [oracle.run(parser, each)[2][layer - 1] for each in SENTENCES]
    assert parser.syntactic_distances(SENTENCES) == [pytest.approx(row) for row in plain]
    assert parser.parse(SENTENCES) == [
        each.tree(distances_to_spans(row, decoder))
        for each, row in zip(SENTENCES, plain, strict=True)
    ]


def test_probabilities_count_the_end_mark_and_no_penalty():
    parser = small_parser()
    plain = [oracle.run(parser, each)[1].detach() for each in SENTENCES]
    assert parser.word_surprisals(SENTENCES) == [pytest.approx(row[:-1].tolist()) for row in plain]
    totals = [-row.sum().item() for row in plain]
    assert parser.sentence_log_probabilities(SENTENCES) == pytest.approx(totals)
    assert parser.perplexity(SENTENCES) == pytest.approx(torch.cat(plain).mean().exp().item())


def test_a_word_is_dropped_wherever_it_stands_in_the_batch():
    parser = with_one_dropout("word_dropout")
    batch, seen = parser.encode(SENTENCES), []
    parser.network.layers[0].register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
    parser.network(batch)
    factors = seen[0][1:] / parser.network.embedding(batch.words.T)
    by_word = [set(factors[word == batch.words.T].flatten().tolist()) for word in range(3, 10)]
    assert {tuple(each) for each in by_word if each} == {(0,), (2,)}


@pytest.mark.parametrize("place", ["input", "hidden", "output"])
def test_each_sentence_keeps_one_mask_of_units_for_all_its_words(place, monkeypatch):
    parser = with_one_dropout(f"{place}_dropout")
    network, batch, seen = parser.network, parser.encode(SENTENCES[:1] * 8), []
    for layer in network.layers:
        layer.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
    monkeypatch.setattr(
        network_module,
        "target_log_probabilities",
        lambda features, *_: seen.append(features.view(8, 8, -1)),
    )
    network.predict(network.states(batch), Targets.of(batch))
    is_dropped = {"input": [0], "hidden": [1, 2], "output": [3]}[place]
    for number, values in enumerate(seen):
        zeros = values == 0
        assert (zeros == zeros[0]).all()
        assert (len(zeros[0].unique(dim=0)) > 1) == (number in is_dropped)


def test_the_recurrent_weights_that_are_kept_are_not_scaled_up(monkeypatch):
    layer, seen = with_one_dropout("weight_dropout").network.layers[0], []
    monkeypatch.setattr(network_module, "recur", lambda _, weight, chunks: seen.append(weight))
    layer(torch.zeros(2, 1, 6, dtype=torch.float64))
    assert (seen[0] / layer.from_state.weight).unique().tolist() == [0, 1]


def test_averaging_starts_once_an_epoch_is_worse_than_one_six_before():
    parser = make_parser("onlstm")
    losses = [9, 5, 6, 6, 6, 6, 6, 6] + [4] * 500
    starts = [parser.averaging_start(history(*losses[:done])) for done in (7, 8, 499, 500, 508)]
    assert starts == [None, 8, 8, 500, 500]
    assert parser.averaging_start(history(*range(600, 0, -1))) is None
    assert parser.rate_scale(history(*losses)) == 1


def test_adam_halves_its_rate_as_torchs_scheduler_does_and_never_averages():
    parser = make_parser("onlstm_small")
    losses = [rng.uniform(0, 5) - epoch / 10 for epoch in range(40)]
    optimiser = torch.optim.SGD([torch.zeros(1)], 1)
    scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, "min", 0.5, 2, 0, "abs")
    for done, loss in enumerate(losses, 1):
        scheduler.step(loss)
        assert parser.rate_scale(history(*losses[:done])) == optimiser.param_groups[0]["lr"]
    assert parser.rate_scale(history(*losses)) < 0.5
    assert parser.averaging_start(history(*losses)) is None


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("model.hidden=1155", "whole chunks"),
        ("model.embedding=10", "two or more"),
        ("model.layers=1", "distance_layer must be at most"),
        ("model.optimiser=adam", "a rate of its own"),
    ],
)
def test_options_that_do_not_go_together(override, cause):
    with pytest.raises(TreebenchError, match=cause):
        make_parser("onlstm", override)
