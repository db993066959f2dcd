"""Switching the pretend GPU on and off."""

import ctypes
import hashlib
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from unittest import mock

import torch
import torch._dynamo  # It lists torch's functions when it loads, and must see the real ones.
from filelock import FileLock
from torch.optim import optimizer
from torch.utils import _foreach_utils

from tests.pretend_cuda.tensors import Device, OnGpu, PythonCalls
from treebench.support.files import atomic

SOURCE = Path(__file__).with_name("hooks.cpp")


def why_unavailable():
    if torch.cuda.is_available():
        return "the pretend GPU cannot stand beside a real one"
    if torch.backends.cuda.is_built():
        return "the pretend GPU needs a CPU build of torch"
    if sys.platform != "linux" or not shutil.which("g++"):
        return "the pretend GPU needs Linux and g++"
    return None


@cache
def _hooks():
    """Compiled once for each build of torch, and kept beside Python's own compiled files."""
    version = hashlib.sha256(SOURCE.read_bytes() + torch.__file__.encode()).hexdigest()[:12]
    library = SOURCE.with_name("__pycache__") / f"{torch.__version__}-{version}.so"
    library.parent.mkdir(parents=True, exist_ok=True)
    home = Path(torch.__file__).parent
    with FileLock(library.with_suffix(".lock")):
        if not library.exists():
            with atomic(library) as partial:
                build = ["g++", "-std=c++20", "-shared", "-fPIC", f"-I{home}/include", SOURCE]
                link = [f"-L{home}/lib", f"-Wl,-rpath,{home}/lib", "-lc10", "-ltorch_cpu"]
                subprocess.run([*build, *link, "-o", partial], check=True)
    return ctypes.CDLL(library)


@contextmanager
def pretend_cuda(memory=80 * 2**30):
    """Within the block torch has one GPU, with so many bytes. It gives the `Device`."""
    if reason := why_unavailable():
        raise RuntimeError(reason)
    device = Device(memory)
    answers = {
        "_lazy_init": lambda: None,
        "is_available": lambda: True,
        "device_count": lambda: 1,
        "current_device": lambda: 0,
        "get_device_name": lambda *_: "pretend GPU",
        "get_device_capability": lambda *_: (9, 0),
        "is_bf16_supported": lambda *_, **__: True,
        "is_current_stream_capturing": lambda: False,
        "mem_get_info": lambda *_: (device.free_memory, device.total_memory),
        "memory_reserved": lambda *_: 0,
        "max_memory_reserved": lambda *_: 0,
        # One seed gives a GPU other numbers than it gives the CPU.
        "manual_seed_all": lambda seed: device.generator.manual_seed(seed ^ 1 << 20),
        "get_rng_state": lambda *_: device.generator.get_state(),
        "set_rng_state": lambda state, *_: device.generator.set_state(state),
        "set_sync_debug_mode": lambda mode: setattr(device, "may_wait", mode != "error"),
    }
    # Nothing runs in the background, and no memory is cached.
    idle = "synchronize empty_cache reset_peak_memory_stats"
    answers |= dict.fromkeys(idle.split(), lambda *_: None)
    with ExitStack() as stack:
        _hooks().install_hooks()
        stack.callback(_hooks().remove_hooks)
        for patch in (
            mock.patch.multiple(torch.cuda, **answers),
            mock.patch.object(torch.backends.cudnn, "is_acceptable", lambda tensor: False),
            mock.patch.object(torch.__future__, "_overwrite_module_params_on_conversion", True),
            *(
                mock.patch.object(
                    module, "_foreach_supported_types", [*module._foreach_supported_types, OnGpu]
                )
                for module in (optimizer, _foreach_utils)
            ),
        ):
            stack.enter_context(patch)
        stack.enter_context(torch.autograd.set_multithreading_enabled(False))
        stack.enter_context(PythonCalls(device))
        yield stack.enter_context(device)
