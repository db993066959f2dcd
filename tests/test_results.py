"""The tables of `results/` are what the committed records give."""

import re

import pytest

from scripts import results
from tests.helpers import saved_in, succeed, write_bank
from treebench.eval.results.systems import read_trials
from treebench.store.formats import write_sweep_records, write_yaml


@pytest.mark.parametrize(
    "page", results.PAGES, ids=lambda page: str(page.relative_to(results.ROOT))
)
def test_a_page_is_up_to_date(page):
    assert page.read_text() == results.regenerated(page), "run make results"


def test_every_record_is_on_a_page_and_holds_no_path():
    pages = "".join(page.read_text() for page in results.PAGES)
    folders = list(results.RECORDS.iterdir())
    assert folders
    for folder in folders:
        assert re.search(rf"<!-- output of: .*results/records/{folder.name}\b", pages)
        for path in filter(lambda path: path.is_file(), folder.rglob("*")):
            assert path.name in ("metrics.json", "config.yaml", "trials.jsonl", "best.yaml")
            assert not re.search(r"[\s\"']~?/\w", path.read_text()), path


def test_a_kept_record_gives_the_runs_table(project):
    bank = write_bank(project / "bank")
    run = saved_in(succeed("run", "model=rbranch", "dataset=custom", f"dataset.root={bank}"))
    results.keep(run, project / "kept")
    assert succeed("tables", "kept").stdout == succeed("tables", "runs").stdout
    assert not any(str(project) in path.read_text() for path in project.glob("kept/*/*/*"))


def test_a_kept_search_has_its_trials_and_names_no_machine(project):
    search = project / "runs/tuning/demo/prpn"
    trial = {"number": 0, "options": {"lr": 0.1}, "objective": "perplexity"}
    write_sweep_records(search / "trials.jsonl", [trial | {"job": {"host": "node7"}}])
    write_yaml(search / "best.yaml", {"name": "prpn", "model": {"lr": 0.1}})
    results.keep_search(search, project / "kept")
    kept = project / "kept/tuning/demo/prpn"
    assert read_trials(kept) == [read_trials(search)[0] | {"job": None}]
    assert (kept / "best.yaml").read_text() == (search / "best.yaml").read_text()
