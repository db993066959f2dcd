"""Grids and tuning on this machine, through the command line."""

import os
import signal
import subprocess
import sys

import pytest
import yaml

from tests.helpers import error_line
from tests.sweeps.drivers import (
    AWKWARD,
    TOY,
    TUNE_TOY,
    driver,
    journal,
    run,
    starts,
    status,
    text,
    wait_for,
)
from treebench.store.run_folder import locked


@pytest.mark.slow
def test_a_failed_run_costs_only_itself_and_alone_is_run_again(tmp_path):
    command = [*TOY, "model.fate=raise,die,succeed", f"runs={AWKWARD}"]
    result = run(tmp_path, *command)
    assert "2 of 3 runs failed" in error_line(result)
    for report in "\n".join(result.stderr.splitlines()[-3:]), status(tmp_path):
        assert "ZeroDivisionError: as asked" in report
        assert "was killed" in report

    configs = (tmp_path / AWKWARD).glob("*/*/config.yaml")
    folders = {yaml.safe_load(text(path))["model"]["fate"]: path.parent for path in configs}
    for folder in folders.values():
        (folder / "go").touch()
    assert run(tmp_path, *command).returncode == 0
    assert {fate: starts(folder) for fate, folder in folders.items()} == {
        "raise": 2,
        "die": 2,
        "succeed": 1,
    }
    assert status(tmp_path).endswith("3 finished\n")


@pytest.mark.slow
def test_a_run_that_another_process_holds_is_waited_for(tmp_path):
    with driver(tmp_path, *TOY, "out=run") as process:
        with locked(tmp_path / "run"):
            wait_for(lambda: "0 of 1 runs" in text(tmp_path / "driver.log"))
            assert "in a process of its own" in status(tmp_path)
            assert "submitted" not in text(tmp_path / "driver.log")
        assert process.wait(120) == 0
    result = run(tmp_path, *TOY, "out=run", "seed=2")
    assert "1 of 1 runs failed" in error_line(result)
    assert "holds a different run (seed is 1" in result.stderr


@pytest.mark.slow
def test_tuning_goes_on_after_ctrl_c_and_after_sigkill(tmp_path):
    sweep = tmp_path / "sweep"
    command = [*TUNE_TOY, "hydra/launcher=submitit_local", "hydra.sweep.dir=sweep"]
    command += ["hydra.sweeper.trials=3", "hydra.sweeper.parallel=1", "model.trial_fates=[wait]"]
    first = sweep / "trials" / "000"
    with driver(tmp_path, *command) as process:
        wait_for(lambda: starts(first))
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) == 130
    wait_for(lambda: status(sweep).endswith("1 stopped\n"))
    assert "Traceback" not in text(tmp_path / "driver.log")

    with driver(tmp_path, *command):
        wait_for(lambda: starts(first) == 2)
    with driver(tmp_path, *command) as process:
        wait_for(lambda: "reattached" in text(tmp_path / "driver.log"))
        (first / "go").touch()
        assert process.wait(120) == 0
    trials = journal(sweep)
    assert [trial["status"] for trial in trials] == ["finished"] * 3
    assert starts(first) == 2
    assert trials[0]["options"] == {"x": 0.9}
    assert not list(sweep.rglob("test.*")) and not list(sweep.rglob("metrics.json"))
    best = yaml.safe_load(text(sweep / "best.yaml"))
    assert best["model"]["x"] == min(trials, key=lambda trial: trial["perplexity"])["options"]["x"]
    assert "another config" in error_line(run(tmp_path, *command, "seed=2"))


@pytest.mark.slow
def test_eight_jobs_on_a_cold_cache_prepare_the_data_once(tmp_path):
    environment = {**os.environ, "TREEBENCH_CACHE": str(tmp_path / AWKWARD)}
    command = [sys.executable, "-m", "treebench", "run", "model=rbranch"]
    processes = [
        subprocess.Popen(
            [*command, f"seed={seed}"],
            cwd=tmp_path,
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        for seed in range(8)
    ]
    logs = "".join(process.communicate()[1] for process in processes)
    assert [process.returncode for process in processes] == [0] * 8, logs
    assert logs.count("preparing demo") == 1
    assert len(list(tmp_path.glob("runs/*/*/metrics.json"))) == 8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-m", "model=ccm", "model.iterations=1,-1"], "model.iterations must be"),
        (["-m", "seed=1,2", "out=one"], "out= is the folder of one run"),
        (["-m", "seed=range(1,1)"], "the sweep is empty"),
        (["-m", "hydra.sweeper.parallel=0"], "hydra.sweeper.parallel must be"),
        (["-m", "hydra.sweep.dir=100%true"], "choose another hydra.sweep.dir"),
        (["-m", "hydra/sweeper=bayes", "model=ccm"], "ccm cannot be tuned: it has no perplexity"),
        (["-m", "hydra/sweeper=bayes", "model=ubound"], "ubound cannot be tuned"),
        ([*TOY, "+experiment=a,b"], "sets hydra/launcher=slurm, which cannot take effect"),
        ([*TOY, "hydra.launcher.runs_per_gpu=0"], "hydra.launcher.runs_per_gpu must be"),
        ([*TUNE_TOY, "force=true"], "does not apply to tuning"),
        ([*TOY, "hydra/sweeper=bayes"], "toy has no search space"),
        ([*TUNE_TOY, "hydra.sweeper.trials=2.5"], "hydra.sweeper.trials must be"),
        ([*TUNE_TOY, "hydra.sweeper.trials=null", "hydra.sweeper.days=null"], "needs a limit"),
        ([*TUNE_TOY, "seed=1,2", "hydra.sweep.dir=one"], "each needs its own folder"),
        ([*TUNE_TOY, "model=prpn"], "prpn has no option 'x'"),
    ],
)
def test_a_wrong_sweep_is_refused_before_anything_is_written(
    arguments, message, command, tmp_path, capsys
):
    assert command("run", *arguments) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_status_needs_a_folder_with_runs(command, capsys):
    assert command("status", ".") == 1
    assert "holds no run" in capsys.readouterr().err
