"""Dropout and matrix products."""

import pytest
import torch
from torch.testing import assert_close

from treebench.parsers.neural import products
from treebench.parsers.neural.dropout import Dropout


@pytest.mark.parametrize("rate", [0.1, 0.2, 0.5, 0.9])
def test_dropout_has_its_rate_in_every_place_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    dropout, ones = Dropout(rate), torch.ones(50_001, 4)
    values = dropout(ones)
    assert_close((values == 0).float().mean(0), torch.full([4], rate), atol=0.01, rtol=0)
    assert values.unique().tolist() == pytest.approx([0, 1 / (1 - rate)], rel=1e-3)
    assert torch.equal(dropout.eval()(ones), ones)


@pytest.mark.parametrize("use_onednn", [False, True])
def test_linear_equals_torchs_by_either_library(use_onednn, monkeypatch):
    if use_onednn and not torch.backends.mkldnn.is_available():
        pytest.skip("this build of torch has no oneDNN")
    monkeypatch.setattr(products, "_USE_ONEDNN", use_onednn)
    torch.manual_seed(0)
    shapes = (3, 5, 7), (4, 9), (4,)
    inputs, weight, bias = leaves = [torch.randn(shape, requires_grad=True) for shape in shapes]

    def values_and_gradients(linear):
        values = linear(inputs, weight[:, :7], bias)
        return values, torch.autograd.grad(values.square().sum(), leaves)

    ours, torchs = map(values_and_gradients, [products.linear, torch.nn.functional.linear])
    assert_close(ours, torchs, rtol=1e-4, atol=1e-4)
