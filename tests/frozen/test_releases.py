"""What a release stored must open, whole, in every later one. Never make an archive again.

Commit fbd8660 (0.1) wrote `format1.tar.gz`, and commit 1e98698 (0.2) `format2.tar.gz`, from 60
synthetic trees and in another folder than these tests use. Each archive's `commands.json` has the
arguments of the command that made each thing in it.
"""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

import treebench
from tests.helpers import call, saved_in, succeed
from treebench.config import compose, folders
from treebench.data.trees.brackets import read_trees
from treebench.eval.results.systems import read_runs
from treebench.store.record import read_record


def archive_of(release):
    return tarfile.open(Path(__file__).with_name(f"format{release}.tar.gz"))


def commands_of(release):
    with archive_of(release) as archive:
        commands = json.load(archive.extractfile("./commands.json"))
    # The changelog's upgrade step, since DIORA's default start has changed.
    commands["finished"]["diora"].append("model.start=authors")
    return commands


COMMANDS = {release: commands_of(release) for release in (1, 2)}
FINISHED = [(release, model) for release in COMMANDS for model in COMMANDS[release]["finished"]]
only_format_2 = pytest.mark.parametrize("release", [2])


@pytest.fixture(params=COMMANDS)
def release(request):
    return request.param


@pytest.fixture
def commands(release):
    return COMMANDS[release]


@pytest.fixture(autouse=True)
def stored(release, project, monkeypatch):
    """The files of the stored runs and tuning trials, as the release left them."""
    with archive_of(release) as archive:
        archive.extractall(project, filter="data")
    monkeypatch.syspath_prepend(project)
    return contents()


def contents():
    paths = Path("runs").rglob("*")
    kept = ("config.yaml", "metrics.json", "trial.json", "test.pred", "arrays.safetensors")
    return {path: path.read_bytes() for path in paths if path.name in kept}


@pytest.mark.parametrize(("release", "model"), FINISHED)
def test_a_finished_run_is_found_and_not_trained_again(release, model, stored, commands):
    result = succeed("run", *commands["finished"][model])
    assert "already finished" in result.stderr
    assert contents() == stored
    written = json.loads((saved_in(result) / "metrics.json").read_text())
    scores = written["test"]["raw"] or written["test"]["postprocessed"]
    assert written["format"] == release and f"{scores['all']['micro']:.2f}" in result.stdout


@pytest.mark.parametrize(("release", "model"), [each for each in FINISHED if "ubound" not in each])
def test_a_saved_model_gives_the_trees_that_it_gave(model, commands):
    folder = saved_in(succeed("run", *commands["finished"][model]))
    run = treebench.load_run(folder, trust="bigram_parser.BigramParser", device="cpu")
    again = run.evaluate(root="bank")
    for name in ("test.gold", "test.pred", "test.postprocessed"):
        assert list(read_trees(again.folder / name)) == list(read_trees(folder / name))


def test_the_same_data_at_another_root_is_the_same_run(stored, commands):
    shutil.move("bank", "elsewhere")
    result = succeed("run", *commands["finished"]["ccm"], "dataset.root=elsewhere")
    assert "already finished" in result.stderr and contents() == stored


def test_a_folder_that_a_sweep_has_only_named_does_not_hide_the_run(stored, commands):
    command = commands["finished"]["ccm"]
    folders.named(compose(command)).mkdir()
    assert "already finished" in succeed("run", *command).stderr


def test_dioras_new_start_is_another_run_and_another_row(commands):
    assert "already finished" not in succeed("run", *commands["finished"]["diora"][:-1]).stderr
    table = succeed("tables", "runs").stdout
    assert "revision 1" in table and "revision 2" in table


def test_other_data_is_another_run(stored, commands):
    test = Path("bank/test")
    test.write_text("".join(test.read_text().splitlines(keepends=True)[1:]))
    result = succeed("run", *commands["finished"]["rbranch"])
    assert "already finished" not in result.stderr
    assert contents().items() > stored.items()


def test_a_stopped_run_goes_on_as_if_it_had_never_stopped(release, commands):
    [checkpoint] = Path("runs").glob("*/prpn_*_seed3_*/checkpoint.safetensors")
    result = succeed("run", *commands["stopped"])
    assert saved_in(result) == checkpoint.parent.resolve()
    assert f"resuming from step {3 if release == 1 else 2}" in result.stderr
    unbroken = read_record(saved_in(succeed("run", *commands["stopped"], "runs=other")))
    resumed = read_record(checkpoint.parent)
    assert resumed.training.steps == unbroken.training.steps
    assert resumed.dev == pytest.approx(unbroken.dev, rel=1e-3)


@pytest.mark.parametrize("model", ["prpn", "bigram"])
def test_an_old_seed_and_a_new_one_share_a_row_if_their_code_is_known(release, model, commands):
    new = saved_in(succeed("run", *commands["finished"][model], "seed=2"))
    found = read_runs(Path("runs").resolve())
    [system] = (each for each in found.systems if new in [run.folder for run in each.runs])
    is_unrecorded = (release, model) == (1, "bigram")
    assert [run.seed for run in system.runs] == ([2] if is_unrecorded else [1, 2])
    assert not found.damaged


def test_every_stored_run_is_tabled():
    table = succeed("tables", "runs").stdout
    for title in ("PRPN", "URNNG", "DIORA", "CCL", "CCM", "Compound PCFG", "Upper bound", "bigram"):
        assert f"| {title}" in table


def test_a_grid_is_found(stored, commands):
    grids = list(Path("runs/sweeps").iterdir())
    assert "2 of 2 runs are done" in succeed("run", *commands["grid"]).stderr
    assert contents() == stored and list(Path("runs/sweeps").iterdir()) == grids
    assert "2 finished" in call("status", grids[0]).stdout


def test_a_tuning_run_and_its_best_options_are_found(stored, commands):
    [journal] = Path("runs").rglob("trials.jsonl")
    assert "is the best of 3" in succeed("run", *commands["tuning"]).stdout
    assert "already finished" in succeed("run", *commands["tuned"]).stderr
    assert contents() == stored and list(Path("runs").rglob("trials.jsonl")) == [journal]


@pytest.mark.slow
def test_a_tuning_run_goes_on(stored, commands):
    [journal] = Path("runs").rglob("trials.jsonl")
    before = [json.loads(line)["options"] for line in journal.read_text().splitlines()]
    more = [each.replace("trials=3", "trials=4") for each in commands["tuning"]]
    assert "is the best of 4" in succeed("run", *more).stdout
    assert [json.loads(line)["options"] for line in journal.read_text().splitlines()][:3] == before
    assert contents().items() > stored.items()


@only_format_2
@pytest.mark.parametrize(
    ("command", "thing"), [("run", "student"), ("evaluate", "evaluation"), ("import", "import")]
)
def test_a_run_that_was_made_from_others_is_found(command, thing, stored, commands):
    result = succeed(command, *commands[thing], "dataset.root=bank")
    assert "already finished" in result.stderr and contents() == stored
    assert saved_in(result) == Path(commands["folders"][thing]).resolve()


@only_format_2
@pytest.mark.parametrize("model", ["tnpcfg", "shift_reduce"])
def test_a_class_that_has_moved_still_shares_a_row_with_its_old_seeds(model, commands):
    old = read_record(Path(commands["folders"][model]))
    new = read_record(saved_in(succeed("run", *commands["finished"][model], "seed=2")))
    assert (new.title, new.variant) == (old.title, old.variant)
    assert new.group == old.group
