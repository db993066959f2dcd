"""Whole runs, as a user starts them."""

import json
import os
import pty
import re
import signal
import subprocess
import sys

import pytest
import yaml

from tests.helpers import (
    ROOT,
    call,
    cli,
    error_line,
    needs_data,
    saved_in,
    small_overrides,
    succeed,
    write_ptb_layout,
)
from treebench import experiment
from treebench.config import RunConfig, compose
from treebench.store.formats import write_yaml
from treebench.store.run_folder import locked
from treebench.support.errors import TreebenchError

# Runs treebench, and kills it outright at the given call of the given method.
KILLER = """
import itertools, os, pathlib, signal, sys
from treebench.cli import main
from treebench.parsers.prpn import PRPN

moment, fatal = sys.argv[1], int(sys.argv[2])
owner, name = (PRPN, "losses") if moment == "step" else (pathlib.Path, "replace")
method, calls = getattr(owner, name), itertools.count(1)

def mortal(self, *arguments):
    if (moment == "step" or moment in self.name) and next(calls) == fatal:
        if moment != "step":
            os.truncate(self, self.stat().st_size // 2)
        os.kill(os.getpid(), signal.SIGKILL)
    return method(self, *arguments)

setattr(owner, name, mortal)
main(sys.argv[3:])
"""


def test_the_default_run_and_what_it_leaves(tmp_path):
    result = subprocess.run(
        [sys.executable, ROOT / "run.py"], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert "ccm on demo (synthetic)" in result.stdout
    assert "\x1b" not in result.stdout + result.stderr
    folder = tmp_path / result.stdout.splitlines()[-1].removeprefix("saved in ")
    assert [path.name for path in tmp_path.iterdir()] == ["runs"]
    assert {path.name for path in folder.glob("[!.]*")} == {
        *("config.yaml", "data.json", "history.jsonl", "log.txt", "metrics.json", "model"),
        *("test.forms", "test.gold", "test.pred", "training.json", "paths.json", "sentences.json"),
    }
    metrics = json.loads((folder / "metrics.json").read_text())
    assert metrics["format"] == 2 and metrics["test"]["postprocessed"] is None
    assert f"{metrics['test']['raw']['all']['micro']:.2f}" in result.stdout
    assert yaml.safe_load((folder / "config.yaml").read_text())["protocol"] == "corrected"

    written = (folder / "metrics.json").stat().st_mtime_ns
    again = cli("run", "threads=1", cwd=tmp_path)
    assert again.stdout == result.stdout and "already finished" in again.stderr
    assert (folder / "metrics.json").stat().st_mtime_ns == written


def test_the_data_is_described_once_though_the_revision_depends_on_it(project):
    assert succeed("run", "model=ccl").stderr.count("demo len10_nopunct: ") == 1


def test_a_terminal_gets_a_progress_bar(tmp_path):
    reader, terminal = pty.openpty()
    command = [sys.executable, "-m", "treebench", "run", "model.iterations=3"]
    environment = {**os.environ, "TERM": "xterm"}
    subprocess.run(command, cwd=tmp_path, stderr=terminal, env=environment, check=True)
    shown = os.read(reader, 1 << 16).decode(errors="replace")
    assert "EM" in shown and "100%" in shown and "0:00:00" in shown


def test_a_baseline_never_loads_torch(tmp_path):
    script = "import sys, treebench.cli; treebench.cli.main(['run', 'model=rbranch'])"
    script += "; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert list(tmp_path.glob("runs/*/*/metrics.json"))


@pytest.mark.slow
def test_sigkill_mid_epoch_and_mid_write_changes_nothing(tmp_path):
    options = [*small_overrides("prpn"), "setting=len6_punct", "trainer.max_epochs=2"]
    options += ["device=cpu", "threads=1", "trainer.checkpoint_minutes=0"]
    whole, killed = tmp_path / "whole", tmp_path / "killed"
    expected = experiment.run(compose([*options, f"out={whole}"]))
    for moment, fatal in ("step", 5), ("checkpoint", 30), ("test.pred", 1):
        command = [
            sys.executable,
            "-c",
            KILLER,
            moment,
            str(fatal),
            "run",
            *options,
            f"out={killed}",
        ]
        assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
        assert not (killed / "metrics.json").exists()
    metrics = experiment.run(compose([*options, f"out={killed}"]))
    assert "resuming from step 4\n" in (killed / "log.txt").read_text()
    assert (metrics.test, metrics.dev) == (expected.test, expected.dev)
    for name in ("test.pred", "model/arrays.safetensors"):
        assert (killed / name).read_bytes() == (whole / name).read_bytes()
    assert {path.name for path in killed.iterdir()} == {path.name for path in whole.iterdir()}


@pytest.mark.slow
@needs_data
def test_the_ptb_command_on_a_section_layout(tmp_path):
    root = write_ptb_layout(tmp_path / "wsj")
    options = ["data=ptb_len40_punct", f"dataset.root={root}", "trainer.max_steps=3"]
    result = cli("run", *small_overrides("prpn"), *options, f"out={tmp_path / 'run'}")
    assert result.returncode == 0, result.stderr
    # The sample is not section 23, so the paper's figures do not belong beside it.
    assert "paper" not in result.stdout and "cut training short" in result.stdout
    metrics = json.loads((tmp_path / "run/metrics.json").read_text())
    assert metrics["variant"]["model.hidden"] == 16 and "model.lr" not in metrics["variant"]
    for name in ("test.gold", "test.pred", "test.postprocessed"):
        assert (tmp_path / "run" / name).read_text().count("\n") == metrics["timing"][
            "parse_sentences"
        ]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("model=cmm", "branch, ccl, ccm, collins"),
        ("data=ktb", "choose from: ktb_len10_nopunct, "),
        ("model=prpn model.hiden=3", "the keys of model are: batch_size, "),
        ("sead=3", "no key 'sead'; choose from: data, dataset, device, "),
        ("dataset=ptb dataset.root=/no/such/wsj", "no such folder as /no/such/wsj"),
        ("model=ccm,ccl", "add -m"),
        ("prpn", "write key=value"),
        ("hydra/launcher=submitit_slurm", "only with -m"),
        ("model.input=letters", "model.input must be one of tags, words"),
        ("model=null", "model=null chooses nothing"),
        ("dataset=null", "dataset=null chooses nothing"),
        ("~seed", "the key seed is missing"),
        ("~model", "the key model is missing"),
        ("~dataset.layout", "missing a required argument: 'layout'"),
        ("~trainer", "the key trainer is missing"),
        ("trainer=3", "trainer must be a section of keys, not 3"),
        ("runs=null", "runs must be text"),
        ("dataset.corrected=3", "dataset.corrected must be"),
        ("out=~nouser/x", "out: ~nouser/x starts at the home of no known user"),
        ("tuned=~nouser/x", "no known user"),
        ("out=", "out= is empty"),
        ("out=caf\udce9", "not UTF-8"),
        ("model=ccm model._target_=null", "only model=ubound, which reads gold trees"),
        ("+split=dev", "split is set by treebench evaluate"),
        ("train_trees=5", "supervised"),
        ("model=ubound train_trees=5", "supervised"),
    ],
)
def test_a_mistake_gets_one_line_before_any_work(arguments, expected, project):
    assert expected in error_line(call("run", *arguments.split()))
    assert not list(project.iterdir())


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("protocol=acl", "protocol must be one of acl2020, corrected"),
        ("seed=one", "seed must be a whole number"),
        ("device=gpu", "device must be auto, cpu"),
        ("trainer.precision=fp16", "one of fp32, tf32, bf16"),
        ("trainer.max_epochs=0", "must be at least 1"),
        ("+dataset.punctuation=[PU]", "its keys are: name, layout"),
        ("+model.alpha=1", "its keys are: input, iterations"),
        ("model.iterations=2.5", "whole number"),
        ("model._target_=os.system", "not a subclass of treebench.Parser"),
        ("dataset.null_words='('", "no regular expression"),
        ("seed=${nowhere}", "nowhere"),
    ],
)
def test_a_wrong_value_is_named(override, expected):
    with pytest.raises(TreebenchError, match=expected) as raised:
        compose([override]).build_parser()
    assert "\n" not in str(raised.value)


def test_a_folder_belongs_to_one_config_and_one_process(tmp_path):
    config = compose(["model=lbranch", f"out={tmp_path}"])
    with locked(tmp_path):
        assert "is busy" in error_line(cli("run", "model=lbranch", f"out={tmp_path}"))
    metrics = experiment.run(config)
    with pytest.raises(TreebenchError, match="seed is 1 there, and 2 here"):
        experiment.run(compose(["model=lbranch", "seed=2", f"out={tmp_path}"]))
    assert experiment.run(compose(["model=lbranch", "threads=2", f"out={tmp_path}"])) == metrics


def test_a_run_is_not_reused_once_its_treebank_has_changed(tmp_path):
    trees = tmp_path / "trees"
    config = compose(
        ["model=lbranch", "dataset=custom", f"dataset.root={trees}", f"runs={tmp_path}"]
    )
    trees.write_text("".join(f"(S (N a{n}) (V b))\n" for n in "abcdefghij"))
    experiment.run(config)
    trees.write_text("".join(f"(S (N a{n}) (V c))\n" for n in "abcdefghij"))
    with pytest.raises(TreebenchError, match="other data"):
        experiment.run(config)


def test_only_what_changes_a_result_changes_the_folder():
    usual = compose([]).folder
    for override in (
        "device=cpu",
        "threads=1",
        "trainer.max_minutes=1",
        "model.constituent_count=2",
    ):
        assert compose([override]).folder == usual
    for override in ("seed=2", "model.input=words", "protocol=acl2020", "limit_eval=5"):
        assert compose([override]).folder != usual
    assert compose(["dataset.name=../../x y"]).folder.parent.parent == usual.parent.parent


def test_limit_eval_spaces_its_sentences_and_changes_the_signature(tmp_path):
    whole, part = (
        compose(["model=ubound", f"runs={tmp_path}", *more]) for more in ([], ["limit_eval=4"])
    )
    assert experiment.run(whole).signature != experiment.run(part).signature
    every, some = ((each.folder / "test.gold").read_text().splitlines() for each in (whole, part))
    assert some == every[::50]


def test_tuned_options_replace_defaults_but_not_overrides(tmp_path):
    best = tmp_path / "best.yaml"
    write_yaml(best, {"name": "ccm", "model": {"iterations": 7, "distituent_count": 3}})
    config = compose([f"tuned={best}", "model.iterations=9"])
    assert config.variant() == {"model.iterations": 9, "model.distituent_count": 3}
    with pytest.raises(TreebenchError, match="not tuned options of model=ccl"):
        compose([f"tuned={best}", "model=ccl"])


def test_a_presets_options_are_defaults_that_tuning_replaces(project):
    write_yaml(project / "best.yaml", {"name": "onlstm", "model": {"lr": 0.0123}})
    assert compose(["model=onlstm_small", "tuned=best.yaml"]).values["model"]["lr"] == 0.0123


def test_a_typed_option_beats_a_tuned_one_even_at_its_default(project, monkeypatch):
    write_yaml(project / "best.yaml", {"name": "ccm", "model": {"iterations": 7}})
    assert compose(["tuned=best.yaml", "model.iterations=40"]).values["model"]["iterations"] == 40

    example = ROOT / "examples/own_parser"
    monkeypatch.syspath_prepend(example)
    write_yaml(project / "best.yaml", {"name": "bigram", "model": {"smoothing": 7}})
    mine = ["run", "--config-dir", example / "conf", "model=bigram", "tuned=best.yaml"]
    for typed, expected in ([], 7), (["model.smoothing=3"], 3):
        stored = RunConfig.stored(saved_in(succeed(*mine, *typed)))
        assert stored.values["model"]["smoothing"] == expected


def test_help_explains_the_common_keys_on_one_screen():
    printed = succeed("run", "model=ccl", "--help").stdout
    assert len(printed.splitlines()) < 50 and "upparse" in printed
    for example in re.findall(r"^  treebench run (model=.*)", printed, re.MULTILINE):
        compose(example.split())
