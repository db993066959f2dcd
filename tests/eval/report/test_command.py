"""`treebench report`, as far as it can be checked without a browser."""

import html
import json
import re
import tarfile

import pytest

from tests.eval.invented_runs import invent, unfinish
from tests.eval.report.samples import (
    GOLD,
    MARKUP,
    PREDICTED,
    invent_many_models,
    invent_two_seeds,
    invent_with_trees,
    needs_poppler,
    pdf_text,
    svg_text,
    write_history,
    write_trials,
)
from tests.helpers import ROOT, call, error_line, succeed
from treebench.support.files import write_lines


def source(root):
    return html.unescape((root / "report.html").read_text(encoding="utf-8"))


def views(root):
    data = re.search(r'id="data">(.*?)</script>', (root / "report.html").read_text("utf-8"))
    return {view["title"]: view for view in json.loads(data[1])["views"]}


def test_real_runs_of_every_kind_give_the_same_page_every_time(project):
    runs = project / "runs"
    succeed("run", "model=rbranch", "setting=len40_punct")
    (folder,) = runs.glob("*/rbranch*")
    succeed("evaluate", folder, "split=dev", "setting=len10_nopunct")
    succeed("import", folder / "test.pred", "name=theirs", "setting=len40_punct")
    assert succeed("report", runs).stderr == ""
    first = source(project / "runs")
    assert {title: len(view["runs"]) for title, view in views(runs).items()} == {
        "demo (synthetic), dev set, corrected, len10_nopunct": 1,
        "demo (synthetic), corrected, len40_punct": 2,
        "demo (synthetic), corrected, len40_punct, post-processed": 2,
    }
    assert all(view["hasForms"] for view in views(runs).values())
    assert str(project) not in first
    succeed("report", runs)
    assert source(runs) == first


@pytest.mark.slow
def test_the_runs_of_format_1(project):
    with tarfile.open(ROOT / "tests/frozen/format1.tar.gz") as archive:
        archive.extractall(project, filter="data")
    succeed("report", "runs")
    found = views(project / "runs")
    assert not any(view["hasForms"] for view in found.values())
    assert {"ccm", "ccl", "prpn"} <= {
        row.split(":")[0] for v in found.values() for row in v["rows"]
    }
    assert "Best: trial" in source(project / "runs")


@pytest.mark.parametrize(
    ("name", "lines", "cause", "counted"),
    [
        ("test.pred", PREDICTED[:2], "its sentences are not those", 1),
        ("test.pred", ["(X (A"], "unbalanced", 1),
        ("test.gold", PREDICTED, "not the trees that the run was scored on", 2),
        ("test.forms", ["The dog saw a red hat"], ":1: these are not the words", 2),
        ("test.forms", ["The dog saw a red cat"], "ends before sentence 2", 2),
        ("history.jsonl", ["{"], ":1: this record is damaged", 2),
    ],
)
def test_a_damaged_file_is_named_and_the_rest_reported(tmp_path, name, lines, cause, counted):
    invent_with_trees(tmp_path / "a")
    invent_with_trees(tmp_path / "b", seed=2)
    write_lines(tmp_path / "a" / name, lines)
    assert re.search(f"a/{name}.*{cause}", error_line(call("report", tmp_path)))
    fate = "so left out" if counted == 1 else "though its run's scores still count"
    assert f"Damaged, {fate}: a/{name}" in source(tmp_path)
    assert f"Runs counted: {counted}." in source(tmp_path)
    (view,) = views(tmp_path).values()
    assert len(view["runs"]) == counted


def test_runs_without_trees_or_without_f1_are_accounted_for(tmp_path):
    invent_with_trees(tmp_path / "whole")
    for trees in invent_with_trees(tmp_path / "record", seed=2).glob("test.*"):
        trees.unlink()
    invent(tmp_path / "text", "npcfg", f1=None, dev={"perplexity": 55.5})
    succeed("report", tmp_path)
    page = source(tmp_path)
    assert "Runs counted: 2." in page and "for want of their trees: 1." in page
    assert "PRPN, seed 2, is not in this view: its trees were not kept." in page
    assert "no F1: text (dev perplexity 55.50)" in page


def test_no_runs_is_an_error_and_unfinished_ones_are_not(tmp_path):
    assert "holds no run" in error_line(call("report", tmp_path))
    assert not (tmp_path / "report.html").exists()
    unfinish(invent(tmp_path / "a"))
    succeed("report", tmp_path)
    assert "seed 1 (a) is unfinished" in source(tmp_path)


def test_only_a_page_of_ours_is_replaced(tmp_path):
    invent(tmp_path / "a")
    page = tmp_path / "report.html"
    page.write_text("<h1>My own report on treebench</h1>")
    assert "not written by treebench" in error_line(call("report", tmp_path))
    assert page.read_text() == "<h1>My own report on treebench</h1>"
    page.unlink()
    succeed("report", tmp_path)
    page.write_bytes(page.read_bytes().replace(b"<h2>Scores", b"<h2>My scores"))
    assert "has been edited" in error_line(call("report", tmp_path))


@needs_poppler
@pytest.mark.slow
def test_figures_stand_alone_with_their_keys(project):
    invent_two_seeds(project / "runs")
    write_trials(project / "runs/search")
    name = f"_{MARKUP} þjóð"
    arguments = "--figures", "out", "--metric", "kim2019", "--name", "prpn", name
    assert "wrote 8 figures" in succeed("report", "runs", *arguments).stdout
    expected = {
        "length_kim2019": [name, "kim2019 F1"],
        "branching": [name, "Gold", "in the middle"],
        "recall_label": [name, "VP", "75.0"],
        "recall_width": [name, "100.0"],
        "agreement": [f"{name} (1)", "61.5"],
        "learning_prpn": [name, "seed 1", "seed 2"],
        "perplexity_prpn_kim2019": [name, "seed 1", "seed 2"],
    }
    expected = {f"ktb_acl2020_len10_nopunct_{key}": texts for key, texts in expected.items()}
    expected["trials_search"] = ["the best: trial 2", "failed"]
    assert len(list((project / "out").iterdir())) == 2 * len(expected)
    for stem, texts in expected.items():
        assert set(texts) <= set(svg_text(project / f"out/{stem}.svg"))
        printed = "".join(pdf_text(project / f"out/{stem}.pdf").split())
        assert all(text.replace(" ", "") in printed for text in texts), stem


@pytest.mark.slow
def test_figures_of_many_models_keep_to_the_best_unless_rows_are_named(project):
    invent_many_models(project / "runs")
    plot = project / "out/ktb_acl2020_len10_nopunct_length_micro.svg"
    assert "9 of 26 rows" in succeed("report", "runs", "--figures", "out").stderr
    assert [each for each in svg_text(plot) if "model" in each] == [
        f"model{number}" for number in range(14, 20)
    ]
    succeed("report", "runs", "--figures", "out", "--rows", "dop,model03")
    assert svg_text(plot)[-2:] == ["model03", "dop"]


def test_figures_replace_no_file_of_the_users(project):
    invent_with_trees(project / "runs/a", GOLD)
    write_history(project / "runs/a")
    theirs = project / "out/ktb_acl2020_len10_nopunct_learning_prpn.pdf"
    write_lines(theirs, ["%PDF of my own"])
    assert theirs.name in error_line(call("report", "runs", "--figures", "out"))
    assert list(theirs.parent.iterdir()) == [theirs]
    assert "needs a folder" in error_line(call("report", "runs", "--figures", theirs))
    assert theirs.read_text() == "%PDF of my own\n"


def test_a_name_that_no_font_has_costs_only_the_pdfs(project, few_fonts):
    invent_with_trees(project / "runs/a", model="猫")
    message = error_line(call("report", "runs", "--figures", "out"))
    assert "no installed font has '猫' (U+732B)" in message and "4 PDFs were not" in message
    assert ["猫" in svg_text(each) for each in (project / "out").iterdir()] == [True] * 4
