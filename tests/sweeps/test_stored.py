"""What a sweep makes of the runs, trials and records that are already there."""

import json
import shlex
import shutil
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from tests.helpers import ROOT
from tests.sweeps.drivers import CONF, TOY, TUNE_TOY, journal, starts, text
from treebench.config import compose
from treebench.jobs.grid import Corpora
from treebench.jobs.tunable import Tunable
from treebench.sweeps.search.journal import Trial

TUNE = ["run", *TUNE_TOY, "hydra.sweeper.parallel=1", "hydra.sweeper.trials=2"]


def toy_runs():
    return sorted(Path("runs").glob("*/toy*"))


def test_damaged_records_do_not_stop_a_grid(command, batches, capsys):
    grid = ["run", *TOY, "seed=1,2,3,4", "model.fate=raise"]
    assert command(*grid) == 1
    folders = toy_runs()
    whole = text(folders[0] / "job.json")
    wrong_type = whole.replace('"folder": "', '"folder": 3, "id": "')
    for folder, damaged in zip(folders, [whole[:40], "", "\0" * 99, wrong_type], strict=True):
        (folder / "job.json").write_text(damaged)
        (folder / "go").touch()
    for record in Path("runs/sweeps").rglob("*.json*"):
        record.write_text(text(record)[:20])
    assert command("status", "runs") == 0
    assert command(*grid) == 0
    assert list(map(starts, folders)) == [2] * 4

    (folders[0] / "metrics.json").write_text("")
    capsys.readouterr()
    command("status", "runs")
    assert capsys.readouterr().out.endswith("3 finished, 1 failed\n")
    assert command(*grid) == 0
    assert len(batches[-1]) == 1 and json.loads(text(folders[0] / "metrics.json"))["seed"] == 1


def test_decoders_share_one_training_and_force_repeats_it_once(command, batches):
    grid = ["run", *TOY, "seed=1,2", "model.decoder=a,b,c"]
    assert command(*grid) == 0
    assert list(map(len, batches)) == [2, 4]
    assert sorted(map(starts, toy_runs())) == [0, 0, 0, 0, 1, 1]

    before = [text(folder / "metrics.json") for folder in toy_runs()]
    for folder in toy_runs():
        (folder / "starts").unlink(missing_ok=True)
    assert command(*grid, "force=true") == 0
    after = [text(folder / "metrics.json") for folder in toy_runs()]
    assert len(after) == 6 and not set(before) & set(after)
    for requeued in *batches[2], *batches[3]:
        requeued()
    assert [text(folder / "metrics.json") for folder in toy_runs()] == after
    assert sum(map(starts, toy_runs())) == 2


def test_a_failed_run_does_not_hold_its_family_back(command, batches):
    assert command("run", *TOY, "model.decoder=a,b", "model.fate=raise") == 1
    assert list(map(starts, toy_runs())) == [1, 1]


def test_decoders_share_their_tuning_and_each_is_told_its_own_command(command, batches, capsys):
    tune = [each for each in TUNE if not each.startswith("hydra.searchpath")]
    assert command(*tune, "--config-dir", CONF, "model.decoder=a,b") == 0
    [sweep] = Path("runs/tuning").glob("*/*")
    best = text(sweep / "best.yaml")
    assert command(*tune, "--config-dir", CONF) == 0
    assert len(batches) == 2 and text(sweep / "best.yaml") == best

    advice = [line for line in capsys.readouterr().out.splitlines() if "tuned=" in line]
    for line, decoder in zip(advice, ["a", "b", "plain"], strict=True):
        assert command(*shlex.split(line)[1:-1], f"runs={decoder}") == 0
        [config] = Path(decoder).glob("*/*/config.yaml")
        options = yaml.safe_load(text(config))["model"]
        assert (options["decoder"], options["x"]) == (decoder, yaml.safe_load(best)["model"]["x"])


def test_a_preset_is_tuned_like_any_model(tmp_path):
    overrides = ["model=tnpcfg_small", "model.max_norm=2"]
    tunable = Tunable.of(compose(overrides), overrides, Corpora(), folder=tmp_path)
    assert list(tunable.space.dimensions) == ["batch_size", "lr"]
    tunable.write_best(SimpleNamespace(best=Trial(0, "", {"batch_size": 9, "lr": 0.0012})))
    options = compose(["model=tnpcfg_small", f"tuned={tunable.best}"]).values["model"]
    assert options.items() >= {"batch_size": 9, "lr": 0.0012, "max_norm": 2, "rank": 100}.items()


def test_a_models_own_objective_is_what_tuning_minimises(command, batches, capsys):
    assert command(*TUNE, "model._target_=tests.sweeps.toy.Scorer", "hydra.sweep.dir=s") == 0
    assert "dev risk -0.9," in capsys.readouterr().out
    best = yaml.safe_load(text(Path("s/best.yaml")))
    assert (best["objective"], best["value"], best["perplexity"]) == ("risk", -0.9, None)
    command("status", "s")
    assert "best risk -0.9 in trial 0" in capsys.readouterr().out


def test_a_trial_that_met_a_full_disk_is_finished_by_the_same_command(command, batches):
    tune = [*TUNE, "model.trial_fates=[fill,diverge]", "hydra.sweep.dir=s"]
    trials = [Path("s/trials/000"), Path("s/trials/001")]
    assert command(*tune) == 1
    (trials[0] / "go").touch()
    assert command(*tune) == 0
    assert [trial["status"] for trial in journal(Path("s"))] == ["finished", "failed"]
    assert list(map(starts, trials)) == [4, 1]


@pytest.fixture
def released(tmp_path, monkeypatch, command):
    """The commands of a project that the first release wrote somewhere else."""
    with tarfile.open(ROOT / "tests/frozen/format1.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path / "project")
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.syspath_prepend(tmp_path / "project")
    return json.loads(text(Path("commands.json")))


def test_sweeps_of_format_1_go_on_wherever_they_and_their_data_are_moved(
    released, command, batches, tmp_path, monkeypatch
):
    def sweeps():
        return sorted([*Path("runs/sweeps").iterdir(), *Path("runs/tuning").glob("*/*")])

    stored = sweeps()
    first_trials = journal(stored[1])
    assert command("run", *released["grid"]) == command("run", *released["tuning"]) == 0
    assert not batches and journal(stored[1]) == first_trials

    for trials, place in (4, "second"), (5, "third"):
        Path.cwd().rename(tmp_path / place)
        monkeypatch.chdir(tmp_path / place)
        shutil.copytree("bank", place)
        root = f"dataset.root={place}"
        assert command("run", *released["grid"], root) == 0
        assert command("run", *released["tuning"], root, f"hydra.sweeper.trials={trials}") == 0
    assert sweeps() == stored and len(batches) == 2
    values = [trial["value"] for trial in journal(stored[1])]
    assert len(values) == 5 and values[:3] == [trial["perplexity"] for trial in first_trials]

    # Other data under the same name is another search.
    assert command("run", *released["tuning"], "dataset.root=bank/train") == 0
    assert len(sweeps()) == 3
