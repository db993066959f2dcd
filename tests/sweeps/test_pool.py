"""What a cluster does too rarely to wait for, played by a script."""

import os
from dataclasses import asdict

import pytest

from treebench.sweeps import launchers, pool
from treebench.sweeps.errors import SweepError
from treebench.sweeps.grid import Grid, Run
from treebench.sweeps.launchers import Launcher, Local, Slurm, SubmissionRefused
from treebench.sweeps.records import write_records
from treebench.sweeps.tickets import SlurmUnreachable, State
from treebench.sweeps.worker import Report


class Scripted(Launcher):
    """Each look at the queue gives the next step: a state, a state and a report, or an error."""

    largest_batch, longest_pause = 1, 0

    def __init__(self, folder, steps, refused):
        super().__init__({"submitit_folder": folder / "%j"}, None)
        self.steps, self.refused, self.submissions = list(steps), refused, 0

    def submit(self, jobs, gpu, active):
        self.submissions += 1
        if self.submissions in self.refused:
            raise SubmissionRefused("quota")
        return [str(self.submissions)]

    def look_up(self, tickets):
        states = dict.fromkeys(tickets, State())
        for ticket in [ticket for ticket in states if ticket.id]:
            step = self.steps.pop(0)
            if isinstance(step, Exception):
                raise step
            name, report = step if isinstance(step, tuple) else (step, None)
            if report:
                write_records(ticket.report_path, [asdict(report)])
            states[ticket] = State(name)
        return states


DONE = Report(started=1, ended=2)
FAULT = Report(started=1, ended=2, error="requeue failed")


@pytest.mark.parametrize(
    ("steps", "refused", "submissions", "error"),
    [
        ([("COMPLETING", FAULT), "PENDING", ("COMPLETED", DONE)], [], 1, None),
        ([SlurmUnreachable("down"), "RUNNING", ("COMPLETED", DONE)], [], 1, None),
        (["COMPLETED", None, (None, DONE)], [], 1, None),
        (["PREEMPTED", "NODE_FAIL", ("COMPLETED", DONE)], [], 3, None),
        (["NODE_FAIL", ("COMPLETED", DONE)], [2, 3], 4, None),
        (["OUT_OF_MEMORY"], [], 1, "Slurm job 1 ended as OUT_OF_MEMORY, without a result"),
    ],
    ids=["error on preemption", "outage", "slow files", "lost nodes", "quota", "memory"],
)
def test_only_a_jobs_own_failure_counts(tmp_path, monkeypatch, steps, refused, submissions, error):
    cluster = Scripted(tmp_path, steps, refused)
    monkeypatch.setattr(pool, "look_up", cluster.look_up)
    monkeypatch.setattr(pool, "RETRY_S", 0)
    grid = Grid(tmp_path, pool.Pool(cluster))
    grid.add([Run(tmp_path / "run", print, False, tmp_path / "result", tmp_path / "lock")])
    grid.pool.run()
    assert (cluster.submissions, cluster.steps) == (submissions, [])
    assert grid.failures.get(tmp_path / "run") == error


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    monkeypatch.setattr(launchers.shutil, "which", str)
    return lambda **settings: Slurm({"submitit_folder": tmp_path, **settings}, None)


@pytest.mark.parametrize(
    ("settings", "neural", "other"),
    [
        ({}, {"gpus_per_node": 1}, {}),
        ({"gpus_per_node": 0}, {}, {}),
        ({"gres": "gpu:a100:1,tmp:9"}, {"gres": "gpu:a100:1,tmp:9"}, {"gres": "tmp:9"}),
        ({"mem_per_gpu": "8G"}, {"mem_per_gpu": "8G", "gpus_per_node": 1}, {}),
        ({"additional_parameters": {"gpus": 1}}, {"additional_parameters": {"gpus": 1}}, {}),
        (
            {"partition": "gpu", "cpu_partition": "cpu", "constraint": "a100"},
            {"partition": "gpu", "constraint": "a100", "gpus_per_node": 1},
            {"partition": "cpu"},
        ),
    ],
)
def test_only_neural_jobs_ask_for_a_gpu(slurm, settings, neural, other):
    launcher = slurm(**settings)
    assert launcher.resources(gpu=False) == {"additional_parameters": {}, **other}
    assert launcher.resources(gpu=True) == {"additional_parameters": {}, **neural}


def test_a_time_limit_within_the_warning_is_refused(slurm):
    with pytest.raises(SweepError, match="longer than signal_delay_s"):
        slurm(timeout_min=2, signal_delay_s=120)


def test_local_jobs_each_get_a_gpu_of_their_own(tmp_path):
    def note_device(folder):
        return lambda: (folder / "result").write_text(os.environ["CUDA_VISIBLE_DEVICES"])

    launcher = Local({"submitit_folder": tmp_path / "%j"}, 2, jobs=2, gpus=["3", "GPU-b"])
    grid = Grid(tmp_path, pool.Pool(launcher))
    folders = [tmp_path / "a", tmp_path / "b"]
    grid.add(Run(each, note_device(each), True, each / "result", each / "lock") for each in folders)
    grid.pool.run()
    assert [(folder / "result").read_text() for folder in folders] == ["3", "GPU-b"]
