"""One report for all the tests in a browser."""

import shutil

import matplotlib
import pytest
from matplotlib.font_manager import fontManager

from tests.eval.report.browser import ENGLISH, JAPANESE, new_tab, visit
from tests.eval.report.samples import (
    MARKUP,
    invent_many_models,
    invent_two_seeds,
    invent_with_trees,
    write_trials,
)
from treebench.commands.report import main

_PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser")


@pytest.fixture(scope="session")
def report(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs, 日本語")
    invent_two_seeds(root, dataset="a")
    invent_with_trees(root / "c", dataset="a", model=MARKUP)
    invent_with_trees(root / "d", dataset=f"b {MARKUP}", protocol="corrected")
    invent_many_models(root / "many", dataset="many")
    for model, trees in ("rbranch", ENGLISH.predicted), ("ccm", ENGLISH.gold):
        plain = {"dataset": "craft", "model": model, "uses_seed": False}
        invent_with_trees(root / "craft" / model, trees, ENGLISH.gold, forms=ENGLISH.forms, **plain)
    # Only one of these has the treebank's spelling, as when the others are of format 1.
    for model, after, more in (
        ("ccm", JAPANESE.repeating, {}),
        ("rbranch", JAPANESE.predicted, {"forms": JAPANESE.forms}),
        ("ccl", JAPANESE.gold, {"results": {"raw": None}}),
    ):
        plain = {"model": model, "uses_seed": False, "after": after}
        invent_with_trees(root / "ktb" / model, JAPANESE.predicted, JAPANESE.gold, **plain, **more)
    write_trials(root / "search")
    assert main([str(root)]) == 0
    return root / "report.html"


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, _PROGRAMS)), None)
    if not program:
        pytest.skip("needs chromium or chromium-headless-shell on PATH")
    from playwright.sync_api import sync_playwright

    # Leaving the block closes the browser within a time limit, which `browser.close()` lacks.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def tab(browser):
    """Shared, since each new one starts a process."""
    return new_tab(browser)


@pytest.fixture
def page(tab, report):
    with visit(tab, f"{report.as_uri()}#view=a_acl2020_len10_nopunct"):
        yield tab


@pytest.fixture
def few_fonts(monkeypatch):
    """A machine with no font but matplotlib's own."""
    own = [each for each in fontManager.ttflist if matplotlib.get_data_path() in each.fname]
    monkeypatch.setattr(fontManager, "ttflist", own)
