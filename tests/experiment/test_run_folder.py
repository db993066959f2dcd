"""A run never harms the user's files, passes old results off as new, or ends in a traceback."""

import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import call, error_line, saved_in, succeed, write_bank
from treebench import experiment
from treebench.config import RunConfig, compose
from treebench.eval.results.systems import read_runs
from treebench.eval.tables.layout import lay_out
from treebench.parsers.baselines import RandomTrees
from treebench.store.record import read_record
from treebench.support.errors import TreebenchError

PARSER = """
from treebench import Parser
from mine_helper import spans

class Mine(Parser):
    def train(self, train, dev): pass
    def save(self, folder): pass
    def load(self, folder): pass
    def parse(self, sentences):
        return [sentence.tree(spans(len(sentence))) for sentence in sentences]
"""
RIGHT = "def spans(n): return [(start, n) for start in range(n - 1)]"
LEFT = "def spans(n): return [(0, end) for end in range(2, n + 1)]"
MINE = ["run", "--config-dir", "conf", "model=mine"]

FULL_DISK = Path("/dev/full")  # macOS has none.


@pytest.fixture
def own_parser(project, monkeypatch):
    """Writes a version of a user's parser, and forgets the last, as a new process would."""
    monkeypatch.syspath_prepend(project)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (project / "conf/model").mkdir(parents=True)
    (project / "conf/model/mine.yaml").write_text("name: mine\n_target_: mine_parser.Mine\n")

    def forget():
        for module in "mine_parser", "mine_helper":
            sys.modules.pop(module, None)

    def write(helper, parser=PARSER):
        (project / "mine_parser.py").write_text(parser)
        (project / "mine_helper.py").write_text(helper)
        forget()

    yield write
    forget()


@pytest.mark.parametrize("name", ["test.pred", "test.gold", "log.txt", "model", "config.yaml"])
def test_the_users_own_files_are_never_written_over(name, project):
    (project / name).write_text("mine: 1\n")
    for more in [], ["force=true"]:
        assert name in error_line(call("run", "model=rbranch", "out=.", *more))
    assert [(path.name, path.read_text()) for path in project.iterdir()] == [(name, "mine: 1\n")]


def test_force_trains_again_and_spares_the_users_notes(project):
    (project / "notes.txt").write_text("mine")
    succeed("run", "model=random", "out=.")
    (project / "test.pred").write_text("stale")
    assert "already finished" in succeed("run", "model=random", "out=.").stderr
    assert "training random" in succeed("run", "model=random", "out=.", "force=true").stderr
    assert (project / "test.pred").read_text().startswith("(X")
    assert (project / "notes.txt").read_text() == "mine"
    other = call("run", "model=lbranch", "out=.", "force=true")
    assert "holds a different run" in error_line(other)


def test_force_replaces_a_run_whose_treebank_has_changed(project):
    command = ["run", "model=rbranch", "dataset=custom", "dataset.root=bank"]
    write_bank(project / "bank")
    folder = saved_in(succeed(*command))
    before = read_record(folder).signature
    write_bank(project / "bank", skip=5)
    assert "force=true" in error_line(call(*command))
    succeed(*command, "force=true")
    assert read_record(folder).signature != before
    assert "already finished" in succeed(*command).stderr


def test_an_edited_parser_is_another_system(own_parser):
    own_parser(RIGHT)
    right = saved_in(succeed(*MINE))
    own_parser(f"# Only a comment is new.\n\n{RIGHT}\r\n")
    assert "already finished" in succeed(*MINE).stderr
    own_parser(LEFT)
    left, second = (saved_in(succeed(*MINE, f"seed={seed}")) for seed in (1, 2))
    assert read_record(left).test.raw != read_record(right).test.raw
    rows = {tuple(run.folder for run in s.runs) for s in read_runs(Path("runs").resolve()).systems}
    assert rows == {(right,), (left, second)}


@pytest.mark.parametrize(("helper", "option"), [(LEFT, "+model.size=1"), (RIGHT, "+model.size=2")])
def test_two_versions_share_no_row_across_settings(helper, option, own_parser):
    parser = PARSER + "    def __init__(self, size): pass\n"
    own_parser(RIGHT, parser)
    succeed(*MINE, "+model.size=1")
    succeed(*MINE, "+model.size=1", "setting=len10_punct")
    own_parser(helper, parser)
    succeed(*MINE, option, "setting=len40_nopunct")
    [table] = lay_out(read_runs(Path("runs")))
    assert sorted(len(row.systems) for row in table.rows) == [1, 2]


def test_force_spares_files_that_only_look_like_checkpoints(own_parser, project):
    (project / "exp/checkpoints").mkdir(parents=True)
    own_parser(RIGHT)
    assert "would write over its checkpoints" in error_line(call(*MINE, "out=exp"))
    succeed("run", "model=rbranch", "out=exp")
    succeed("run", "model=rbranch", "out=exp", "force=true")
    assert (project / "exp/checkpoints").is_dir()


def test_a_users_file_with_a_name_that_we_ship_is_refused(own_parser, project):
    own_parser(RIGHT)
    (project / "conf/model/random.yaml").write_text("name: random\n_target_: mine_parser.Mine\n")
    line = error_line(call("run", "--config-dir", "conf", "model=random"))
    assert "conf/model/random.yaml has the name of a model that treebench ships" in line
    assert read_record(saved_in(succeed("run", "model=random"))).title == "Random trees"


def test_an_edited_parser_does_not_pass_for_the_old_one_in_its_folder(own_parser):
    own_parser(RIGHT)
    queued = RunConfig.stored(saved_in(succeed(*MINE, "out=run")), out="queued").values
    own_parser(RIGHT, PARSER.replace("spans(len(sentence))", "[]"))
    assert "an earlier version of the parser" in error_line(call(*MINE, "out=run"))
    with pytest.raises(TreebenchError, match="has changed since this run was submitted"):
        experiment.run(RunConfig(queued))
    succeed(*MINE, "out=run", "force=true")
    assert read_record(Path("run")).test.raw["all"]["micro"] == 0


@pytest.mark.parametrize("damage", ["", '{"format":1}', '{"format": 2, "sig', "[]"])
def test_a_damaged_record_is_made_again_from_the_saved_model(damage, project):
    folder = saved_in(succeed("run", "model=random"))
    whole = read_record(folder)
    (folder / "metrics.json").write_text(damage)
    assert "metrics.json" in error_line(call("tables", "runs"))
    again = succeed("run", "model=random")
    assert "making it again" in again.stderr and "training random" not in again.stderr
    assert read_record(folder).test == whole.test


def test_a_record_from_a_later_release_is_left_alone(project):
    path = saved_in(succeed("run", "model=rbranch")) / "metrics.json"
    path.write_text('{"format": 99}')
    assert "upgrade treebench" in error_line(call("run", "model=rbranch"))
    assert path.read_text() == '{"format": 99}'


def test_an_old_record_of_gold_trees_under_a_models_name_is_an_oracle(project):
    folder = saved_in(succeed("run", "model=ubound"))
    old = json.loads((folder / "metrics.json").read_text())
    old |= {"format": 1, "model": "ccm", "variant": {"model._target_": None}}
    del old["kind"], old["title"]
    (folder / "metrics.json").write_text(json.dumps(old))
    assert read_record(folder).kind == "oracle"


def test_a_failure_in_parsing_does_not_cost_the_training(project, monkeypatch):
    def exhausted(self, sentences):
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(RandomTrees, "parse", exhausted)
        assert "out of memory" in error_line(call("run", "model=random", "out=run"))
    assert "out of memory" in (project / "run/failure.txt").read_text()
    assert "training random" not in succeed("run", "model=random", "out=run").stderr


def test_a_full_disk_gets_one_line_and_the_run_goes_on_later(project, monkeypatch):
    folder = compose(["model=rbranch", "out=run"]).folder
    sync = os.fsync

    def full_once_training_starts(descriptor):
        if (folder / "log.txt").is_symlink() or (folder / "model").exists():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_once_training_starts)
        line = error_line(call("run", "model=rbranch", "out=run"))
        assert line.endswith("run/training.json: No space left on device")
        if FULL_DISK.exists():
            (folder / "log.txt").unlink()
            (folder / "log.txt").symlink_to(FULL_DISK)
            assert "No space left" in error_line(call("run", "model=rbranch", "out=run"))
    (folder / "log.txt").unlink()
    succeed("run", "model=rbranch", "out=run")
    assert not list(folder.glob(".*.partial"))


def test_colleagues_can_read_every_file(project):
    umask = os.umask(0o022)
    try:
        folder = saved_in(succeed("run", "model=random"))
    finally:
        os.umask(umask)
    modes = {p.name: p.stat().st_mode & 0o777 for p in folder.rglob("[!.]*") if p.is_file()}
    assert "arrays.safetensors" in modes and set(modes.values()) == {0o644}


def test_a_treebank_may_lie_at_a_path_that_is_not_utf8(project):
    root = write_bank(project / os.fsdecode(b"caf\xe9"))
    command = ["run", "model=rbranch", "dataset=custom", f"dataset.root={root}"]
    succeed(*command)
    assert "already finished" in succeed(*command).stderr


@pytest.mark.parametrize("arguments", [["--help"], ["run", "model=rbranch", "out=run"]])
def test_a_closed_pipe_is_quiet_and_loses_no_work(arguments, project):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "treebench", *arguments]
    assert subprocess.run(command, stdout=writer, stderr=writer, check=False).returncode == 141
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True, check=False)
    os.close(writer)
    assert result.returncode == 141 and "Error" not in result.stderr
    assert ("already finished" in result.stderr) == ("run" in arguments)


@pytest.mark.skipif(not FULL_DISK.exists(), reason="this system has no /dev/full")
def test_standard_output_on_a_full_disk():
    command = [sys.executable, "-m", "treebench", "--help"]
    with FULL_DISK.open("w") as full:
        result = subprocess.run(
            command, stdout=full, stderr=subprocess.PIPE, text=True, check=False
        )
    assert "No space left on device" in error_line(result)
