"""`score`, `compare`, `ensemble` and `import` keep track of what trees were made from."""

import json
from contextlib import chdir
from pathlib import Path

import pytest

from tests.helpers import call, error_line, saved_in, succeed, write_bank
from treebench.store.record import read_record

DATA = ("dataset=custom", "dataset.root=bank", "setting=len40_punct")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("runs")):
        write_bank(Path("bank"))
        for model in "upparse", "rbranch", "lbranch", "random", "ubound", "treebank_pcfg":
            succeed("run", f"model={model}", *DATA, "threads=1", f"out={model}")
        succeed("run", "model=random", *DATA, "seed=2", "out=random2")
    return folder


@pytest.fixture(autouse=True)
def _there(folder, monkeypatch):
    monkeypatch.chdir(folder)


def micro(run, part):
    return getattr(read_record(Path(run)).test, part)["all"]["micro"]


@pytest.mark.parametrize("rival", ["rbranch", "rbranch/test.pred"])
@pytest.mark.parametrize("run", ["upparse", "upparse/test.pred", "lbranch/test.postprocessed"])
def test_post_processed_trees_are_compared_with_post_processed_ones(run, rival):
    result = succeed("compare", "rbranch", run, rival, "--samples", 100, "--json")
    compared = json.loads(result.stdout)
    assert compared["postprocessed"] and "taken post-processed" in result.stderr
    row = compared["all"]["micro"]
    assert row["a"] == pytest.approx(micro(run.partition("/")[0], "postprocessed"))
    assert row["b"] == pytest.approx(micro("rbranch", "postprocessed"))
    assert row["b"] != pytest.approx(micro("rbranch", "raw"))


def test_score_says_which_trees_it_took():
    assert "punctuation was post-processed" in succeed("score", "upparse", "upparse").stdout
    assert "post-processed" not in succeed("score", "upparse", "rbranch").stdout


def test_only_seeds_of_one_system_make_a_side():
    against = "--against", "rbranch", "--samples", 100
    assert "2 of A" in succeed("compare", "rbranch", "random", "random2", *against).stdout
    assert "not one system" in error_line(call("compare", "rbranch", "random", "lbranch", *against))
    twice = call("compare", "rbranch", "random", "random/test.pred", *against)
    assert "both seed 1" in error_line(twice)


@pytest.mark.parametrize(
    ("member", "kind", "has_raw"),
    [
        ("lbranch", "unsupervised", True),
        ("upparse", "unsupervised", False),
        ("treebank_pcfg", "supervised", True),
        ("ubound", "oracle", True),
        ("rbranch/test.gold", "oracle", True),
    ],
)
def test_an_ensemble_is_imported_as_what_it_was_made_from(member, kind, has_raw, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    first.write_text(succeed("ensemble", "rbranch", member).stdout)
    second.write_text(succeed("ensemble", first, "random").stdout)
    for number, path in enumerate([member, first, second]):
        imported = succeed("import", path, f"name=n{number}", *DATA, f"runs={tmp_path}")
        record = read_record(saved_in(imported))
        assert (record.kind, record.test.raw is not None) == (kind, has_raw)


def test_an_ensemble_takes_all_trees_post_processed_or_refuses(tmp_path):
    mixed = succeed("ensemble", "upparse", "rbranch").stdout
    assert mixed == succeed("ensemble", "upparse", "rbranch/test.postprocessed").stdout
    (raw := tmp_path / "raw").write_bytes(Path("rbranch/test.pred").read_bytes())
    assert "has raw trees" in error_line(call("ensemble", "upparse", raw))


def test_a_forced_import_leaves_no_stale_seed(tmp_path):
    rest = "name=X", *DATA, f"runs={tmp_path}"
    succeed("import", "rbranch", "lbranch", *rest)
    assert "seed 2 of an earlier import" in error_line(
        call("import", "random", *rest, "force=true")
    )
    succeed("import", "random", *rest, "force=true", "seed=1")
