"""What a cluster does too rarely to wait for, played by a script."""

import os
from dataclasses import replace

import pytest

from treebench.store import migrate
from treebench.support.errors import TreebenchError
from treebench.sweeps.execution import launchers, pool, sbatch
from treebench.sweeps.execution.failures import explain_lost_job
from treebench.sweeps.execution.launchers import Launcher, Local, Needs, Slurm, SubmissionRefused
from treebench.sweeps.execution.tickets import SlurmUnreachable, State, Ticket, look_up
from treebench.sweeps.execution.worker import Report
from treebench.sweeps.grid import Grid, Run


class Scripted(Launcher):
    """Each look at the queue gives the next step: a state, a state and a report, or an error."""

    largest_batch, longest_pause = 1, 0

    def __init__(self, folder, steps, refused):
        super().__init__({"submitit_folder": folder / "%j"}, None)
        self.steps, self.refused, self.submissions = list(steps), refused, 0

    def submit(self, works, needs, active):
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
                report.write(ticket.report_path)
            states[ticket] = State(name)
        return states


def plain_run(folder, work, needs):
    return Run(folder, work, needs, is_finished=(folder / "result").exists, is_busy=lambda: False)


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
    grid.add([plain_run(tmp_path / "run", print, Needs())])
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
def test_only_neural_jobs_ask_for_a_gpu(settings, neural, other):
    for gpu, expected in (True, neural), (False, other):
        extra = {"requeue": True, **expected.get("additional_parameters", {})}
        assert sbatch.resources(settings, gpu, 1) == expected | {"additional_parameters": extra}


def test_a_user_may_forbid_requeueing():
    settings = {"additional_parameters": {"no-requeue": True}}
    assert sbatch.resources(settings, False, 1) == settings


@pytest.mark.parametrize(
    ("settings", "gpu", "lost"),
    [
        ({}, True, ""),
        ({}, False, "GRES"),
        ({"partition": "a", "additional_parameters": {"qos": "b"}}, True, "PARTITION QOS"),
        ({"mem_gb": 8, "gpus_per_node": 1}, True, "MEM_PER_CPU GRES"),
        ({"cpu_partition": "cpu"}, False, "PARTITION CONSTRAINT GRES"),
        ({"cpu_partition": "cpu"}, True, ""),
    ],
)
def test_a_variable_counts_only_where_the_launcher_is_silent(settings, gpu, lost):
    usable = {"PARTITION", "QOS", "ACCOUNT", "CONSTRAINT", "MEM_PER_CPU", "GRES"}
    never = {"JOB_NAME", "TIMELIMIT", "OUTPUT", "NO_REQUEUE", "SIGNAL", "EXPORT"}
    environment = {f"SBATCH_{name}": "gpu:1" for name in usable | never}
    environment |= {"HOME": "/", "SLURM_EXPORT_ENV": "NONE"}
    kept = {f"SBATCH_{name}" for name in usable - set(lost.split())} | {"HOME"}
    assert set(sbatch.without_overriding_variables(environment, settings, gpu)) == kept


def test_a_time_limit_within_the_warning_is_refused(slurm):
    with pytest.raises(TreebenchError, match="longer than signal_delay_s"):
        slurm(timeout_min=2, signal_delay_s=120)


def test_runs_are_dealt_evenly_into_jobs_and_the_limit_counts_jobs(slurm):
    launcher, needs = slurm(), Needs(gpu=True, runs_per_gpu=5)
    tickets = launcher.tickets(7, needs)
    assert sorted(ticket.index for ticket in tickets) == [0] * 4 + [1] * 3
    assert len({ticket.report_path for ticket in tickets}) == 7
    launcher.parallel = 3
    assert launcher.room(needs, dict.fromkeys(tickets, needs)) == 5


@pytest.mark.parametrize(
    ("settings", "variable"),
    [
        ({"clusters": "far"}, "near"),
        ({"additional_parameters": {"clusters": "far"}}, ""),
        ({}, "far"),
    ],
)
def test_a_job_on_another_cluster_is_looked_for_there(
    slurm, settings, variable, tmp_path, monkeypatch
):
    monkeypatch.setenv("SBATCH_CLUSTERS", variable)
    launcher = slurm(**settings)
    asked = sbatch.resources(launcher.settings, False, 1)
    assert asked["additional_parameters"]["clusters"] == "far"
    ticket = replace(launcher.tickets(1, Needs())[0], id="7")
    # Several clusters need an accounting database, so this stands in. Each has a job 7.
    (tmp_path / "squeue").write_text(
        "#!/bin/sh\n"
        'case "$*" in\n'
        f'*--clusters=far*) echo "CLUSTER: far"; echo "7|N/A|PENDING|Priority|{ticket.name}";;\n'
        '*) echo "7|N/A|COMPLETED|None|another";;\n'
        "esac\n"
    )
    (tmp_path / "squeue").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert look_up([ticket]) == {ticket: State("PENDING", "Priority")}


@pytest.mark.parametrize(
    "prefix", ["slurmstepd: ", "slurmstepd-n1: ", "[2026-03-01T10:00:00.530] "]
)
@pytest.mark.parametrize(
    ("words", "quoted", "blameless"),
    [
        ("*** JOB 7 ON n1 CANCELLED AT 10:00 DUE TO TIME LIMIT ***", "DUE TO TIME LIMIT", False),
        ("*** STEP 7.0 ON n1 CANCELLED AT 10:00 ***", "CANCELLED AT 10:00", False),
        ("Detected 1 oom_kill event in StepId=7.0.", "oom_kill", False),
        ("*** JOB 7 ON n1 CANCELLED AT 10:00 DUE TO PREEMPTION ***", "PREEMPTION", True),
        ("*** JOB 7 ON n1 CANCELLED AT 10:00 DUE TO NODE FAILURE, SEE LOG ***", "FAILURE", True),
        ("*** JOB 7 ON n1 CANCELLED AT 10:00 DUE TO JOB REQUEUE ***", "node is lost", True),
    ],
)
def test_a_job_that_slurm_has_forgotten_is_judged_by_its_log(
    tmp_path, prefix, words, quoted, blameless
):
    ticket = Ticket("name", 0, None, 0, str(tmp_path), "7")
    ticket.log.write_text(f"epoch 3\n{prefix}error: {words}\nsrun: Job step aborted\n")
    loss = explain_lost_job(ticket, State())
    assert quoted in loss.cause and loss.blameless == blameless
    # Releases up to 0.2 stored the same message, and nothing else.
    assert migrate.failure(error=loss.cause)["blameless"] == blameless


def test_local_jobs_each_get_a_gpu_of_their_own(tmp_path):
    def note_device(folder):
        return lambda: (folder / "result").write_text(os.environ["CUDA_VISIBLE_DEVICES"])

    launcher = Local({"submitit_folder": tmp_path / "%j"}, 2, jobs=2, gpus=["3", "GPU-b"])
    grid = Grid(tmp_path, pool.Pool(launcher))
    folders = [tmp_path / "a", tmp_path / "b"]
    grid.add(plain_run(each, note_device(each), Needs(gpu=True)) for each in folders)
    grid.pool.run()
    assert [(folder / "result").read_text() for folder in folders] == ["3", "GPU-b"]


def test_a_local_gpu_takes_as_many_runs_as_fit(tmp_path):
    launcher = Local({"submitit_folder": tmp_path / "%j"}, None, jobs=9, gpus=["0", "1"])
    launcher.parallel = 9
    small, active = Needs(gpu=True, runs_per_gpu=3), {}
    while launcher.room(small, active):
        active[launcher.tickets(1, small)[0]] = small
        assert launcher.room(Needs(gpu=True), active) == (len(active) == 1)
    assert len(active) == 6
