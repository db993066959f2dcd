"""A language model that needs no training, and comes to whatever end a test asks for."""

import math
import os
import signal
import time
from dataclasses import dataclass

from treebench.parsers.baselines import RightBranching


@dataclass(eq=False)
class Toy(RightBranching):
    neural = True

    x: float
    fate: str
    trial_fates: list[str]
    """The fates of the first tuning trials."""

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
            if self.fate == "die":
                os.kill(os.getpid(), signal.SIGKILL)
            if self.fate != "wait":
                break
            time.sleep(0.05)
        return super().train(train, dev)

    def perplexity(self, sentences):
        return math.nan if self.fate == "diverge" else 10 + 100 * (self.x - 0.3) ** 2
