"""A language model that needs no training, and comes to whatever end a test asks for."""

import errno
import math
import os
import signal
import time
from dataclasses import dataclass, replace

from treebench.parsers.base import Training
from treebench.parsers.baselines import RightBranching


@dataclass(eq=False)
class Toy(RightBranching):
    wants_gpu = True
    has_budget = True
    runs_per_gpu = 3
    decoding_options = frozenset({"decoder"})

    x: float
    fate: str
    trial_fates: list[str]
    """The fates of the first tuning trials."""
    decoder: str

    @property
    def runtime(self):
        return self._runtime

    @runtime.setter
    def runtime(self, runtime):
        """It asks Slurm for a GPU, but the test cluster's are pretend, so it works on the CPU."""
        self._runtime = replace(runtime, device="cpu")

    def train(self, train, dev):
        folder = self.runtime.folder
        with (folder / "starts").open("a") as file:
            print(os.getpid(), file=file)
        if folder.name.isdigit() and int(folder.name) < len(self.trial_fates):
            self.fate = self.trial_fates[int(folder.name)]
        deadline = time.monotonic() + 300
        while not (folder / "go").exists() and time.monotonic() < deadline:
            if self.fate == "raise":
                raise ZeroDivisionError("as asked")
            if self.fate == "fill":
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            if self.fate == "die":
                os.kill(os.getpid(), signal.SIGKILL)
            if self.fate != "wait":
                break
            time.sleep(0.05)
        return super().train(train, dev)

    def perplexity(self, sentences):
        return math.nan if self.fate == "diverge" else 10 + 100 * (self.x - 0.3) ** 2


class Scorer(Toy):
    """Tuned by a figure of its own, which may be negative."""

    @classmethod
    def tuning_objective(cls):
        return "risk"

    def train(self, train, dev):
        super().train(train, dev)
        return Training(0, len(train), dev={"risk": -self.x})
