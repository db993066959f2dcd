"""The report's tables and plots in Chromium: on screen, saved and printed."""

import io
import re

import numpy as np
from PIL import Image

from tests.eval.invented_runs import invent
from tests.eval.report.browser import choose, open_page, texts, visit, wait
from tests.eval.report.samples import (
    GOLD,
    MARKUP,
    invent_two_seeds,
    needs_poppler,
    pdf_text,
    svg_text,
)
from tests.helpers import call, succeed
from treebench.support.files import write_lines

MANY = "many, acl2020, len10_nopunct"


def saved(page, figure, kind):
    with page.expect_download() as download:
        figure.locator(f"[data-save={kind}]").click()
    return download.value


def lightness(png):
    """Of each pixel, from 0 to 255."""
    return np.asarray(Image.open(io.BytesIO(png)).convert("L"))


def test_a_replaced_prediction_is_left_out_of_the_table_as_the_banner_says(browser, tmp_path):
    invent_two_seeds(tmp_path)
    write_lines(tmp_path / "a/test.pred", GOLD)
    assert call("report", tmp_path).returncode == 1
    with open_page(browser, (tmp_path / "report.html").as_uri()) as page:
        assert "left out: a/test.pred: it does not give the score" in page.inner_text("#banner")
        assert page.locator(".scores .runs").first.inner_text().split()[:3] == [
            *("PRPN", "1", "100.00")
        ]
        assert "Runs counted: 1." in page.inner_text("main")
        assert texts(page, "#run option") == ["PRPN, seed 2"]
        assert texts(page, "#training .key li") == ["seed 2"]


def test_every_part_shows_and_names_its_seeds_and_best_trial(page):
    plots = {
        each.get_attribute("aria-label"): each.locator("..").text_content()
        for each in page.locator("figure > svg:visible").all()
    }
    assert len(plots) == 4 and "micro F1 by sentence length" in plots
    for label in "dev perplexity by epoch", "micro F1, all lengths by dev perplexity":
        assert "seed 1" in plots[label] and "seed 2" in plots[label]
    assert "Best: trial 2, perplexity 80, with lr=0.2" in plots["dev perplexity by trial"]
    assert "trial 2" in texts(page, "#tuning svg text")
    # One of PRPN's two seeds finds the one English VP, and both find the Japanese one.
    labels, *rows = page.locator(".heat").first.locator("tr").all_inner_texts()
    assert re.findall(r"\S+", labels)[:4] == ["NP", "2", "VP", "2"]
    assert rows[0].split()[:3] == ["PRPN", "100.0", "75.0"]
    assert "87.65" in page.inner_text("#scores")


def test_a_raw_view_says_why_ccl_is_absent(page):
    choose(page, view="ktb, acl2020, len40_punct")
    (absence,) = texts(page, ".absence")
    assert absence.startswith("CCL is not in this view") and "only post-processed" in absence
    choose(page, view="ktb, acl2020, len40_punct, post-processed")
    assert texts(page, ".absence") == [] and "CCL" in texts(page, "#run option")


def test_of_twenty_six_models_the_reader_chooses_the_rows(page):
    def rows():
        names = texts(page, "[data-name=length_micro] .key li:visible")
        assert page.locator("[data-name=length_micro] g[data-rows]:visible").count() == len(names)
        assert texts(page, "[data-name=recall_label] th[scope=row]:visible") == names
        assert page.locator(".agreement td:visible").count() == len(names) ** 2
        return names

    choose(page, view=MANY)
    yardsticks = ["Left-branching", "Right-branching", "Upper bound"]
    assert rows() == [f"model{number}" for number in range(14, 20)] + yardsticks
    swatches = page.locator("[data-name=length_micro] li:visible .swatch g").all()
    assert len({each.get_attribute("stroke") for each in swatches}) == 6 + 1  # Baselines are grey.
    looks = [each.inner_html() for each in page.locator("#rows .swatch").all()]
    assert len(set(looks)) == 26
    page.click("[data-choose=none]")
    assert rows() == []
    page.get_by_label("dop", exact=True).check()
    page.get_by_label("Right-branching", exact=True).check()
    assert rows() == ["Right-branching", "dop"]
    choose(page, view="craft, acl2020, len10_nopunct")
    assert rows() == ["Right-branching"]
    choose(page, view=MANY)
    page.click("[data-choose=all]")
    assert len(rows()) == 26
    page.click("[data-choose=usual]")
    assert len(rows()) == 9


def test_a_narrow_screen_holds_the_page_and_keeps_the_headings_in_sight(page):
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    table = page.locator("#scores .scroll").first
    assert table.evaluate("(each) => { each.scrollLeft = 1000; return each.scrollLeft; }") > 100
    for heading in table.locator("th[colspan] span, .runs th").all():
        box = heading.bounding_box()
        assert box["x"] >= 0 and box["x"] + box["width"] <= 360


def test_dark_mode_is_followed_on_screen_but_not_in_a_saved_figure(page):
    page.emulate_media(color_scheme="dark")
    for selector in "#scores .scroll", "figure > svg", ".tree":
        pixels = lightness(page.locator(selector).first.screenshot())
        assert np.median(pixels) < 40 and pixels.max() > 180, selector
    for name in "recall_label", "prpn_seed_1_sentence_1":
        download = saved(page, page.locator(f"[data-name={name}]"), "png")
        pixels = lightness(download.path().read_bytes())
        assert np.median(pixels) > 240 and pixels.min() < 60


def test_every_figure_is_saved_alone_with_its_key(page):
    page.fill("#sentence", "3")
    label = MARKUP
    expected = {
        "length_micro": ["F1 by sentence length", "micro F1", "PRPN", label],
        "branching": ["Gold", "in the middle"],
        "recall_label": ["VP", "75.0"],
        "recall_width": ["PRPN"],
        "agreement": ["1. PRPN", "61.5"],
        "learning_prpn": ["PRPN", "seed 2"],
        "perplexity_prpn_micro": ["seed 2"],
        "trials_search": ["search", "the best: trial 2"],
        "prpn_seed_1_sentence_3": ["PRPN, seed 1", MARKUP, "&amp;", "wrong, crosses gold"],
    }
    figures = page.locator("figure:visible").all()
    for figure, (name, wanted) in zip(figures, expected.items(), strict=True):
        download = saved(page, figure, "svg")
        found = svg_text(download.path())
        assert download.suggested_filename.endswith(f"{name}.svg")
        assert set(wanted) <= set(found) and "save" not in found
        assert ("a, acl2020, len10_nopunct" in found) == (name != "trials_search")


def test_a_saved_plot_has_only_the_chosen_rows_and_all_their_markers(page):
    choose(page, view=MANY)
    path = saved(page, page.locator("[data-name=length_micro]"), "svg").path()
    assert "model14" in svg_text(path) and "model13" not in svg_text(path)
    text = path.read_text(encoding="utf-8")
    assert text.count("<g data-rows") == 9
    assert set(re.findall(r'href="#(\w+)"', text)) <= set(re.findall(r'id="(\w+)"', text))


@needs_poppler
def test_it_prints_whole(page, tmp_path):
    choose(page, view=MANY)
    page.click("[data-choose=all]")
    page.set_viewport_size({"width": 500, "height": 700})
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    printed = pdf_text(tmp_path / "report.pdf", "-layout")
    # The last column of the widest tables, the folded notes, and the tree with its key.
    agreement = printed[printed.index("Agreement") : printed.index("Training")]
    assert len(re.findall(r"\d+\.\d\b", agreement)) == 26 * 25
    assert printed.count("87.65") == 3
    for text in "Signature", "Trial 1:", "cat", "crosses gold":
        assert text in printed
    assert page.locator("details[open]").count() == 0


def test_it_opens_on_the_view_with_the_most_models(tab, report):
    with visit(tab, report.as_uri()):
        assert tab.text_content("#view option:checked") == MANY
        assert "Raw and post-processed scores are ranked apart" in tab.inner_text("#scores")


def test_unticking_a_row_hides_no_other_row_of_another_view(page):
    choose(page, view="ktb, acl2020, len40_punct")
    page.get_by_label("CCM", exact=True).click()
    choose(page, view="ktb, acl2020, len40_punct, post-processed")
    assert texts(page, "#rows label:has(:checked)") == ["CCL", "Right-branching"]


def test_the_choice_of_published_figures_survives_a_reload(tab, tmp_path):
    invent(tmp_path / "keyaki")
    invent_two_seeds(tmp_path, dataset="a")
    succeed("report", tmp_path)
    with visit(tab, (tmp_path / "report.html").as_uri()):
        tab.click("#with-paper")
        tab.click("#with-difference")
        tab.reload()
        wait(tab)
        assert tab.is_checked("#with-paper") and not tab.is_checked("#with-difference")
        assert tab.locator(".scores .paper:visible").count() > 0
        assert tab.locator(".scores .difference:visible").count() == 0
