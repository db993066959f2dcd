"""The machine on which a run works: what the run needs of it, and records about it."""

import platform
import resource
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from treebench.parsers.base import Parser
from treebench.support.cores import usable_cores


def versions() -> dict[str, str]:
    used = [name for name in ("treebench", "numpy", "numba", "torch") if name in sys.modules]
    return {"python": platform.python_version(), **{name: version(name) for name in used}}


def hardware() -> dict[str, Any]:
    processor = platform.processor() or platform.machine()
    if (cpuinfo := Path("/proc/cpuinfo")).exists():
        names = (line for line in cpuinfo.read_text().splitlines() if line.startswith("model name"))
        processor = next(names, processor).rpartition(": ")[2]
    return {"system": platform.system(), "processor": processor, "cores": usable_cores()}


def peak_memory_mb() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def check_device(parser: Parser, *, to_train: bool = False) -> None:
    """Refuse to run a parser that wants a GPU without the GPU that was asked for, or granted."""
    if parser.wants_gpu and parser.runtime.device != "cpu":
        from treebench.parsers.shared.neural.device import choose_device  # torch is slow to import.

        choose_device(parser.runtime.device, to_train=to_train)
