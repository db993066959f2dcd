"""The pretend GPU must itself catch and count what the other tests rely on it for."""

import pytest
import torch

from tests.pretend_cuda.device import pretend_cuda, why_unavailable

pytestmark = pytest.mark.skipif(bool(why_unavailable()), reason=str(why_unavailable()))


@pytest.mark.parametrize(
    ("work", "launches", "waits", "uploads"),
    [
        (lambda x: (x + 1).exp().view(2, 2), 2, 0, 0),
        (lambda x: x.sum().item(), 1, 1, 0),
        (lambda x: x.tolist(), 0, 1, 0),
        (lambda x: x[x > 1], 2, 1, 0),
        (lambda x: x[[0, 2]], 1, 0, 1),
        (lambda x: torch.tensor([1], device="cuda"), 0, 0, 1),
        (lambda x: x.copy_(torch.ones(4)), 0, 0, 1),
        (lambda x: x.repeat_interleave(x.long()), 3, 1, 0),
    ],
)
def test_what_is_counted(work, launches, waits, uploads):
    with pretend_cuda() as device:
        values = torch.arange(4.0, device="cuda")
        device.reset()
        work(values)
    counts = device.counts
    found = counts.launches.total(), counts.waits.total(), counts.uploads.total()
    assert found == (launches, waits, uploads)


def test_the_waits_in_the_backward_pass_of_cumprod_are_counted():
    with pretend_cuda() as device:
        values = torch.ones(3, device="cuda", requires_grad=True)
        values.cumprod(0).sum().backward()
        assert device.counts.waits.total() == 2
        assert values.grad.tolist() == [3, 2, 1]


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: x + torch.ones(4),
        lambda x: torch.ones(4)[x.long()],
        lambda x: torch.zeros(()).add_(x.sum()),
        lambda x: x.numpy(),
    ],
)
def test_host_and_device_do_not_mix(mistake):
    with pretend_cuda(), pytest.raises((RuntimeError, TypeError), match=r"same device|to numpy"):
        mistake(torch.ones(4, device="cuda"))


def test_it_has_a_generator_of_its_own():
    def draws(*devices):
        torch.manual_seed(1)
        return [torch.rand(3, device=device).tolist() for device in devices]

    with pretend_cuda():
        on_gpu, on_cpu = draws("cuda", "cpu")
        assert on_gpu != on_cpu
        assert draws("cpu", "cuda") == [on_cpu, on_gpu]


def test_it_has_cudas_autocast_and_leaves_torch_as_it_was():
    before = torch.cuda.is_available(), torch.accelerator.current_accelerator()
    with pretend_cuda(), torch.autocast("cuda", torch.bfloat16):
        product = torch.eye(2, device="cuda") @ torch.eye(2, device="cuda")
        assert (product.dtype, product.softmax(0).dtype) == (torch.bfloat16, torch.float32)
    assert (torch.cuda.is_available(), torch.accelerator.current_accelerator()) == before


def test_a_product_that_needs_a_c_compiler_is_refused(pretend_gpu):
    column, row = torch.ones(2, 3, 1, device="cuda"), torch.ones(2, 1, 4, device="cuda")
    with pytest.raises(RuntimeError, match="Triton"):
        column @ row
