"""Worth in trees, on runs with invented scores."""

import pytest

from tests.eval.invented_runs import invent
from tests.helpers import call, error_line, succeed
from treebench.eval.tables.worth import Comparison, crossing

LINE = {10: 20.0, 100: 40.0, 1000: 60.0}


@pytest.mark.parametrize(
    ("level", "said"),
    [
        (19, "fewer than 10"),
        (20, "about 10"),
        (30, "about 32"),
        (58, "about 790"),
        (60, "about 1,000"),
        (61, "more than 1,000"),
    ],
)
def test_a_level_is_interpolated_and_never_extrapolated(level, said):
    assert str(crossing(LINE, level)) == said


def test_the_curve_that_needs_the_fewest_trees_counts():
    curves = {"long": {n: [f1] for n, f1 in LINE.items()}, "short": {10: [25], 30: [35]}}
    compared = Comparison(None, None, "micro", curves, {"a": [35], "b": [40], "c": [99]})
    said = [str(compared.worth(label).trees) for label in "abc"]
    assert said == ["about 30", "about 100", "more than 1,000"]


def supervised(folder, trees, f1, seed, **variant):
    name = folder / f"{trees}_{seed}_{len(variant)}"
    variant["train_trees"] = trees
    facts = {"kind": "supervised", "variant": variant, "training": {"notes": {"trees": trees}}}
    invent(name, "collins", f1, seed=seed, options=variant, **facts)


@pytest.fixture
def runs(project):
    for trees, f1 in LINE.items():
        for seed, luck in (1, -5), (2, 5):
            supervised(project / "runs", trees, f1 + luck, seed)
    supervised(project / "runs", 10, 99.0, 1, teacher="Collins")
    for seed, f1 in (1, 35.0), (2, 45.0):
        invent(project / f"runs/prpn{seed}", "prpn", f1, seed=seed)
    invent(project / "runs/ccm", "ccm", 18.0, title="_$x^$ | <b>")
    invent(project / "runs/ubound", "ubound", 90.0)
    invent(project / "runs/elsewhere", "ccl", 50.0, setting="len40_nopunct")
    return project / "runs"


def test_the_command_prints_the_curves_and_each_worth_with_its_range(runs):
    lines = succeed("worth", runs).stdout.splitlines()
    rows = [" ".join(line.split()) for line in lines if line.startswith("| ") and "--" not in line]
    assert rows == [
        "| model | draws | 10 | 100 | 1,000 |",
        "| collins | 2 | 20.00 ± 7.07 | 40.00 ± 7.07 | 60.00 ± 7.07 |",
        "| model | seeds | F1 | worth | range |",
        "| PRPN | 2 | 40.00 ± 7.07 | about 100 trees | 32 to 320 |",
        r"| \_\$x^\$ \| \<b\> | 1 | 18.00 | fewer than 10 trees | fewer than 10 to 14 |",
    ]


def test_the_plot_names_each_level_and_replaces_only_its_own_files(runs, project):
    for _ in range(2):
        succeed("worth", runs, "--figures", "figures")
    pdf, svg = sorted((project / "figures").iterdir())
    assert (pdf.suffix, svg.name) == (".pdf", "worth_ktb_len10_nopunct_acl2020.svg")
    assert "PRPN: about 100 trees" in svg.read_text() and "_$x^$ | &lt;b&gt;" in svg.read_text()
    svg.write_text("mine")
    assert "not written by treebench" in error_line(call("worth", runs, "--figures", "figures"))


def test_without_a_supervised_run_it_says_what_to_do(project):
    invent(project / "prpn")
    assert "reproduce ceilings" in error_line(call("worth", project))
