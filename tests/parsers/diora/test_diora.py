import dataclasses
import json
import random
from collections import Counter

import pytest
import torch

from tests.helpers import binary_trees, make_parser, needs_gpu, sentence
from tests.parsers.diora.oracle import Plain
from treebench.parsers.diora import chart
from treebench.parsers.diora import parser as parser_module
from treebench.parsers.diora.chart import padded_count
from treebench.parsers.shared.neural.model import Position
from treebench.support.errors import TreebenchError

CELLS = ["mlp-shared", "mlp", "treelstm"]
WORDS = "abcdefghij"
TRAIN = [sentence(" ".join(WORDS))]


def sentences(count, length):
    rng = random.Random(length)
    return [sentence(" ".join(rng.choices(WORDS, k=length))) for _ in range(count)]


def diora(*overrides):
    small = ["model.embeddings=random", "model.hidden=6", "model.negatives=4"]
    return make_parser("diora_authors", *small, *overrides)


def untrained(*overrides, train=TRAIN):
    parser = diora(*overrides)
    parser.initialise(train)
    return parser


def in_doubles(parser):
    """With short vectors, so that no leaf saturates and hides a gradient."""
    parser.network.double()
    singles = parser.vectors.of
    parser.vectors.of = lambda words: singles(words).double() / 50
    return parser


def loss_and_gradients(parser, batch, precision=None):
    torch.manual_seed(0)
    parser.network.zero_grad()
    pieces = parser.losses(batch, Position(0, 0))
    total = 0
    while True:
        with torch.autocast(parser.device.type, precision, enabled=precision is not None):
            piece = next(pieces, None)
        if piece is None:
            return total, [parameter.grad for parameter in parser.network.parameters()]
        piece.objective.backward()
        total += piece.objective.item()


@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize(
    ("length", "options"),
    [
        (3, []),
        (4, ["model.normalise=false"]),
        (5, ["model.loss=margin", "model.margin=0.5"]),
        (7, []),
    ],
)
def test_loss_and_gradients_equal_the_equations(cell, length, options):
    parser = in_doubles(untrained(f"model.cell={cell}", *options))
    if not parser.normalise:
        for parameter in parser.network.parameters():
            parameter.data /= 2
    batch = sentences(2, length)
    loss, gradients = loss_and_gradients(parser, batch)

    torch.manual_seed(0)
    negatives = parser.vectors.of(parser.draw_negatives())
    plains = [Plain(parser, parser.vectors.of(each.words)) for each in batch]
    losses = [plain.token_loss(i, negatives) for plain in plains for i in range(length)]
    expected = torch.stack(losses).mean()
    assert loss == pytest.approx(expected.item(), rel=1e-10)
    wanted = torch.autograd.grad(expected, list(parser.network.parameters()))
    assert all(gradient.abs().max() > 1e-6 for gradient in wanted)
    torch.testing.assert_close(gradients, list(wanted), rtol=1e-8, atol=1e-11)


@pytest.mark.parametrize("cell", CELLS)
def test_pieces_add_up_to_the_batch(cell, monkeypatch):
    parser = in_doubles(untrained(f"model.cell={cell}"))
    batch = sentences(5, 6)
    whole = loss_and_gradients(parser, batch)
    monkeypatch.setattr(parser_module, "how_many_fit", lambda device, bytes_each: 2)
    assert len(list(parser.losses(batch, Position(0, 0)))) >= 3
    torch.testing.assert_close(loss_and_gradients(parser, batch), whole)


@pytest.mark.parametrize("cell", CELLS)
def test_a_long_sentence_keeps_no_pair_states_and_has_the_same_gradient(cell, monkeypatch):
    def with_numbers_kept():
        kept = []
        with torch.autograd.graph.saved_tensors_hooks(lambda x: kept.append(x) or x, lambda x: x):
            return loss_and_gradients(parser, batch), sum(each.numel() for each in kept)

    parser, batch = in_doubles(untrained(f"model.cell={cell}")), sentences(1, 12)
    expected, many = with_numbers_kept()
    monkeypatch.setattr(chart, "_MOST_WORDS_KEPT", 11)
    found, few = with_numbers_kept()
    torch.testing.assert_close(found, expected, rtol=0, atol=0)
    assert many - few > 12**3 / 2 * parser.hidden * 0.9


def test_pieces_follow_the_free_memory_of_a_gpu(pretend_gpu):
    parser, batch = untrained("device=cuda"), sentences(6, 5)
    assert len(list(parser.losses(batch, Position(0, 0)))) == 1
    pretend_gpu.free_memory = 40_000
    assert len(list(parser.losses(batch, Position(0, 0)))) == 3


@pytest.mark.slow
def test_a_step_on_forty_words_takes_under_eight_thousand_launches(pretend_gpu):
    parser = untrained("device=cuda")
    pretend_gpu.reset()
    loss_and_gradients(parser, sentences(1, 40))
    assert pretend_gpu.counts.launches.total() < 8000


@pytest.mark.parametrize("cell", CELLS)
def test_blocks_of_spans_give_the_same_trees_and_dev_loss(cell, monkeypatch):
    parser = in_doubles(untrained(f"model.cell={cell}"))
    batch = sentences(3, 9)
    trees, figures = parser.parse(batch), parser.evaluate(batch, parser.validate)
    monkeypatch.setattr(chart, "_PAIRS_AT_ONCE", 20)
    assert parser.parse(batch) == trees
    assert parser.evaluate(batch, parser.validate) == pytest.approx(figures, rel=1e-12)


@pytest.mark.parametrize("cell", CELLS)
def test_bf16_stays_close_to_fp32(cell):
    parser = untrained(f"model.cell={cell}", "model.hidden=64")
    batch = sentences(5, 7)
    loss, gradients = loss_and_gradients(parser, batch)
    rough_loss, rough_gradients = loss_and_gradients(parser, batch, torch.bfloat16)
    assert rough_loss != loss
    assert rough_loss == pytest.approx(loss, rel=0.02)
    for rough, exact in zip(rough_gradients, gradients, strict=True):
        assert torch.cosine_similarity(rough.flatten(), exact.flatten(), 0) > 0.95


def test_padding_leaves_few_shapes_and_wastes_little():
    padded = {rows: padded_count(rows, torch.device("cpu")) for rows in range(1, 4097)}
    assert all(rows <= size <= max(rows + 15, rows * 17 / 16) for rows, size in padded.items())
    assert len(set(padded.values())) <= 80


@pytest.mark.parametrize(
    ("cell", "count"), [("mlp-shared", 1_041_200), ("mlp", 1_682_000), ("treelstm", 4_244_800)]
)
def test_parameter_counts_and_initialisation(cell, count):
    parser = make_parser("diora_authors", "model.embeddings=random", f"model.cell={cell}")
    parser.initialise(TRAIN)
    parameters = list(parser.network.parameters())
    assert sum(parameter.numel() for parameter in parameters) == count
    assert all(0.85 < parameter.std() < 1.15 for parameter in parameters)


@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize("tied", [False, True])
def test_trees_are_the_best_of_all_under_the_authors_scores(cell, tied):
    parser = in_doubles(untrained(f"model.cell={cell}"))
    if tied:
        parser.network.inside.bilinear.weight.data.zero_()
    mixed = [each for length in (7, 1, 4, 2, 6, 3, 5) for each in sentences(2, length)]
    for each, tree in zip(mixed, parser.parse(mixed), strict=True):
        plain = Plain(parser, parser.vectors.of(each.words))
        relative = {}
        for end in range(len(each) + 1):
            for start in range(end - 1):
                scores = plain.split_scores(start, end)
                relative[start, end] = (scores - scores.max()).tolist()

        def score(spans, relative=relative):
            total = 0
            for start, end in spans:
                split = max((e for s, e in spans if s == start and e < end), default=start + 1)
                total += relative[start, end][split - start - 1]
            return total

        assert tuple(tree.spans()) == max(binary_trees(0, len(each)), key=score)


def test_span_marginals_are_sums_over_all_trees():
    parser = in_doubles(untrained())
    mixed = [each for length in (6, 1, 2, 4) for each in sentences(2, length)]
    for each, found in zip(mixed, parser.span_marginals(mixed), strict=True):
        plain, expected = Plain(parser, parser.vectors.of(each.words)), Counter()
        for spans in binary_trees(0, len(each)):
            chance = 1
            for start, end in spans:
                split = max((e for s, e in spans if s == start and e < end), default=start + 1)
                chance *= plain.split_scores(start, end).softmax(0)[split - start - 1].item()
            expected.update(dict.fromkeys(spans, chance))
        assert found == pytest.approx(dict(expected))


@pytest.mark.slow
def test_as_many_unseen_words_as_the_limit_allows_get_a_binary_tree():
    parser = untrained()
    [tree] = parser.parse([sentence(" ".join(f"w{i}" for i in range(parser.token_limit)))])
    assert tree.is_nested()
    assert len(set(tree.spans())) == parser.token_limit - 1


def test_a_final_mark_moves_to_the_root():
    texts = [sentence("a b c d ."), sentence("a b c d e"), sentence("a ."), sentence(".")]
    parser = untrained("model.final_mark_to_root=true")
    parser.network.inside.bilinear.weight.data.zero_()  # All splits tie: right-branching trees.
    assert [tree.spans() for tree in parser.parse(texts)] == [
        [(0, 5), (0, 4), (1, 4), (2, 4)],
        [(0, 5), (1, 5), (2, 5), (3, 5)],
        [(0, 2)],
        [],
    ]


def test_negatives_follow_the_counts_without_repeats():
    train = [sentence("a " * 81 + "b " * 16 + "[unk]")]
    parser = untrained("model.negatives=1", train=train)
    torch.manual_seed(0)
    drawn = Counter(parser.draw_negatives()[0] for _ in range(3600))
    assert drawn == pytest.approx({"a": 2700, "b": 800, "[unk]": 100}, abs=60)
    assert sorted(untrained(train=train).draw_negatives()) == ["[unk]", "a", "b"]


def test_training_records_the_vectors_and_loading_insists_on_them(tmp_path, monkeypatch):
    rng = random.Random(0)
    lines = [f"{word} {rng.gauss()} {rng.gauss()}\n" for word in ["a", "b", "c", "new", "newer"]]
    path = tmp_path / "tiny.vec"
    path.write_text("".join(lines))
    monkeypatch.chdir(tmp_path)
    options = ["model.embeddings=tiny.vec", "trainer.max_epochs=1"]
    parser = diora(*options)
    train = [sentence("a b c d"), sentence("c b a a")]
    notes = parser.train(train, train).notes["vectors"]
    assert notes == {
        "name": "tiny.vec",
        "digest": notes["digest"],
        "dimension": 2,
        "coverage": 7 / 8,
    }
    assert diora(*options, "seed=2").train(train, train).notes["vectors"] == notes
    folder = tmp_path / "model"
    folder.mkdir()
    parser.save(folder)
    assert json.loads((folder / "vectors.json").read_text())["digest"] == notes["digest"]

    monkeypatch.chdir(folder)
    loaded = diora(*options)
    loaded.load(folder)
    words = ["a", "b", "new", "newer"]
    unseen = [sentence(" ".join(rng.choices(words, k=8))) for _ in range(10)]
    lacking = [sentence(" ".join(each.words).replace("new", "old")) for each in unseen]
    assert loaded.parse(unseen) == parser.parse(unseen)
    spans = [[tree.spans() for tree in loaded.parse(text)] for text in (unseen, lacking)]
    assert spans[0] != spans[1]

    path.write_text("".join(lines[1:]))
    with pytest.raises(TreebenchError, match="not those that it was trained with"):
        diora(*options).load(folder)


def test_a_run_does_not_resume_with_other_vectors(tmp_path):
    def train(vectors):
        (tmp_path / "tiny.vec").write_text(vectors)
        parser = diora(f"model.embeddings={tmp_path}/tiny.vec", "trainer.max_steps=1")
        parser.runtime = dataclasses.replace(parser.runtime, folder=tmp_path)
        parser.train(TRAIN, TRAIN)

    train("a 1 2\nb 3 4\n")
    train("a 1 2\nb 3 4\n")
    with pytest.raises(TreebenchError, match="not those that it was trained with"):
        train("a 1 2\nb 3 4.5\n")


@needs_gpu
@pytest.mark.parametrize("cell", CELLS)
def test_a_gpu_agrees_with_the_cpu_and_never_waits_within_a_pass(cell):
    on_cpu, on_gpu = (untrained(f"model.cell={cell}", f"device={name}") for name in ("cpu", "cuda"))
    batch = sentences(3, 7)
    loss, gradients = loss_and_gradients(on_cpu, batch)
    torch.testing.assert_close(
        loss_and_gradients(on_gpu, batch),
        (loss, gradients),
        rtol=1e-3,
        atol=1e-4,
        check_device=False,
    )
    assert loss_and_gradients(on_gpu, batch, torch.bfloat16)[0] == pytest.approx(loss, rel=0.1)
    assert on_gpu.parse(batch) == on_cpu.parse(batch)

    vectors = on_gpu.vectors.of(batch[0].words)
    torch.cuda.set_sync_debug_mode("error")
    try:
        on_gpu.network(vectors[None], vectors).sum().backward()
        on_gpu.network.best_splits(vectors[None])
    finally:
        torch.cuda.set_sync_debug_mode("default")


def test_the_scaled_start_is_the_authors_divided_by_each_layers_fan_in():
    options = "model.embeddings=random", "model.hidden=50"
    scaled, authors = (make_parser(name, *options) for name in ("diora", "diora_authors"))
    for parser in scaled, authors:
        parser.initialise([sentence("the dog slept")])
    theirs = dict(authors.network.named_parameters())
    for name, weights in scaled.network.named_parameters():
        factor = 0 if name.endswith("bias") else 1
        if weights.dim() == 2:
            factor = (0.5 if name.startswith("word_") else 1.4) / weights.shape[1] ** 0.5
        torch.testing.assert_close(weights, theirs[name] * factor)
