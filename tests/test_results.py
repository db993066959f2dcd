"""The tables of `results/` are what the committed records give."""

import re

import pytest

from scripts import results
from tests.helpers import saved_in, succeed, write_bank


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
            assert path.name in ("metrics.json", "config.yaml")
            assert not re.search(r"[\s\"']~?/\w", path.read_text()), path


def test_a_kept_record_gives_the_runs_table(project):
    bank = write_bank(project / "bank")
    run = saved_in(succeed("run", "model=rbranch", "dataset=custom", f"dataset.root={bank}"))
    results.keep(run, project / "kept")
    assert succeed("tables", "kept").stdout == succeed("tables", "runs").stdout
    assert not any(str(project) in path.read_text() for path in project.glob("kept/*/*/*"))
