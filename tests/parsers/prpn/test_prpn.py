import itertools
import math
import random

import pytest
import torch

from tests.helpers import binary_trees, make_parser, sentence
from tests.parsers.prpn import oracle
from tests.parsers.shared.neural.gradients import loss_and_gradient
from treebench.data.vocabulary import Vocabulary
from treebench.parsers.prpn.cell import CellWeights
from treebench.parsers.prpn.reading import Inputs, Masks, read
from treebench.parsers.shared.charts.distances import distances_to_spans
from treebench.parsers.shared.neural.kernels.dropout import dropout_mask
from treebench.parsers.shared.neural.model import Position

SMALL = "embedding=6 hidden=8 memory=3 lookback=2 dropout=0 inner_dropout=0"
rng = random.Random(0)
SENTENCES = [sentence(" ".join(rng.choices("abcdefg", k=n))) for n in (7, 1, 4, 2, 7)]


def small_parser(options="", dtype=torch.float64):
    chosen = dict(pair.split("=") for pair in f"{SMALL} {options}".split())
    parser = make_parser("prpn", *(f"model.{key}={value}" for key, value in chosen.items()))
    parser.initialise(SENTENCES)
    generator = torch.Generator().manual_seed(1)
    for name, value in parser.network.to(dtype).state_dict().items():
        if value.is_floating_point():  # Away from the start, where gains are 1 and biases 0.
            noise = torch.randn(value.shape, generator=generator)
            value += 0.3 * (noise.abs() if name.endswith("running_var") else noise)
    return parser


def our_loss(parser):
    (loss,) = parser.losses(SENTENCES, Position(0, 0))
    return loss.objective


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize(
    "options",
    ["", "hard_gates=false memory=15", "tied=false residual_blocks=2 layers=3 lookback=0"],
)
def test_loss_and_gradients_equal_the_equations(options, training):
    parser = small_parser(options)
    parser.network.train(training)
    ours = loss_and_gradient(parser, our_loss(parser))
    # The layer norms' epsilon is the one departure: without it only rounding is left.
    for epsilon, tolerance in (0, 1e-8), (1e-6, 1e-4):
        plain = oracle.loss(parser, SENTENCES, training, epsilon)
        torch.testing.assert_close(ours, loss_and_gradient(parser, plain), rtol=0, atol=tolerance)


@pytest.mark.parametrize(("bf16", "tolerance"), [(False, 1e-4), (True, 0.1)])
def test_fast_precisions_follow_double_precision(bf16, tolerance):
    exact, fast = (
        small_parser("hard_gates=false resolution=2"),
        small_parser("hard_gates=false resolution=2", torch.float32),
    )
    with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
        loss = our_loss(fast)
    expected = loss_and_gradient(exact, our_loss(exact))[1:]
    assert (loss_and_gradient(fast, loss)[1:] - expected).norm() < tolerance * expected.norm()


@pytest.mark.parametrize("gate_scale", [1, 1e-8])
def test_written_out_backward_pass_with_dropout_and_nearly_shut_gates(gate_scale):
    torch.manual_seed(0)
    times, batch, size = 4, 2, 3
    per_time = times, batch, size
    shapes = [
        *Inputs((times, batch, 4 * size), per_time, (size, size), log_gates=(times, batch, 2)),
        *CellWeights((4 * size, size), (4 * size,), (4 * size,), (size,), (size,)),
    ]
    inputs = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    likes = [torch.empty(shape, dtype=torch.float64) for shape in (per_time, per_time, size)]
    masks = Masks(*(dropout_mask(like, 0.3, True) for like in likes))

    def run(drive, keys, key_weight, gates, *weights):
        log_gates = (gates.sigmoid() * gate_scale).log()
        return read(Inputs(drive, keys, key_weight, log_gates), CellWeights(*weights), masks)

    # A pass can be differentiated once, and gradcheck goes back twice through each.
    weights = torch.randn(per_time, dtype=torch.float64)
    gradients = torch.autograd.grad((run(*inputs) * weights).sum(), inputs)
    for number, gradient in enumerate(gradients):
        step = 1e-6 * torch.randn_like(gradient)
        after, before = (
            run(*inputs[:number], inputs[number] + sign * step, *inputs[number + 1 :])
            for sign in (1, -1)
        )
        change = ((after - before) * weights).sum().item() / 2
        assert change == pytest.approx((gradient * step).sum().item(), rel=1e-5)


@pytest.mark.parametrize(
    ("tied", "count"), [("true", 6_285_241), ("false", 6_285_241 + 200 * 13_239)]
)
def test_parameter_count_at_the_real_size(tied, count):
    parser = make_parser("prpn", f"model.tied={tied}")
    parser.vocabulary = Vocabulary([str(number) for number in range(13_239)])
    assert sum(each.numel() for each in parser.build().parameters()) == count


@pytest.mark.parametrize("decoder", ["right", "left", "unbiased"])
def test_parses_come_from_the_whole_models_distances(decoder):
    parser = small_parser(f"decoder={decoder}")
    distances, _ = oracle.distances(parser, oracle.embed(parser, SENTENCES), False)
    expected = [
        each.tree(distances_to_spans([d.item() for d in row[1:]], decoder))
        for each, row in zip(SENTENCES, distances, strict=True)
    ]
    assert parser.parse(SENTENCES) == expected
    for ours, plain in zip(parser.syntactic_distances(SENTENCES), distances, strict=True):
        assert ours == pytest.approx([d.item() for d in plain[1:]])


def test_surprisals_and_sentence_probabilities_equal_the_equations():
    parser = small_parser()
    plain = [row.tolist() for row in oracle.surprisals(parser, SENTENCES, False, 0)]
    assert parser.word_surprisals(SENTENCES) == [pytest.approx(row[:-1]) for row in plain]
    totals = [-sum(row) for row in plain]
    assert parser.sentence_log_probabilities(SENTENCES) == pytest.approx(totals)


def test_perplexity_counts_the_end_mark():
    parser = small_parser()
    expected = math.exp(oracle.loss(parser, SENTENCES, False, 0).item())
    assert parser.perplexity(SENTENCES) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("decoder", "expected"),
    [
        ("right", "(X (X (a a) (b b)) (X (c c) (X (d d) (e e))))"),
        ("left", "(X (X (X (a a) (b b)) (c c)) (X (d d) (e e)))"),
        ("unbiased", "(X (X (a a) (b b)) (X (X (c c) (d d)) (e e)))"),
    ],
)
def test_decoders_split_at_the_first_greatest_distance(decoder, expected):
    spans = distances_to_spans([0, 1, 5, 2, 5], decoder)
    assert str(sentence("a b c d e").tree(spans)) == expected


@pytest.mark.parametrize(("length", "biased"), [(5, 13), (6, 35), (7, 97)])
def test_only_the_unbiased_decoder_reaches_every_tree(length, biased):
    every = set(map(frozenset, binary_trees(0, length)))
    for decoder, count in ("right", biased), ("left", biased), ("unbiased", len(every)):
        orders = itertools.permutations(range(length))
        reached = {frozenset(distances_to_spans(order, decoder)) for order in orders}
        assert reached <= every
        assert len(reached) == count


def test_the_rate_halves_when_the_training_loss_stalls():
    history = [{"train": {"loss": loss}} for loss in (5, 4, 3.9999, 4.2, 3)]
    scales = [make_parser("prpn").rate_scale(history[:done]) for done in (0, 2, 3, 5)]
    assert scales == [1, 1, 0.5, 0.25]
