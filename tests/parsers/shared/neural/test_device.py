"""Choosing a device, its precision, and what is said when it fails."""

import logging
import os

import pytest
import torch

from tests.helpers import call, error_line, needs_gpu, small_overrides
from tests.parsers.shared.neural.test_trainer import Walker
from treebench.parsers.base import Runtime
from treebench.parsers.shared.neural.device import (
    check_precision,
    choose_device,
    computing,
    how_many_fit,
)
from treebench.support.errors import TreebenchError

CPU, CUDA = torch.device("cpu"), torch.device("cuda")

# In the words of torch's own sources.
OLD_DRIVER = (
    "The NVIDIA driver on your system is too old (found version 11040). Please update your GPU "
    "driver by downloading and installing a new version"
)
NO_KERNEL = (
    "CUDA error: no kernel image is available for execution on the device\n"
    "For debugging consider passing CUDA_LAUNCH_BLOCKING=1"
)


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.delenv("SLURM_JOB_ID", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    for name in "SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE", "CUDA_VISIBLE_DEVICES":
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("is_built", "environment", "cause"),
    [
        (False, {"SLURM_JOB_GPUS": "0"}, "a build without CUDA; install a build"),
        (True, {"SLURM_STEP_GPUS": "1,2"}, r"too old \(found version 11040\).*install a build"),
        (True, {"SLURM_GPUS_ON_NODE": "1", "CUDA_VISIBLE_DEVICES": ""}, "hides every GPU"),
    ],
)
def test_a_job_that_cannot_use_its_gpu_fails(is_built, environment, cause, no_gpu, monkeypatch):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: is_built)
    monkeypatch.setattr(torch.cuda, "init", raising(RuntimeError(OLD_DRIVER)))
    monkeypatch.setenv("SLURM_GPUS_ON_NODE", "0")
    assert choose_device("auto") == CPU
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    for name in "auto", "cuda":
        with pytest.raises(TreebenchError, match=f"{cause}.*or pass device=cpu"):
            choose_device(name)
    assert choose_device("cpu") == CPU


def test_nothing_trains_on_the_cpu_unasked_beside_an_unusable_gpu(no_gpu, project, monkeypatch):
    monkeypatch.setattr("treebench.parsers.shared.neural.device._DEVICE_FILES", project)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", None)
    assert choose_device("auto", to_train=True) == CPU
    (project / "nvidia0").touch()
    assert "--index-url https://download.pytorch.org/whl/cu126" in error_line(
        call("run", *small_overrides("npcfg"))
    )
    assert choose_device("auto") == choose_device("cpu", to_train=True) == CPU
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert choose_device("auto", to_train=True) == CPU


def test_such_a_run_takes_no_step(no_gpu, project, monkeypatch):
    monkeypatch.setenv("SLURM_JOB_GPUS", "0")
    result = call("run", *small_overrides("npcfg"), "out=run")
    assert "this job was given a GPU and cannot use it" in error_line(result)
    assert not (project / "run/history.jsonl").exists()


@needs_gpu
def test_training_and_loading_log_the_device(caplog, tmp_path):
    caplog.set_level(logging.INFO, "treebench")
    model = Walker(max_steps=1)
    model.runtime = Runtime(device="auto", trainer=model.runtime.trainer)
    model.fit()
    assert f"computing on cuda ({torch.cuda.get_device_name()})" in caplog.text
    model.save(tmp_path)
    Walker().load(tmp_path)
    assert "computing on cpu" in caplog.text
    with pytest.raises(TreebenchError, match="numbered from 0"):
        choose_device("cuda:64")


def float32_settings():
    backends = torch.backends
    layers = backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn
    return {each.fp32_precision for each in layers}


@pytest.mark.parametrize(("precision", "in_steps"), [("fp32", "ieee"), ("tf32", "tf32")])
def test_tf32_is_used_only_in_the_steps_of_a_run_that_asks_for_it(precision, in_steps):
    before, seen = float32_settings(), {}
    model = Walker(precision=precision, max_steps=1)
    model.on_step = lambda _: seen.update(step=float32_settings()) or 1
    model.validate = lambda _: seen.update(dev=float32_settings()) or {"loss": 0}
    model.decode = lambda batch: seen.update(parse=float32_settings()) or batch
    model.fit()
    model.parse(model.usable([("a", "b")], "some"))
    assert seen == {"step": {in_steps}, "dev": {"ieee"}, "parse": {"ieee"}}
    assert float32_settings() == before


def test_a_precision_that_the_hardware_lacks_is_pointed_out(pretend_gpu, caplog, monkeypatch):
    check_precision(CUDA, "tf32")
    check_precision(CPU, "fp32")
    assert not caplog.text
    check_precision(CPU, "tf32")
    assert "cpu has no hardware for tf32, so training is in fp32" in caplog.text
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (7, 0))
    check_precision(CUDA, "bf16")
    monkeypatch.undo()
    assert "no hardware for bf16" in caplog.text


def test_deterministic_is_in_force_during_the_run_alone(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    seen = []
    on_step = lambda _: seen.append(torch.are_deterministic_algorithms_enabled()) or 1  # noqa: E731
    for deterministic in True, False:
        Walker(on_step=on_step, deterministic=deterministic, max_steps=1).fit()
    assert seen == [True, False] and os.environ["CUBLAS_WORKSPACE_CONFIG"] == ":4096:8"

    unrepeatable = lambda _: torch.zeros(2).put_(torch.tensor([0]), torch.ones(1))  # noqa: E731
    with pytest.raises(TreebenchError, match=r"put_ cannot repeat.*trainer.deterministic=false"):
        Walker(on_step=unrepeatable, deterministic=True).fit()


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB"), "out of memory"),
        (torch.AcceleratorError("CUDA error: out of memory"), "out of memory"),
        (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling"), "out of memory"),
        (
            RuntimeError("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"),
            "out of memory",
        ),
        (MemoryError(), "out of memory on cpu"),
        (torch.AcceleratorError(NO_KERNEL), "the GPU failed: .*no kernel image.*install a build"),
        (RuntimeError("cuDNN version incompatibility: PyTorch was"), "the GPU.*LD_LIBRARY_PATH"),
        (
            RuntimeError("cuDNN version 91900 is not compatible with devices with SM < 7.5. "),
            "the GPU failed.*install a build",
        ),
        (torch.AcceleratorError("CUDA error: uncorrectable ECC error"), "the GPU .*another node"),
        (
            torch.cuda.DeferredCudaCallError("CUDA call failed lazily at initialization"),
            "the GPU failed",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_fault_of_the_device_is_not_blamed_on_a_file(error, cause, tmp_path, monkeypatch):
    model = Walker(tmp_path, max_epochs=1)
    model.fit()
    model.save(tmp_path)
    monkeypatch.setattr(torch.nn.Module, "load_state_dict", raising(error))
    for work in Walker(tmp_path).fit, lambda: Walker().load(tmp_path):
        with pytest.raises(TreebenchError, match=f"^{cause}"):
            work()
    assert (tmp_path / "checkpoint.safetensors").exists()


def test_a_mistake_in_a_model_keeps_its_traceback():
    with pytest.raises(RuntimeError, match="size"), computing(Runtime()):
        torch.ones(2) + torch.ones(3)


def test_pieces_are_sized_by_free_memory_and_by_the_runs_share(pretend_gpu, monkeypatch):
    gigabyte = 2**30
    assert how_many_fit(CUDA, gigabyte) == 40
    assert how_many_fit(CPU, gigabyte, on_cpu=3 * gigabyte) == 3
    monkeypatch.setenv("TREEBENCH_RUNS_PER_GPU", "5")
    assert how_many_fit(CUDA, gigabyte) == 8
    pretend_gpu.free_memory = gigabyte
    assert how_many_fit(CUDA, gigabyte) == 1
    with computing(Walker(deterministic=True).runtime):
        assert how_many_fit(CUDA, gigabyte) == 8
