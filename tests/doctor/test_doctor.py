"""`treebench doctor` passes what is sound and names what is not. The contract runs each model."""

import re
import time
from dataclasses import dataclass

import pytest
import torch

from tests.helpers import call, error_line, needs_gpu
from treebench.neural import Loss, NeuralParser, Optimiser, of_one_length
from treebench.parsers.shared.neural.kernels.softmax import _Softmax


@dataclass
class Flawed(NeuralParser):
    """A unigram model with noise, and whatever flaw it is asked for."""

    flaw: str

    epochs = 3

    def build(self):
        logits, scale = torch.randn(len(self.vocabulary)), torch.ones(1)
        return torch.nn.ParameterDict({"logits": logits, "scale": scale})

    def optimisers(self):
        return [Optimiser(torch.optim.SGD(self.network.parameters(), 0.1), 1)]

    def batches(self, train, epoch, rng):
        self.is_trained = True
        return of_one_length(train, 50, rng)

    def losses(self, batch, position):
        logits, scale, is_gpu = self.network.logits, self.network.scale, self.device.type == "cuda"
        if self.flaw == "gradient" or (self.flaw == "gpu_gradient" and is_gpu):
            scale = 1.1 * scale - 0.1 * scale.detach()
        if self.flaw == "host_tensor":
            scale = scale * torch.ones(1)
        if self.flaw == "odd_draw":
            logits = logits + torch.empty_like(logits).log_normal_()
        if self.flaw == "memory":
            torch.empty(1 << 50)
        logits = torch.nn.functional.dropout(logits * scale + torch.randn_like(logits), 0.3)
        loss = -logits.log_softmax(0)[self.encode(batch).words].mean()
        yield Loss(loss + 0.1 * (self.flaw == "gpu_loss" and is_gpu))

    def validate(self, dev):
        return {"loss": 0}

    def decode(self, batch):
        spans = [(0, 2)] if self.flaw == "unsaved" and hasattr(self, "is_trained") else []
        return [sentence.tree(spans) for sentence in batch]


def doctor(flaw, *arguments):
    model = ["model=rbranch", f"model._target_={__name__}.Flawed", f"+model.flaw={flaw}"]
    return call("doctor", *model, "model.name=flawed", "dataset=demo", "threads=1", *arguments)


def remarks(result):
    return " ".join(result.stdout.split())


def test_it_passes_on_a_cpu_with_made_up_text():
    result = call("doctor", "--small", "device=cpu", "model=npcfg", "setting=len6_nopunct")
    assert result.returncode == 0, result.stdout
    assert re.search(r"[\d,]+ made-up sentences, of up to 6 words", result.stdout)
    assert "ok npcfg trains" in remarks(result) and "All 3 checks passed" in result.stdout


def test_it_fails_when_one_of_our_backward_passes_is_broken(monkeypatch):
    sound = _Softmax.backward
    monkeypatch.setattr(_Softmax, "backward", lambda ctx, gradient: sound(ctx, 1.05 * gradient))
    result = call("doctor", "--small", "device=cpu", "model=prpn", "dataset=demo")
    assert error_line(result) == "treebench: 1 of 3 checks failed: prpn"
    assert "FAILED prpn the gradient of" in remarks(result)


@pytest.mark.parametrize(
    ("flaw", "cause"),
    [
        ("gradient", "the gradient of scale is"),
        ("unsaved", "it gives other trees once it is saved and loaded"),
        ("memory", "out of memory on cpu; lower model.batch_size"),
    ],
)
def test_a_flaw_is_named(flaw, cause):
    result = doctor(flaw, "device=cpu")
    assert error_line(result) == "treebench: 1 of 3 checks failed: flawed"
    assert f"FAILED flawed {cause}" in remarks(result)


def test_an_estimated_gradient_is_not_checked_by_finite_differences(monkeypatch):
    monkeypatch.setattr(Flawed, "exact_gradient", False)
    result = doctor("gradient", "device=cpu")
    assert result.returncode == 0 and "differences" not in result.stdout


@needs_gpu
@pytest.mark.parametrize(
    ("flaw", "status", "cause"),
    [
        ("none", 0, "the GPU's is within"),
        ("odd_draw", 0, "NOT compared with the CPU"),
        ("gpu_gradient", 1, "the gradient of scale on the GPU is 10% off the CPU's; try"),
        ("gpu_loss", 1, "on the GPU and"),
        ("host_tensor", 1, "Expected all tensors to be on the same device"),
    ],
)
def test_a_gpu_is_compared_with_the_cpu(flaw, status, cause):
    result = doctor(flaw, "device=cuda")
    assert result.returncode == status and cause in remarks(result), result.stdout


def test_a_product_with_the_bits_of_tf32_is_caught(monkeypatch):
    def rounded(self, inputs):
        is_exact = inputs.dtype == torch.float64
        return (inputs if is_exact else inputs.half().float()) @ self.weight.T

    monkeypatch.setattr(torch.nn.Linear, "forward", rounded)
    assert "FAILED float32 a float32 matrix product is off by" in remarks(
        doctor("none", "device=cpu")
    )


def test_in_a_job_whose_gpu_torch_cannot_use_nothing_else_is_tried(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setenv("SLURM_JOB_GPUS", "0")
    result = doctor("none")
    assert error_line(result) == "treebench: 1 of 1 checks failed: device"
    assert "this job was given a GPU and cannot use it" in remarks(result)


def test_the_hours_follow_from_the_time_of_a_step(monkeypatch):
    clock = iter(range(0, 10**6, 36))
    monkeypatch.setattr(time, "perf_counter", lambda: next(clock))
    steps = {}
    batches = Flawed.batches

    def counted(self, train, epoch, rng):
        steps[epoch] = len(train), len(batches(self, train, epoch, rng))
        return batches(self, train, epoch, rng)

    monkeypatch.setattr(Flawed, "batches", counted)
    result = doctor("none", "device=cpu", "trainer.max_epochs=50")
    _, _, rate, _, epochs, hours = result.stdout.splitlines()[-3].split()
    sentences, count = steps[49]
    assert (int(epochs), float(hours)) == (50, 50 * count / 100)
    assert float(rate) == round(sentences / (36 * count), 1)


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("model=rbranch", "rbranch is none"),
        ("model=prnp", "there is no model 'prnp'"),
        ("hydra.launcher.partition=gpu", "only with --slurm"),
        ("device=tpu", "device must be"),
    ],
)
def test_a_slip_on_the_command_line_is_one_line(argument, cause):
    assert cause in error_line(call("doctor", "model=prpn", argument))
