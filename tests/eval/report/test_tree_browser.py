"""The report's section Trees, in Chromium."""

import re
import shlex

import pytest

from tests.eval.report.browser import choose, column, open_page, shown, spans, texts, travel, visit
from tests.eval.report.samples import GOLD, MARKUP, PREDICTED, invent_with_trees, svg_text
from tests.helpers import succeed
from treebench.data.trees.brackets import parse_tree
from treebench.eval.figures.layout import nodes
from treebench.eval.metrics import METRICS
from treebench.eval.scores import score

CRAFT = "craft, acl2020, len10_nopunct"
KEYAKI = "ktb, acl2020, len40_punct"
KEYAKI_AFTER = f"{KEYAKI}, post-processed"


def test_sorting_and_marks(page):
    assert column(page, 1) == ["1", "2", "3", "4"]
    assert spans(page, ".gold.matched") == ["a red cat", "the dog"]
    assert spans(page, ".gold.missed") == ["saw a red cat"]
    assert spans(page, ".predicted.crossing") == ["the dog saw"]
    assert spans(page, ".predicted.extra") == ["red cat"]
    page.click("[data-sort=f1]")
    assert column(page, 1) == ["3", "1", "2", "4"]
    page.click("[data-sort=f1]")
    assert column(page, 1) == ["4", "2", "1", "3"]
    page.click("#sentences tr[data-number='2']")
    choose(page, run="PRPN, seed 2")
    assert shown(page)["sentence"] == ["2", "2"]
    assert page.inner_text(".verdict").startswith("PRPN, seed 2: F1 100.0")


def test_the_page_marks_brackets_as_draw_does(page):
    for number, pair in enumerate(zip(GOLD, PREDICTED, strict=True), 1):
        gold, tree = map(parse_tree, pair)
        page.fill("#sentence", str(number))
        expected = [f"gold {each.mark}" for each in nodes(gold, tree, is_gold=True)]
        expected += [f"predicted {each.mark}" for each in nodes(tree, gold)]
        assert [g.get_attribute("class") for g in page.locator(".tree g").all()] == expected


def test_every_metric_reaches_the_scores_the_plots_and_the_sentences(page):
    for view, protocol in enumerate(["acl2020", "corrected"]):
        page.select_option("#view", index=view)
        for metric in METRICS:
            choose(page, metric=metric)
            pairs = zip(map(parse_tree, GOLD), map(parse_tree, PREDICTED), strict=True)
            scores = [score([gold], [tree], protocol)["all"][metric] for gold, tree in pairs]
            assert column(page, 3) == ["–" if f1 is None else f"{f1:.1f}" for f1 in scores]
            plot = page.locator("#analysis figure > svg:visible")
            assert plot.get_attribute("aria-label") == f"{metric} F1 by sentence length"
    assert set(METRICS) <= set(texts(page, ".scores th"))


def test_back_from_another_page_shows_the_same_view(page):
    choose(page, view=KEYAKI_AFTER)
    before = shown(page)
    page.goto("about:blank")
    page.go_back()
    assert shown(page) == before
    choose(page, run="CCM")
    assert texts(page, "#drawing .word") == ["*pro*", "雨", "だ", "。"]
    assert page.inner_text(".verdict").startswith("CCM: F1 66.7.")


def test_back_and_forward_go_through_the_views_and_runs(page):
    steps = [shown(page)]
    for choice in {"view": CRAFT}, {"run": "Right-branching"}, {"view": KEYAKI}:
        choose(page, **choice)
        steps.append(shown(page))
    assert steps[-1]["choices"][2] == "Right-branching"
    for move, step in [(page.go_back, each) for each in (2, 1, 0)] + [(page.go_forward, 1)]:
        travel(page, move)
        assert shown(page) == steps[step]


def test_a_reload_or_the_address_elsewhere_shows_the_same(page, browser):
    choose(page, view=CRAFT, metric="evalb", run="Right-branching", other="CCM")
    page.uncheck("#rows input[value='0']")
    page.fill("#search", "line 1 & #")
    page.click("[data-sort=number]")
    page.click("#sentences tr[data-number='195']")
    before = shown(page)
    assert (before["listed"][0], before["sentence"]) == ("199", ["195", "195"])
    page.reload()
    assert shown(page) == before
    with open_page(browser, page.url) as elsewhere:
        assert shown(elsewhere) == before
        assert 0 < elsewhere.locator("#trees").bounding_box()["y"] < 200


def test_an_address_that_names_what_is_not_there_says_so(browser, report):
    with open_page(browser, f"{report.as_uri()}#view=gone&run=ccm&sentence=99&sort=x") as page:
        notice = "There is no view “gone” and no run “ccm” and no sentence 99 here."
        assert page.inner_text("#notice") == notice
        assert page.inner_text(".verdict").startswith("model00, seed 1: F1 57.1.")
        page.click("#sentences tr[data-number='2']")
        assert page.is_hidden("#notice")


def test_a_sentence_is_reached_by_its_number(page):
    choose(page, view=CRAFT)
    page.fill("#search", "attack")
    page.fill("#sentence", "240")
    assert texts(page, "#drawing .word") == ["line", "240", "goes", "here"]
    row, listing = (page.locator(each).bounding_box() for each in ("[aria-current]", "#listing"))
    assert 0 < row["y"] - listing["y"] < listing["height"]


def test_search_finds_sentences_as_they_are_typed(page):
    for view, queries in {
        KEYAKI: {"犬は吠えたのだ": "2", "犬は、吠えたのだ。": "2", "は * 、": "2", "*pro*": "1"},
        CRAFT: {
            "wild-type": "1",
            "ＷＩＬＤ  Type zorb": "1",
            "[unk]": "1",
            "don't": "2",
            "heat": "2",
            "nowhere": "",
            "(": "",
        },
    }.items():
        choose(page, view=view)
        for query, expected in queries.items():
            page.fill("#search", query)
            assert column(page, 1) == list(expected), query


def test_words_are_the_treebanks_own_where_any_run_kept_them(page):
    assert page.is_visible("#no-forms")
    choose(page, view=KEYAKI, run="CCM")
    page.fill("#search", "吠え")
    assert "吠え" in texts(page, "#drawing .word") and page.is_hidden("#no-forms")


def test_clearing_a_search_keeps_the_sentence(page):
    choose(page, view=CRAFT)
    page.fill("#search", "line 222")
    page.fill("#search", "")
    assert shown(page)["sentence"] == ["222", "222"]


def test_a_shared_bracket_is_green_on_both_sides_and_its_copies_show(page):
    choose(page, view=KEYAKI_AFTER, run="CCM")
    assert spans(page, ".gold.matched") == spans(page, ".predicted.matched") == ["雨 だ"]
    assert spans(page, ":is(.extra, .crossing, .missed)") == []
    assert texts(page, ".predicted.matched .label") == ["×2"]
    bars = [each.bounding_box()["width"] for each in page.locator(".matched path + path").all()]
    assert bars[0] == pytest.approx(bars[1]) and bars[0] > 15
    assert "1 of 1 gold brackets found, among 2 predicted" in page.inner_text(".verdict")
    assert "×2: the tree has this bracket twice" in page.inner_text("#drawing .key")


def test_the_keyboard_moves_within_the_list_and_one_tab_leads_to_the_tree(page):
    choose(page, view=CRAFT)
    page.click("#sentences tr[data-number='2']")
    for key, number in ("ArrowDown", 3), ("PageDown", 9), ("End", 250), ("Home", 1), ("ArrowUp", 1):
        page.keyboard.press(key)
        assert page.evaluate("document.activeElement.dataset.number") == str(number)
        assert page.inner_text("#drawing figcaption") == f"Sentence {number}"
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Tab")
    assert page.locator(".tree:focus").count() == 1
    assert page.inner_text("#drawing figcaption") == "Sentence 2"
    page.keyboard.press("Shift+Tab")
    assert page.evaluate("document.activeElement.dataset.number") == "2"


def test_two_runs_on_one_sentence_are_named_and_compared(page):
    choose(page, view=CRAFT, run="Right-branching", other="CCM")
    assert [each.split(". ")[0] for each in texts(page, ".verdict")] == [
        "Right-branching: F1 0.0",
        "CCM: F1 100.0",
    ]
    assert page.locator(".tree svg").count() == 2
    page.click("[data-sort=lead]")
    assert column(page, 1)[:2] == ["1", "3"] and column(page, 5)[0] == "-100.0"


def test_a_tree_of_140_words_is_readable_and_scrolls_by_wheel_and_keyboard(page):
    choose(page, view=CRAFT)
    page.click("#sentences tr[data-number='4']")
    first, last = page.locator(".tree .word").first, page.locator(".tree .word").last
    box = page.locator(".tree").bounding_box()
    fitted = first.bounding_box()
    assert fitted["height"] >= 12
    assert box["y"] < fitted["y"] < box["y"] + box["height"] and box["x"] < fitted["x"]
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    page.keyboard.press("Tab")
    # The key's scroll is animated, and until it ends it would undo the wheel's.
    page.locator(".tree").evaluate(
        "(tree) => tree.addEventListener('scrollend', () => (window.rested = tree.scrollLeft))"
    )
    page.keyboard.press("ArrowRight")
    page.wait_for_function("window.rested > 0")
    page.hover(".tree")
    page.mouse.wheel(100_000, 0)
    page.wait_for_function(
        "(word) => word.getBoundingClientRect().right < innerWidth", arg=last.element_handle()
    )
    page.uncheck("#fit")
    assert first.bounding_box()["height"] > fitted["height"]


@pytest.mark.parametrize("target", ["#sentences tr[data-number='7']", "[data-sort=length]"])
def test_back_undoes_a_click_on_a_row_or_a_heading(page, target):
    choose(page, view=CRAFT, run="Right-branching", other="CCM")
    page.click("#sentences tr[data-number='2']")
    compared = shown(page)
    page.click(target)
    assert shown(page)["sentence"] != compared["sentence"] == ["2", "2"]
    travel(page, page.go_back)
    assert shown(page) == compared and len(compared["verdicts"]) == 2


def test_back_undoes_a_whole_search_or_a_walk_with_the_keys(page):
    choose(page, view=CRAFT)
    page.click("#sentences tr[data-number='2']")
    before = shown(page)
    for keys in ["ArrowDown"] * 3, "line":
        page.focus("#search" if keys == "line" else "[aria-current]")
        for key in keys:
            page.keyboard.press(key)
        assert shown(page)["sentence"] == ["5", "5"]
        travel(page, page.go_back)
        assert shown(page) == before


def test_a_click_on_a_menu_of_the_top_bar_moves_nothing(page):
    page.click("nav a[href='#trees']")
    before = page.evaluate("scrollY")
    assert (
        page.locator("#trees").bounding_box()["y"] >= page.locator("nav").bounding_box()["height"]
    )
    for menu in "#view", "#metric":
        box = page.locator(menu).bounding_box()
        page.mouse.click(box["x"] + 10, box["y"] + 10)
        page.keyboard.press("Escape")
        assert page.evaluate("scrollY") == before > 1000


def test_a_saved_tree_is_named_after_its_runs(page):
    choose(page, view=CRAFT, run="Right-branching", other="CCM")
    with page.expect_download() as download:
        page.click("#drawing [data-save=svg]")
    name = "craft_acl2020_len10_nopunct_rbranch_and_ccm_sentence_1.svg"
    assert download.value.suggested_filename == name


def test_the_command_under_a_tree_draws_it(page, report, monkeypatch):
    choose(page, view=KEYAKI_AFTER, run="Right-branching")
    page.fill("#sentence", "2")
    monkeypatch.chdir(report.parent)
    _, *arguments = shlex.split(re.sub("pdf$", "svg", page.inner_text("#command code")))
    succeed(*arguments)
    assert set(texts(page, "#drawing .word")) <= set(svg_text("tree.svg"))


def test_text_stays_text(page):
    page.fill("#search", "<script>")
    assert texts(page, "#drawing .word") == ["<script>", MARKUP, "&amp;"]
    assert column(page, 6) == [f"<script> {MARKUP} &amp;"]
    for section in "#scores", "#analysis", "#tuning", "#run", "#view":
        assert MARKUP in page.text_content(section)
    assert page.locator("img").count() == 0


@pytest.fixture(scope="module")
def long_report(tmp_path_factory):
    root = tmp_path_factory.mktemp("long")
    trees = [f"(S (NP (N line) (N {number})) (N ends))" for number in range(1, 6501)]
    trees[10:13] = [
        "(S (NP (N we) (N can)) (N not) (N say))",
        "(S (NP (N 100) (N m)) (N の) (N もの))",
        "(S (NP (N a) (N scan)) (N notes) (N it))",
    ]
    invent_with_trees(root / "a", trees, trees)
    succeed("report", root)
    return (root / "report.html").as_uri()


def test_search_finds_what_the_treebank_stores_with_a_space(tab, long_report):
    with visit(tab, long_report):
        for query, expected in {"cannot": "11", "100mのもの": "12", "100mのも": "12"}.items():
            tab.fill("#search", "")
            tab.click("#search")
            tab.keyboard.type(query)
            assert column(tab, 1) == [expected], query


def test_sentence_6000_is_reached_without_building_the_rows_before_it(tab, long_report):
    with visit(tab, long_report):
        tab.click("#sentence", click_count=3)
        tab.keyboard.type("6000")
        assert texts(tab, "#drawing .word") == ["line", "6000", "ends"]
        assert len(column(tab, 1)) < 100
        row, listing = (tab.locator(each).bounding_box() for each in ("[aria-current]", "#listing"))
        assert 0 < row["y"] - listing["y"] <= listing["height"] - row["height"]
        tab.hover("#listing")
        tab.mouse.wheel(0, -3000 * row["height"])
        tab.click("#sentences tr[data-number='2999']")
        assert texts(tab, "#drawing .word") == ["line", "2999", "ends"]
