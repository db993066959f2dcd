"""Naming the cause and the cure when torch cannot compute."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from treebench.support.errors import TreebenchError

# torch has a class only for its own CUDA allocator's failure. The CPU's allocator, the CUDA
# runtime, cuBLAS and cuDNN each have their own words.
_OUT_OF_MEMORY = re.compile(
    r"out of memory|(can't|cannot) allocate memory|not enough memory|bad_alloc"
    r"|_ALLOC(ATION)?_FAILED",
    re.IGNORECASE,
)
_GPU_FAULT = re.compile(
    r"(CUDA|cuDNN) (\w+ )?error|CUDA call failed|CU[A-Z]+_STATUS_|NVIDIA driver|No CUDA GPUs"
    r"|cuDNN version"
)
_WRONG_BUILD = re.compile("no kernel image|too old|insufficient|ARCH_MISMATCH|PTX|with SM <")


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or (
        isinstance(error, RuntimeError) and bool(_OUT_OF_MEMORY.search(str(error)))
    )


def is_gpu_fault(error: BaseException) -> bool:
    return isinstance(error, torch.AcceleratorError) or bool(_GPU_FAULT.search(str(error)))


@contextmanager
def naming_faults(device: torch.device) -> Iterator[None]:
    """Turn a lack of memory or a GPU's fault into a `TreebenchError`, and leave other errors be.

    Use it inside any `try` that blames a `RuntimeError` on a file.
    """
    try:
        yield
    except (MemoryError, RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        if is_out_of_memory(error):
            raise TreebenchError(_lack_of_memory(error, device)) from error
        if is_gpu_fault(error):
            raise TreebenchError(f"the GPU failed: {_cause_and_cure(error)}") from error
        if "does not have a deterministic implementation" in str(error):
            raise TreebenchError(
                f"{str(error).split()[0]} cannot repeat exactly on {device}; "
                "use trainer.deterministic=false or device=cpu"
            ) from error
        raise


def gpus_are_hidden() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1", "NoDevFiles")


def why_no_gpu() -> str:
    """Why torch sees no GPU, and what to do about it."""
    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} is a build without CUDA; {_other_build()}"
    if gpus_are_hidden():
        visible = os.environ["CUDA_VISIBLE_DEVICES"]
        return f"CUDA_VISIBLE_DEVICES={visible} hides every GPU; find what sets it, and remove that"
    try:
        torch.cuda.init()
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        return _cause_and_cure(error)
    return "torch finds no GPU; see whether nvidia-smi does"


def _lack_of_memory(error: BaseException, device: torch.device) -> str:
    is_host = isinstance(error, MemoryError) or re.search("CPUAllocator|bad_alloc", str(error))
    is_shared = not is_host and os.environ.get("TREEBENCH_RUNS_PER_GPU", "1") != "1"
    keys = "hydra.launcher.runs_per_gpu, model.batch_size" if is_shared else "model.batch_size"
    return (
        f"out of memory on {'cpu' if is_host else device}; lower {keys} or the model's size, "
        "or run the same command with more memory, which resumes from any checkpoint"
    )


def _other_build() -> str:
    """PyPI's torch is built for CUDA 13, which needs driver 580 and has no code for a V100."""
    others = "https://pytorch.org/get-started/locally"
    if (torch.version.cuda or "").startswith("12.6"):
        return f"install a build of torch that suits this GPU and its driver (see {others})"
    release = torch.__version__.partition("+")[0]
    return (
        f"install a build for CUDA 12.6, which suits GPUs up to the H100: pip install "
        f"torch=={release}+cu126 --index-url https://download.pytorch.org/whl/cu126 "
        f"(for newer GPUs see {others})"
    )


def _cause_and_cure(error: BaseException) -> str:
    # The rest of torch's message is advice on debugging.
    cause = re.split(r"\n|\. ", str(error).strip())[0][:200]
    if "cuDNN version incompatibility" in str(error):
        return f"{cause}; torch brings its own cuDNN, so take any other out of LD_LIBRARY_PATH"
    if _WRONG_BUILD.search(str(error)):
        return f"{cause} (torch {torch.__version__}); {_other_build()}"
    return f"{cause}; try another node, and check it with nvidia-smi and `treebench doctor`"
