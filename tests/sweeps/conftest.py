import sys
import time

import pytest

from treebench.cli import main
from treebench.jobs import launching
from treebench.sweeps.execution.launchers import Launcher
from treebench.sweeps.execution.worker import Report


class AtOnce(Launcher):
    """Does the work as it is submitted, in this process. The last of a batch goes first."""

    host, largest_batch, longest_pause = "nowhere", 100, 0

    def __init__(self, folder, batches):
        super().__init__({"submitit_folder": folder / ".submitit/%j"}, None)
        self.batches = batches

    def submit(self, works, needs, active):
        self.batches.append(list(works.values()))
        for ticket, work in reversed(works.items()):
            report = Report(started=time.time())
            try:
                report.value = work()
            except Exception as error:
                report.fail(error)
            report.ended = time.time()
            report.write(ticket.report_path)
        return ["1"] * len(works)


@pytest.fixture
def command(tmp_path, monkeypatch):
    """`treebench …` in this process, in an empty folder. It returns the exit status."""
    monkeypatch.chdir(tmp_path)
    # The command changes these, and the copies are put back afterwards.
    monkeypatch.setattr(sys, "argv", list(sys.argv))
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("HYDRA_FULL_ERROR", "1")
    monkeypatch.setattr("treebench.cli.show_log", lambda: None)
    return lambda *arguments: main(list(map(str, arguments)))


@pytest.fixture
def batches(monkeypatch):
    """Jobs take no process of their own. This lists the work of each submission."""
    batches = []
    monkeypatch.setattr("treebench.jobs.work.show_log", lambda: None)
    monkeypatch.setattr(launching, "make_launcher", lambda _, sweep, *__: AtOnce(sweep, batches))
    return batches
