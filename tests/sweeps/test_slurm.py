"""Against a real Slurm: the private one of scripts/slurm.sh, and never a lab's."""

import os
import re
import subprocess
from functools import partial
from pathlib import Path

import pytest

from tests.helpers import error_line, succeed, write_bank
from tests.sweeps.drivers import (
    AWKWARD,
    PATIENCE_S,
    SEARCH_PATH,
    TOY,
    TUNE_TOY,
    driver,
    journal,
    run,
    small_prpn,
    starts,
    status,
    text,
    wait_for,
)
from treebench import experiment
from treebench.config import compose
from treebench.doctor.cluster_check import check_cluster

_CONF = text(Path(os.environ.get("SLURM_CONF") or "slurm.conf"))
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        "ClusterName=treebench-test" not in _CONF,
        reason="no private Slurm: run `scripts/slurm.sh start DIR` and export SLURM_CONF",
    ),
]


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def job_facts(job):
    return dict(re.findall(r"(\w+)=(\S*)", slurm("scontrol", "show", "job", job)))


def submitted(log):
    """Job ids by the name of the run's folder."""
    return dict(re.findall(r"([^/]*): submitted as job (\S+)", log))


PAUSING = "model._target_=tests.sweeps.pausing.Pausing"


@pytest.fixture
def prpn(tmp_path):
    """The overrides for a run of 20 steps."""
    data = ["dataset=custom", f"dataset.root={write_bank(tmp_path / 'bank')}"]
    return [*small_prpn(), *data, "device=cpu", "model.batch_size=4", "trainer.max_steps=20"]


def assert_same_as_alone(folder, overrides):
    alone = compose([*overrides, f"runs={folder}.alone"])
    experiment.run(alone)
    for name in "test.pred", "model/arrays.safetensors":
        assert (folder / name).read_bytes() == (alone.folder / name).read_bytes()


def test_each_job_of_a_grid_asks_for_its_own_resources(tmp_path, monkeypatch):
    # As a site's login script may set them. Only where the launcher is silent do they count.
    variables = {"PARTITION": "main", "ACCOUNT": "site", "TIMELIMIT": "5", "JOB_NAME": "other"}
    for name, value in (variables | {"MEM_PER_CPU": "7", "NO_REQUEUE": "1"}).items():
        monkeypatch.setenv(f"SBATCH_{name}", value)
    result = run(
        tmp_path,
        *("-m", "model=toy,lbranch,ubound", SEARCH_PATH),
        *(f"runs={AWKWARD}", "hydra/launcher=slurm_short", "hydra.launcher.cpu_partition=cpu"),
        *("hydra.launcher.account=lab", "hydra.launcher.cpus_per_task=2"),
        *("hydra.launcher.mem_gb=3", "hydra.launcher.array_parallelism=1"),
    )
    assert result.returncode == 0, result.stderr
    assert len(list((tmp_path / AWKWARD).glob("*/*/metrics.json"))) == 3
    jobs = {name.split("_")[0]: job_facts(job) for name, job in submitted(result.stderr).items()}
    assert {name: (job["Partition"], job.get("TresPerNode")) for name, job in jobs.items()} == {
        "toy": ("main", "gres:gpu:1"),
        "lbranch": ("cpu", None),
        "ubound": ("cpu", None),
    }
    for job in jobs.values():
        asked = job["Account"], job["NumCPUs"], job["MinMemoryNode"], job["TimeLimit"]
        assert asked == ("lab", "2", "3G", "02:00:00")
        assert job["Requeue"] == "1" and job["JobName"].startswith("treebench-")
    assert jobs["ubound"]["ArrayTaskThrottle"] == "1"


def test_a_grid_follows_queued_jobs_and_survives_a_cancelled_one(tmp_path):
    command = [*TOY, "seed=1,2", "model.fate=wait", "hydra/launcher=submitit_slurm"]
    command += ["+hydra.launcher.additional_parameters.hold=true"]
    with driver(tmp_path, *command):
        wait_for(lambda: len(submitted(text(tmp_path / "driver.log"))) == 2)
    first, second = submitted(text(tmp_path / "driver.log")).values()
    assert status(tmp_path).count("is PENDING (JobHeld") == 2

    # As if the driver had been killed before it could note the id.
    [ticket] = tmp_path.glob("runs/*/*seed2*/job.json")
    ticket.write_text(ticket.read_text().replace(f'"{second}"', "null"))
    with driver(tmp_path, *command) as process:
        wait_for(lambda: text(tmp_path / "driver.log").count("reattached") == 2)
        (ticket.parent / "go").touch()
        slurm("scontrol", "release", f"{first},{second}")
        wait_for(lambda: list(tmp_path.glob("runs/*/*seed1*/starts")))
        slurm("scancel", first)
        assert process.wait(PATIENCE_S) == 1
    log = text(tmp_path / "driver.log")
    assert not submitted(log)
    assert f"failed: Slurm job {first} ended as CANCELLED" in log
    assert "1 of 2 runs failed" in log
    assert starts(ticket.parent) == 1
    assert status(tmp_path).endswith("1 finished, 1 failed\n")


@pytest.mark.skipif("__import__('torch').cuda.is_available()", reason="torch can use a GPU here")
def test_a_job_that_cannot_use_its_gpu_fails_before_it_trains(tmp_path):
    result = run(tmp_path, "-m", *small_prpn(), "hydra/launcher=slurm")
    assert "1 of 1 runs failed" in error_line(result)
    for report in result.stderr.splitlines()[-2], status(tmp_path):
        assert "this job was given a GPU and cannot use it" in report
        assert "or pass device=cpu" in report
    assert not list(tmp_path.rglob("history.jsonl"))


def test_a_job_requeued_mid_epoch_ends_like_an_undisturbed_one(tmp_path, prpn, monkeypatch):
    assert re.search(r"JobRequeue += 0", slurm("scontrol", "show", "config"))
    monkeypatch.setenv("PAUSES", "2")
    folder = tmp_path / "requeued"
    with driver(tmp_path, "-m", *prpn, PAUSING, "out=requeued", "hydra/launcher=slurm") as process:
        wait_for((folder / "paused0").exists)
        [job] = submitted(text(tmp_path / "driver.log")).values()
        # The warning before a time limit, on which the job requeues itself.
        slurm("scancel", "--signal=USR2", job)
        wait_for((folder / "paused1").exists)
        # Preemption: SIGTERM, then SIGKILL.
        slurm("scontrol", "requeue", job)
        assert process.wait(PATIENCE_S) == 0, text(tmp_path / "driver.log")
    assert job_facts(job)["Restarts"] == "2"
    # No checkpoint was due, so each was saved on its signal.
    first, second = map(int, re.findall(r"resuming from step (\d+)", text(folder / "log.txt")))
    assert first == 3 and second >= 6
    assert_same_as_alone(folder, prpn)


def test_tuning_outlasts_failures_and_a_killed_driver(tmp_path):
    sweep = tmp_path / AWKWARD
    command = [*TUNE_TOY, f"hydra.sweep.dir={sweep}", "hydra/launcher=submitit_slurm"]
    command += ["hydra.sweeper.trials=8", "hydra.sweeper.parallel=3", "device=auto"]
    command += ["model.trial_fates=[succeed,raise,diverge,wait,wait,wait]"]
    folders = [sweep / "trials" / f"{number:03}" for number in range(8)]
    with driver(tmp_path, *command):
        wait_for(lambda: all(map(starts, folders[3:6])))
        assert "another process is driving" in error_line(run(tmp_path, *command))
    assert [trial["status"] for trial in journal(sweep)][3:] == ["open"] * 3
    jobs = [trial["job"]["id"] for trial in journal(sweep)]
    assert "its driver has stopped" in status(sweep)

    # With no driver watching, one trial finishes. Another is cancelled after the restart.
    (folders[3] / "go").touch()
    wait_for(lambda: job_facts(jobs[3])["JobState"] == "COMPLETED")
    with driver(tmp_path, *command) as process:
        wait_for(lambda: text(tmp_path / "driver.log").count("reattached") == 3)
        slurm("scancel", jobs[4])
        (folders[5] / "go").touch()
        assert process.wait(PATIENCE_S) == 0, text(tmp_path / "driver.log")

    trials = journal(sweep)
    assert [trial["number"] for trial in trials] == list(range(8))
    assert [trial["job"]["id"] for trial in trials[:6]] == jobs
    assert list(map(starts, folders)) == [1] * 8
    errors = {trial["number"]: trial["error"] for trial in trials if trial["status"] != "finished"}
    assert errors == {
        1: "ZeroDivisionError: as asked",
        2: "its perplexity is nan",
        4: f"Slurm job {jobs[4]} ended as CANCELLED, without a result",
    }
    for report in text(tmp_path / "driver.log"), status(sweep):
        assert all(error in report for error in errors.values())
    assert {job_facts(job)["TresPerNode"] for job in jobs} == {"gres:gpu:1"}


def test_five_seeds_share_a_job_and_end_like_five_separate_runs(tmp_path, prpn, monkeypatch):
    monkeypatch.setenv("PAUSES", "1")
    grid = ["-m", *prpn, PAUSING, "seed=1,2,3,4,5", "hydra/launcher=slurm"]
    grid += ["hydra.launcher.runs_per_gpu=5"]
    seeds = [[*prpn, f"seed={seed}"] for seed in range(1, 6)]
    folders = [compose([*each, PAUSING, f"runs={tmp_path}/runs"]).folder for each in seeds]
    *sound, failing = folders
    # A run fails rather than write over this.
    failing.mkdir(parents=True)
    (failing / "test.pred").write_text("mine")
    with driver(tmp_path, *grid) as process:
        wait_for(lambda: all((folder / "paused0").exists() for folder in sound))
        [job] = set(submitted(text(tmp_path / "driver.log")).values())
        slurm("scancel", "--signal=USR2", job)
        assert process.wait(PATIENCE_S) == 1
    log = text(tmp_path / "driver.log")
    assert len(submitted(log)) == 5 and "1 of 5 runs failed" in log and "write over" in log
    assert (job_facts(job)["Restarts"], job_facts(job)["NumCPUs"]) == ("1", "5")
    assert all("resuming from step 3" in text(folder / "log.txt") for folder in sound)

    (failing / "test.pred").unlink()
    monkeypatch.setenv("PAUSES", "0")
    assert len(submitted(run(tmp_path, *grid).stderr)) == 1
    for folder, overrides in zip(folders, seeds, strict=True):
        assert_same_as_alone(folder, overrides)
    assert len({(folder / "test.pred").read_bytes() for folder in folders}) == 5


def test_trials_on_one_gpu_fail_apart_and_only_the_unfinished_start_again(tmp_path):
    sweep = tmp_path / "sweep"
    command = [*TUNE_TOY, "hydra.sweep.dir=sweep", "hydra/launcher=slurm", "device=auto"]
    command += ["hydra.sweeper.trials=4", "hydra.launcher.runs_per_gpu=4"]
    folders = [sweep / "trials" / f"{number:03}" for number in range(4)]
    with driver(tmp_path, *command, "model.trial_fates=[succeed,die,raise,wait]") as process:
        wait_for(lambda: all(map(starts, folders)))
        wait_for(lambda: status(sweep).endswith("1 finished, 1 running, 2 failed\n"))
        [job] = {trial["job"]["id"] for trial in journal(sweep)}
        assert job_facts(job)["TresPerNode"] == "gres:gpu:1"
        slurm("scontrol", "requeue", job)
        wait_for(lambda: starts(folders[3]) == 2)
        (folders[3] / "go").touch()
        assert process.wait(PATIENCE_S) == 0, text(tmp_path / "driver.log")
    assert list(map(starts, folders)) == [1, 1, 1, 2]
    assert [trial["error"] for trial in journal(sweep)] == [
        None,
        "its process was killed, by hand or for lack of memory",
        "ZeroDivisionError: as asked",
        None,
    ]


def test_doctor_passes_in_a_job(tmp_path):
    options = ["--small", "device=cpu", "model=npcfg", "dataset=demo", f"runs={tmp_path}"]
    lines = succeed("doctor", "--slurm", *options).stdout.splitlines()
    passed = {line.split()[1] for line in lines if line.startswith("ok ")}
    assert passed >= {"job", "requeueing", "locks", "npcfg"}


def test_the_cluster_check_names_what_is_wrong(tmp_path):
    # A short job that may not time out, on a node that cannot see the driver's lock.
    faults = ["timeout_min=5", "max_num_timeout=0", f"setup=['rm {tmp_path}/*/*/.driver.lock']"]
    overrides = [f"runs={tmp_path}", *(f"hydra.launcher.{each}" for each in faults)]
    job, requeueing, locks = check_cluster(partial(divmod, 1, 0), overrides, gpu=False).findings
    assert not (job.passed or requeueing.passed or locks.passed)
    assert "ZeroDivisionError" in job.detail
    assert "max_num_timeout" in requeueing.detail and "localflock" in locks.detail


def test_a_request_that_slurm_refuses_is_one_line(tmp_path):
    result = run(tmp_path, *TOY, "hydra/launcher=slurm", "hydra.launcher.partition=nowhere")
    assert "Invalid partition" in error_line(result)
