"""Where and how torch computes."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from torch import nn

from treebench.data.errors import TreebenchError
from treebench.parsers.base import Runtime

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise TreebenchError(
            f"device={name}, but torch {torch.__version__} sees {torch.cuda.device_count()} GPUs; "
            "use device=auto or device=cpu, or install a CUDA build of torch"
        )
    return device


@cache
def _keep_freed_memory() -> None:
    """Stop glibc from returning large blocks to the kernel, which zeroes them for every step."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TRIM_THRESHOLD, 1 << 30)
        # Not a high threshold for mapping blocks: before glibc 2.35, one over 32 MB is refused.
        mallopt(_M_MMAP_MAX, 0)


@contextmanager
def computing(runtime: Runtime) -> Iterator[None]:
    """Apply the run's seed and threads, restore the caller's, and name any lack of memory."""
    _keep_freed_memory()
    threads = torch.get_num_threads()
    torch.set_num_threads(runtime.threads or threads)
    # Adam's moments for rare words decay into denormals, which CPUs handle very slowly.
    torch.set_flush_denormal(True)
    device = choose_device(runtime.device)
    try:
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            torch.manual_seed(runtime.seed)
            yield
    except (MemoryError, RuntimeError) as error:
        # On a CPU, torch reports a failed allocation as a plain RuntimeError.
        is_memory = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if not is_memory and "can't allocate memory" not in str(error):
            raise
        raise TreebenchError(
            f"out of memory on {device}; lower model.batch_size or the model's size, or run "
            "the same command with more memory, which resumes from any checkpoint"
        ) from error
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


@contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    was_training = network.training
    network.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        network.train(was_training)
