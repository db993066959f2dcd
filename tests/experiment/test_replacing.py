"""A finished run stays until its replacement is whole, and is read without any writing."""

import shutil
from pathlib import Path

import pytest

from tests.helpers import call, error_line, succeed, write_bank
from treebench.config import compose, run_config
from treebench.experiment import claiming
from treebench.parsers.baselines import RightBranching
from treebench.store import run_folder
from treebench.store.record import read_record
from treebench.support.errors import TreebenchError

RUN = ("run", "model=rbranch", "dataset=custom", "dataset.root=bank", "out=run")


@pytest.fixture(autouse=True)
def finished(project):
    write_bank(Path("bank"))
    succeed(*RUN)
    Path("run/notes.txt").write_text("mine")
    return contents()


def contents():
    paths = (path for path in Path("run").glob("[!.]*") if path.is_file())
    return {p.name: p.read_bytes() for p in paths if p.name not in ("log.txt", "failure.txt")}


def fail(*_, **__):
    raise TreebenchError("it broke")


@pytest.mark.parametrize("stage", ["train", "parse", "save"])
def test_a_forced_run_that_fails_leaves_the_old_one(stage, finished, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(RightBranching, stage, fail)
        assert "it broke" in error_line(call(*RUN, "force=true"))
    assert contents() == finished
    assert "already finished" in succeed(*RUN).stderr
    succeed(*RUN, "force=true")
    assert contents().keys() == finished.keys()
    assert contents()["metrics.json"] != finished["metrics.json"]
    assert not Path("run/.replacement").exists() and not Path("run/failure.txt").exists()


def test_an_interrupted_swap_is_finished_by_the_next_command(finished, monkeypatch):
    write_bank(Path("bank"), skip=50)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copytree", fail)
        error_line(call(*RUN, "force=true"))
    new = read_record(Path("run/.replacement"))
    monkeypatch.setattr(RightBranching, "train", fail)
    succeed(*RUN)
    assert read_record(Path("run")) == new and contents().keys() == finished.keys()
    assert contents()["test.gold"] != finished["test.gold"]


def test_a_finished_run_is_repeated_without_writing(monkeypatch):
    # Permissions do not stop root, so the lock is refused as a read-only disk would refuse it.
    monkeypatch.setattr(claiming, "locked", fail)
    before = {path: path.stat().st_mtime_ns for path in Path("run").rglob("*")}
    assert "already finished" in succeed(*RUN).stderr
    assert {path: path.stat().st_mtime_ns for path in Path("run").rglob("*")} == before


def test_a_new_revision_is_another_run_and_another_row(monkeypatch):
    command = [*RUN[:-1], "runs=all"]
    succeed(*command)
    monkeypatch.setattr(RightBranching, "revision", 2)
    assert "earlier version of the parser" in error_line(call(*RUN))
    assert "already finished" not in succeed(*command).stderr
    assert "already finished" in succeed(*command).stderr
    table = succeed("tables", "all").stdout
    assert "Right-branching (revision 1)" in table and "Right-branching (revision 2)" in table


def test_a_run_whose_trees_were_replaced_is_not_tabled():
    shutil.copy("run/test.gold", f"run/{run_folder.PREDICTED_FILE}")
    assert "test.pred: it does not give the score" in call("tables", "run").stderr
    assert "Right-branching" not in call("tables", "run").stdout


@pytest.mark.parametrize(("model", "mark"), [("upparse", "۔"), ("treebank_pcfg", ".")])
@pytest.mark.parametrize("is_affected", [False, True])
def test_an_earlier_revision_counts_where_it_gives_the_same_trees(
    model, mark, is_affected, monkeypatch
):
    for split in ("train", "test") if is_affected else ():
        with Path("bank", split).open("a", encoding="utf-8") as file:
            file.write(f"(S (NP (DT the) (NN dog)) (VBD slept) (. {mark}))\n" * 2)
    command = [f"model={model}", *RUN[2:-1], "setting=len40_punct", "threads=1"]
    kind = compose(command).parser_class
    with monkeypatch.context() as patch:
        patch.setattr(kind, "revision", 1)
        patch.setattr(run_config, "_revisions", {})
        succeed("run", *command)
    assert ("already finished" in succeed("run", *command).stderr) != is_affected
