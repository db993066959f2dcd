"""Where and how torch computes."""

import ctypes
import gc
import logging
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Literal

import torch
from torch import nn

from treebench.parsers.base import Runtime
from treebench.parsers.shared.neural.faults import gpus_are_hidden, naming_faults, why_no_gpu
from treebench.support.cores import usable_cores
from treebench.support.errors import TreebenchError

log = logging.getLogger(__name__)

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # From glibc's malloc.h.
_DEVICE_FILES = Path("/dev")

CPU_PIECE_BYTES = 480_000_000
"""The size is fixed, so that a result on a CPU never depends on the machine's memory."""


def choose_device(name: str, *, to_train: bool = False) -> torch.device:
    """The device that `device=` names.

    `auto` does not mean the CPU in a job that was given a GPU, or to train on a machine with one.
    """
    if name == "cpu":
        return torch.device("cpu")
    if not torch.cuda.is_available():
        if name != "auto":
            raise TreebenchError(f"device={name}, but {why_no_gpu()}, or pass device=cpu")
        if _slurm_gave_a_gpu():
            raise TreebenchError(
                f"this job was given a GPU and cannot use it: {why_no_gpu()}, or pass device=cpu"
            )
        if to_train and _has_nvidia_gpu():
            raise TreebenchError(
                f"torch cannot use this machine's NVIDIA GPU: {why_no_gpu()}, or pass device=cpu"
            )
        return torch.device("cpu")
    device = torch.device("cuda" if name == "auto" else name)
    if (device.index or 0) >= (count := torch.cuda.device_count()):
        raise TreebenchError(f"device={name}, but torch's GPUs are numbered from 0 to {count - 1}")
    return device


def _has_nvidia_gpu() -> bool:
    # A Slurm job without a GPU may see those of other jobs on its node.
    is_ours = not (gpus_are_hidden() or "SLURM_JOB_ID" in os.environ)
    return is_ours and any(_DEVICE_FILES.glob("nvidia[0-9]*"))


def _slurm_gave_a_gpu() -> bool:
    # The first two variables list the GPUs' numbers, and the third counts the GPUs.
    listed = os.environ.get("SLURM_JOB_GPUS") or os.environ.get("SLURM_STEP_GPUS")
    return bool(listed) or os.environ.get("SLURM_GPUS_ON_NODE", "0") not in ("", "0")


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type


def check_precision(device: torch.device, precision: str) -> None:
    """Warn if the device lacks the hardware for `trainer.precision`."""
    if precision == "fp32":
        return
    if device.type == "cuda":
        # TF32 and bfloat16 both came with the Ampere GPUs.
        is_native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        features = torch.cpu.get_capabilities()
        is_native = precision == "bf16" and any(features[n] for n in features if "bf16" in n)
    if not is_native:
        effect = "training is in fp32" if precision == "tf32" else "it may be slower than fp32"
        log.warning("%s has no hardware for %s, so %s", device_name(device), precision, effect)


def how_many_fit(device: torch.device, bytes_each: float, *, on_cpu: int = CPU_PIECE_BYTES) -> int:
    """How many items of this size to take in one piece: at least one. It does not synchronise.

    A piece may fill half of the GPU's memory that is free or already ours, and of our share if
    several runs have the GPU. The other half is for weights, gradients and fragmentation.
    """
    room: float = on_cpu
    if device.type == "cuda":
        free, total = torch.cuda.mem_get_info(device)
        ours = total / int(os.environ.get("TREEBENCH_RUNS_PER_GPU") or 1)
        # Pieces change the rounding, so a run that must repeat cannot heed other processes.
        if not torch.are_deterministic_algorithms_enabled():
            ours = min(ours, free + torch.cuda.memory_reserved(device))
        room = ours / 2
    return max(1, int(room // bytes_each))


@cache
def _keep_freed_memory() -> None:
    """Stop glibc from returning large blocks to the kernel, which zeroes them for every step."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TRIM_THRESHOLD, 1 << 30)
        # Not a high threshold for mapping blocks: before glibc 2.35, one over 32 MB is refused.
        mallopt(_M_MMAP_MAX, 0)


def release_memory(device: torch.device) -> None:
    """Hand back the memory that is kept for later steps."""
    gc.collect()
    if device.type == "cuda":
        torch.cuda.empty_cache()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def computing(runtime: Runtime) -> Iterator[None]:
    """Compute in true float32 with the run's seed and threads, and then restore the caller's."""
    _keep_freed_memory()
    device = choose_device(runtime.device)
    threads, determinism = torch.get_num_threads(), torch.get_deterministic_debug_mode()
    torch.set_num_threads(runtime.threads or min(threads, usable_cores()))
    # Adam's moments for rare words decay into denormals, which CPUs handle very slowly.
    was_flushing = sys.float_info.min / 2 == 0  # torch has no call that tells.
    torch.set_flush_denormal(True)
    if runtime.trainer.deterministic:
        # cuBLAS repeats only with a fixed workspace, and reads this when it is first used.
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.set_deterministic_debug_mode("error")
    gpus = [device] if device.type == "cuda" else []
    try:
        with naming_faults(device), torch.random.fork_rng(gpus), float32_as("ieee"):
            torch.manual_seed(runtime.seed)
            yield
    finally:
        torch.set_deterministic_debug_mode(determinism)
        torch.set_flush_denormal(was_flushing)
        torch.set_num_threads(threads)


@contextmanager
def float32_as(precision: Literal["ieee", "tf32"]) -> Iterator[None]:
    """Set how a GPU multiplies float32. Left alone, cuDNN rounds its inputs to TF32's ten bits."""
    backends: Any = torch.backends
    settings = [backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn]
    before = [setting.fp32_precision for setting in settings]
    for setting in settings:
        setting.fp32_precision = precision
    try:
        yield
    finally:
        for setting, value in zip(settings, before, strict=True):
            setting.fp32_precision = value


@contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    was_training = network.training
    network.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        network.train(was_training)
