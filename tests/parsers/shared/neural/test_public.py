"""`treebench.neural` and `treebench.charts`, as someone outside the checkout uses them."""

import ast
import importlib
import json
import re
import shutil
import subprocess
import sys

import pytest
import yaml

import treebench
from tests.helpers import ROOT, saved_in, succeed, write_bank
from treebench.parsers.shared.neural.trainer import Trainer
from treebench.store.record import read_record

EXAMPLE = ROOT / "examples/neural_parser"
MINE = ["--config-dir", "conf", "model=surprisal", "model.hidden=8", "device=cpu", "threads=1"]
RUN = ["run", *MINE, "dataset=custom", "dataset.root=bank", "trainer.max_epochs=2"]


@pytest.fixture
def outside(project, monkeypatch):
    """A user's own folder, with a copy of the example."""
    shutil.copytree(EXAMPLE, project, dirs_exist_ok=True)
    write_bank(project / "bank")
    monkeypatch.syspath_prepend(project)
    yield project
    sys.modules.pop("surprisal_parser", None)


def test_importing_treebench_loads_no_torch():
    code = "import sys, treebench; treebench.Parser; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_example_imports_only_public_names_and_the_manual_has_them_all():
    code = ast.parse((EXAMPLE / "surprisal_parser.py").read_text())
    ours = [n for n in ast.walk(code) if getattr(n, "module", "").startswith("treebench")]
    assert {node.module for node in ours} == {"treebench.neural", "treebench.charts"}
    page = (ROOT / "docs/new-model.md").read_text()
    for node in ours:
        public = importlib.import_module(node.module).__all__
        assert {alias.name for alias in node.names} <= set(public)
        assert [name for name in public if f"`{name}" not in page] == []


def test_the_example_trains_resumes_and_is_tabled(outside, monkeypatch):
    whole = saved_in(succeed(*RUN, "runs=whole"))
    update = Trainer.update

    def interrupted(self, *arguments):
        if self.progress.steps == 3:
            raise KeyboardInterrupt
        return update(self, *arguments)

    with monkeypatch.context() as patch, pytest.raises(AssertionError, match="interrupted"):
        patch.setattr(Trainer, "update", interrupted)
        succeed(*RUN, "trainer.checkpoint_minutes=0")
    result = succeed(*RUN)
    assert "resuming from step 3" in result.stderr
    resumed = saved_in(result)
    for name in "model/arrays.safetensors", "test.pred":
        assert (resumed / name).read_bytes() == (whole / name).read_bytes()

    record = read_record(resumed)
    assert 1 < record.test.perplexity < 100 and 1 < record.dev["perplexity"] < 100
    micro = record.test.raw["all"]["micro"]
    table = succeed("tables", "runs").stdout
    assert re.search(rf"^\| Surprisal parser .*\b{micro:.2f}\b", table, re.MULTILINE), table
    run = treebench.load_run(resumed, trust="surprisal_parser.SurprisalParser")
    assert run.parse([["the", "dog", "slept"]])[0].leaves() == ["the", "dog", "slept"]


def test_doctor_passes_the_example(outside):
    assert "finite differences" in succeed("doctor", *MINE, "dataset=demo").stdout


@pytest.mark.slow
def test_the_example_is_tuned_by_the_perplexity_that_it_validates_with(outside):
    search = ["hydra.sweeper.space=space.yaml", "hydra.sweeper.trials=2", "hydra.sweep.dir=tuning"]
    succeed(*RUN, "hydra/sweeper=bayes", "hydra.sweeper.parallel=1", *search, "-m")
    trials = [json.loads(path.read_text()) for path in outside.rglob("trial.json")]
    best = yaml.safe_load((outside / "tuning/best.yaml").read_text())["model"]
    tuned = saved_in(succeed(*RUN, "tuned=tuning/best.yaml"))
    assert yaml.safe_load((tuned / "config.yaml").read_text())["model"]["lr"] == best["lr"]
    perplexities = {trial["dev"]["perplexity"] for trial in trials}
    assert len(perplexities) == 2
    assert read_record(tuned).dev["perplexity"] == pytest.approx(min(perplexities))
