"""The page of a text's trees, in a browser."""

import pytest

from tests.eval.report.browser import column, texts, visit, wait
from tests.eval.report.samples import MARKUP
from treebench.data.trees.tree import Tree
from treebench.eval.report.text_page import render_text

SENTENCES = [
    ("The otter swam .", 91),
    ("A heron saw it", 20),
    ("the otter cannot fly", 64),
    ("הלוטרה הקטנה שוחה בנהר", 70),
]


@pytest.fixture
def page(tab, tmp_path):
    """Each sentence has one inner bracket, over its first two words."""
    brackets = (0, 4, "X"), (0, 2, "X")
    trees = [Tree(tuple(text.split()), ("X",) * 4, brackets) for text, _ in SENTENCES]
    confidence = [[None, percent] for _, percent in SENTENCES]
    path = tmp_path / "trees.html"
    path.write_text(render_text(MARKUP, [MARKUP], trees, confidence), encoding="utf-8")
    with visit(tab, path.as_uri()):
        yield tab


def test_a_bracket_shows_its_confidence_and_sentences_sort_by_it(page):
    assert page.text_content("h1") == MARKUP
    assert "91" in texts(page, "#drawing svg text")
    page.click("[data-sort=confidence]")
    wait(page)
    assert column(page, 1) in (["2", "3", "4", "1"], ["1", "4", "3", "2"])


def test_a_click_on_a_common_phrase_lists_its_sentences(page):
    assert texts(page, "#phrases button") == ["the otter"]
    page.click("#phrases button")
    wait(page)
    assert column(page, 1) == ["1", "3"]


def test_hebrew_is_drawn_from_the_right(page):
    def lefts(text):
        words = (page.locator("#drawing svg text", has_text=word) for word in text.split())
        return [word.first.bounding_box()["x"] for word in words]

    assert lefts("The otter swam") == sorted(lefts("The otter swam"))
    page.fill("#search", "שוחה")
    page.wait_for_selector("#drawing svg text:has-text('שוחה')")
    assert lefts(SENTENCES[3][0]) == sorted(lefts(SENTENCES[3][0]), reverse=True)
