"""Dropout, matrix products and the softmax over words."""

from functools import cache
from types import SimpleNamespace

import pytest
import torch
from torch.testing import assert_close

from treebench.parsers.shared.neural.kernels import products, softmax
from treebench.parsers.shared.neural.kernels.dropout import Dropout


@pytest.mark.parametrize("rate", [0.1, 0.2, 0.5, 0.9])
def test_dropout_has_its_rate_in_every_place_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    dropout, ones = Dropout(rate), torch.ones(50_001, 4)
    values = dropout(ones)
    assert_close((values == 0).float().mean(0), torch.full([4], rate), atol=0.01, rtol=0)
    assert values.unique().tolist() == pytest.approx([0, 1 / (1 - rate)], rel=1e-3)
    assert torch.equal(dropout.eval()(ones), ones)


@pytest.mark.parametrize(
    ("maker", "private_route", "uses_onednn"),
    [
        ("GenuineIntel", None, False),
        ("AuthenticAMD", None, torch.backends.mkldnn.is_available()),
        ("AuthenticAMD", object(), False),
        ("AuthenticAMD", SimpleNamespace(_linear_pointwise=lambda left, right: left), False),
        ("AuthenticAMD", SimpleNamespace(_linear_pointwise=lambda left, *_: left), False),
    ],
    ids=["intel", "amd", "route gone", "other arguments", "other result"],
)
def test_linear_equals_torchs_by_either_library(
    maker, private_route, uses_onednn, monkeypatch, tmp_path
):
    (tmp_path / "cpuinfo").write_text(f"vendor_id: {maker}")
    monkeypatch.setattr(products, "_CPU_INFO", tmp_path / "cpuinfo")
    monkeypatch.setattr(products, "_prefers_onednn", cache(products._prefers_onednn.__wrapped__))
    if private_route:
        monkeypatch.setattr(torch.ops, "mkldnn", private_route)
    assert products._prefers_onednn() == uses_onednn
    torch.manual_seed(0)
    shapes = (3, 5, 7), (4, 9), (4,)
    inputs, weight, bias = leaves = [torch.randn(shape, requires_grad=True) for shape in shapes]

    def values_and_gradients(linear):
        values = linear(inputs, weight[:, :7], bias)
        return values, torch.autograd.grad(values.square().sum(), leaves)

    ours, torchs = map(values_and_gradients, [products.linear, torch.nn.functional.linear])
    assert_close(ours, torchs, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("has_bias", [False, True])
@pytest.mark.parametrize(("groups", "rows", "count"), [(1, 4, 9), (5, 3, 2), (7, 1, 1)])
def test_the_fused_softmax_equals_torchs(groups, rows, count, has_bias, monkeypatch):
    monkeypatch.setitem(softmax._LOGITS_AT_ONCE, "cpu", 40)
    torch.manual_seed(0)
    shapes = [(groups, rows, 5), (6, 5), (6,)][: 2 + has_bias]
    leaves = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    arguments = [*leaves, None][:3]
    words, weights = torch.randint(6, (groups, count)), torch.randn(groups, count, rows)

    ours = softmax.word_log_probabilities(*arguments, words)
    whole = torch.nn.functional.linear(*arguments).log_softmax(2)
    plain = torch.stack([whole[group][:, words[group]].T for group in range(groups)])
    assert_close(ours, plain)
    assert_close(*(torch.autograd.grad((each * weights).sum(), leaves) for each in (ours, plain)))
    with torch.no_grad():
        assert_close(softmax.word_log_probabilities(*arguments, words), plain)


def test_a_word_whose_probability_underflows_has_its_logarithm():
    features, weight = torch.tensor([[1.0]]), torch.tensor([[500.0], [-500.0]])
    assert softmax.target_log_probabilities(features, weight, None, torch.tensor([1])) == -1000
