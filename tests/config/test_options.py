"""What the user wrote is what runs, and what a row shows."""

from pathlib import Path

import pytest
import yaml

from tests.helpers import call, error_line, saved_in, succeed
from treebench.config import compose
from treebench.config.overrides import search_path
from treebench.experiment import evaluation
from treebench.store.config_file import read_config, text_without_paths
from treebench.store.record import read_record

MINE = """
from dataclasses import dataclass
from treebench import Parser

@dataclass
class Mine(Parser):
    width: int
    wants_gpu = True
    def train(self, train, dev): pass
    def save(self, folder): pass
    def load(self, folder): pass
    def parse(self, sentences): return [each.tree([]) for each in sentences]
"""


@pytest.fixture(autouse=True)
def _files(project, monkeypatch):
    files = {
        "best.yaml": "format: 1\nname: ccm\nmodel:\n  iterations: 3\n",
        "conf/experiment/x.yaml": "# @package _global_\nmodel:\n  iterations: 40\n",
        "conf/model/longer.yaml": "defaults: [ccm]\niterations: 40\n",
        "conf/model/other.yaml": "defaults: [ccm]\ninput: words\n",
        "conf/model/own.yaml": "name: own\n_target_: own_options.Mine\nwidth: 2\n",
        "own_options.py": MINE,
    }
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    monkeypatch.syspath_prepend(project)


@pytest.mark.parametrize(
    ("choice", "iterations"),
    [("+experiment=x", 40), ("model=longer", 40), ("model.iterations=40", 40), ("model=other", 3)],
)
def test_a_written_default_beats_tuned_and_cfg_shows_it(choice, iterations):
    overrides = [choice, "tuned=best.yaml"]
    config = compose([*overrides, *search_path(Path("conf"))])
    assert config.values["model"]["iterations"] == iterations
    shown = succeed("run", "--config-dir", "conf", "--cfg", "job", *overrides).stdout
    assert yaml.safe_load(shown)["model"]["iterations"] == iterations


@pytest.mark.parametrize(
    "arguments",
    [
        ("model=shift_reduce", "trainer.max_epochs=1"),
        ("model=depth_pcfg", "trainer.precision=bf16"),
        ("-m", "model=lbranch,ubound", "trainer.max_minutes=1"),
    ],
)
def test_an_option_without_effect_is_refused(arguments):
    assert "has no effect on" in error_line(call("run", *arguments))
    assert not Path("runs").exists()


def test_a_users_model_shows_its_overrides_as_ours_do():
    own = "run", "--config-dir", "conf", "model=own", "device=cpu"
    assert read_record(saved_in(succeed(*own, "model.width=2"))).variant == {}
    succeed(*own, "model.width=5", "runs=wide")
    assert "| own (width=5) " in succeed("tables", "wide").stdout


def test_a_users_parser_does_not_run_without_the_gpu_that_it_wants():
    result = call("run", "--config-dir", "conf", "model=own", "device=cuda:99")
    assert "device=cuda:99, but" in error_line(result)


def test_vectors_count_by_their_content_and_not_by_their_path(project):
    def identity(name, text):
        (project / name).write_text(text)
        return compose(["model=diora", f"model.embeddings={project / name}"]).identity()

    assert identity("a.vec", "the 1 2") == identity("b.vec", "the 1 2")
    assert identity("a.vec", "the 1 2") != identity("a.vec", "the 1 23")


def test_what_is_shared_holds_no_path(project):
    teacher = saved_in(succeed("run", "model=rbranch", "limit_eval=2"))
    student = "model=treebank_pcfg", f"teacher={teacher}", "train_trees=5", "limit_eval=2"
    folder = saved_in(succeed("run", *student))
    for name in "config.yaml", "metrics.json":
        assert project.name not in (folder / name).read_text()
    assert read_config(folder)["teacher"] == [str(teacher)]
    failure = f"{project}/my data/a.mrg:3: and/or, see https://example.org/a/b"
    assert text_without_paths(failure) == "a.mrg:3: and/or, see https://example.org/a/b"


def test_an_evaluation_by_edited_code_is_another_run(monkeypatch):
    run = saved_in(succeed("run", "--config-dir", "conf", "model=own", "device=cpu"))
    command = "evaluate", run, "split=dev", "device=cpu", "--trust", "own_options.Mine"
    before = saved_in(succeed(*command))
    monkeypatch.setattr(evaluation, "source_digest", lambda _: "edited")
    assert read_record(saved_in(succeed(*command))).source != read_record(before).source
