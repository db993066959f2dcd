"""Starting sweeps as a user does, and watching them."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from tests.helpers import ROOT, cli, small_overrides

CONF = Path(__file__).parent / "conf"
SEARCH_PATH = f"hydra.searchpath=['file://{CONF}']"
TOY = ["-m", "model=toy", "device=cpu", SEARCH_PATH]
TUNE_TOY = [*TOY, "hydra/sweeper=bayes", f"hydra.sweeper.space={CONF / 'toy_space.yaml'}"]
AWKWARD = "結果, it's (a=1)"
PATIENCE_S = 400
"""Only a test that fails waits this long."""


def environment():
    return {**os.environ, "PYTHONPATH": os.pathsep.join([str(ROOT / "src"), str(ROOT)])}


def run(folder, *arguments):
    return cli("run", *arguments, cwd=folder, env=environment(), timeout=PATIENCE_S)


def status(folder):
    result = cli("status", folder)
    assert result.returncode == 0, result.stderr
    return result.stdout


def small_prpn():
    return [*small_overrides("prpn"), "threads=1"]


@contextmanager
def driver(folder, *arguments):
    """A sweep in the background, in a process group of its own, logging to `driver.log`."""
    command = [sys.executable, "-m", "treebench", "run", *map(str, arguments)]
    with (folder / "driver.log").open("w") as log:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment(),
            stdout=log,
            stderr=log,
            start_new_session=True,
            # A shell's background jobs, such as this test run, may have been told to ignore it.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return found


def text(path):
    return path.read_text("utf-8") if path.exists() else ""


def journal(sweep):
    return [json.loads(line) for line in text(sweep / "trials.jsonl").splitlines()]


def starts(folder):
    """How often the toy model began to train there."""
    return len(text(folder / "starts").split())
