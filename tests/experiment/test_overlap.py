"""No run is scored on what it, or a teacher of it, was trained on."""

import shutil
from pathlib import Path

import pytest

from tests.helpers import call, error_line, saved_in, succeed
from treebench.store.record import read_record

POOL = ("dataset=custom", "dataset.root=pool.txt", "threads=1")


@pytest.fixture(autouse=True)
def trained(project):
    tree = "(S (NP (DT The) (NN n{}x)) (VP (VBD saw) (NP (DT a) (NN dog))) (. .))\n"
    Path("pool.txt").write_text("".join(map(tree.format, range(100))))
    succeed("run", "model=treebank_pcfg", *POOL, "out=run")


@pytest.mark.parametrize("has_fingerprints", [True, False])
@pytest.mark.parametrize("more", [(), ("protocol=kim2019",), ("setting=len40_punct",)])
def test_another_draw_of_the_splits_is_refused(has_fingerprints, more):
    if not has_fingerprints:
        Path("run/sentences.json").unlink()
    line = error_line(call("evaluate", "run", "dataset.split_seed=1", *more))
    assert "test sentences went into the training of run" in line
    succeed("evaluate", "run", *more)
    succeed("evaluate", "run", "split=dev", *more)


def test_a_copy_under_another_name_is_refused_after_the_data_has_gone():
    shutil.move("pool.txt", "other.txt")
    other = "dataset.root=other.txt", "dataset.name=other", "dataset.test_share=0.4"
    assert "went into the training" in error_line(call("evaluate", "run", *other))


def test_an_old_run_whose_data_has_changed_is_refused():
    Path("run/sentences.json").unlink()
    Path("pool.txt").write_text("".join(Path("pool.txt").read_text().splitlines(True)[1:]))
    assert "did not record its training sentences" in error_line(call("evaluate", "run"))


def test_what_a_teacher_trained_on_counts():
    student = "run", "model=treebank_pcfg", *POOL, "teacher=run"
    assert "went into the training" in error_line(call(*student, "dataset.split_seed=1"))
    Path("new.txt").write_text(Path("pool.txt").read_text().replace("x)", "y)"))
    folder = saved_in(succeed(*student, "dataset.root=new.txt"))
    seen = "dataset.root=pool.txt", "dataset.split_seed=1"
    assert "went into the training" in error_line(call("evaluate", folder, *seen))


def test_an_evaluation_keeps_what_its_model_trained_on():
    again = saved_in(succeed("evaluate", "run", "split=dev"))
    assert "went into the training" in error_line(call("evaluate", again, "dataset.split_seed=1"))


def test_a_model_without_punctuation_is_evaluated_as_it_parses():
    succeed("run", "model=ccm", "model.input=words", "model.iterations=3", *POOL, "out=ccm")
    folder = saved_in(succeed("evaluate", "ccm", "setting=len40_punct"))
    assert read_record(folder).test.raw is None
    for run in "ccm", folder:
        Path("parsed").write_text(succeed("parse", run, folder / "test.forms").stdout)
        scores = succeed("score", folder, "parsed", "--json").stdout
        assert scores == succeed("score", folder, folder, "--json").stdout
