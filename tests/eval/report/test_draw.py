"""`treebench draw`."""

import random
import shutil
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib.font_manager import fontManager
from PIL import Image

from tests.eval.report.samples import (
    GOLD,
    MARKUP,
    PREDICTED,
    invent_with_trees,
    needs_poppler,
    pdf_text,
    svg_text,
)
from tests.helpers import binary_trees, call, error_line, sentence, succeed
from treebench.data.trees.brackets import parse_tree
from treebench.eval.figures.layout import lay_out, nodes, stacked
from treebench.eval.figures.pens import MARKS
from treebench.eval.metrics import KIM2019
from treebench.support.files import write_lines

ICELANDIC = "(IP (NP (N Þjóðin)) (VP (VB ræður) (NP (N öllu))))"
TEX = [r"\input{/etc/hostname}", "50%", "a_b", "$x$", "#1", "}{", "^^M", "~", "--", '"', "[unk]"]


@pytest.fixture(autouse=True)
def files(project, few_fonts):
    """Two files of trees, on a machine with no font but matplotlib's own."""
    write_lines(Path("gold"), GOLD)
    write_lines(Path("pred"), PREDICTED)


def draw(text, out, *arguments):
    Path("one").write_text(text, encoding="utf-8")
    return call("draw", "one", "--out", out, *arguments)


def measure(text, size):
    return len(text) * size / 2


def test_marks_are_what_the_scorer_counts_and_words_never_overlap():
    rng = random.Random(0)
    for _ in range(100):
        words = sentence(" ".join("w" * rng.randint(1, 9) for _ in range(rng.randint(2, 7))))
        gold, tree = (words.tree(rng.choice(binary_trees(0, len(words)))) for _ in range(2))
        match = KIM2019.match(gold.spans(), tree.spans(), len(words))
        upper = [each.mark for each in nodes(gold, tree, is_gold=True)]
        lower = [each.mark for each in nodes(tree, gold)]
        assert upper.count("matched") == lower.count("matched") == match.matched
        assert upper.count("missed") == match.gold - match.matched
        # Between binary trees, a wrong bracket always crosses one.
        assert lower.count("crossing") == match.predicted - match.matched
        row = [each for each in lay_out(tree, gold, measure).texts if each.y == 0]
        assert [each.text for each in row] == list(words.words)
        assert all(a.x + a.width / 2 < b.x - b.width / 2 for a, b in pairwise(row))


def test_a_bar_spans_its_children_and_copies_are_counted():
    gold = parse_tree("(S (NP (NN (N a) (N b))) (N c))")
    tree = parse_tree("(X (X (X (N a) (N b))) (N c))")
    drawing = lay_out(tree, gold, measure)
    x = {each.text: each.x for each in drawing.texts}
    *_, below, _key = bars = [rule for rule in drawing.rules if rule.pen == MARKS["matched"]]
    assert len(bars) == 4 and below.y < 0
    assert (below.x, below.x + below.right) == pytest.approx((x["a"], x["b"]))
    assert x["×2"] == x["NP"] == x["NN"] == pytest.approx((x["a"] + x["b"]) / 2)


def test_against_gold_with_a_key():
    assert succeed("draw", "pred", "--gold", "gold", "--out", "t.SVG").stdout == "wrote t.SVG\n"
    found = svg_text("t.SVG")
    assert {"dog", "NN", "VP", *(pen.meaning for pen in MARKS.values())} <= set(found)
    assert "X" not in found


def test_a_range_is_stacked_in_an_svg_and_has_a_page_for_each_tree_in_a_pdf():
    write_lines(Path("many"), [f"(S (N w{number}) (V ran))" for number in range(1, 6)])
    for kind in ("svg", "pdf", "tex"):
        succeed("draw", "many", "--gold", "many", "--sentence", "2-4", "--out", f"t.{kind}")
    assert [text for text in svg_text("t.svg") if text[0] == "w"] == ["w2", "w3", "w4"]
    assert b"/Count 3" in Path("t.pdf").read_bytes()
    assert Path("t.tex").read_text().count(r"\begin{picture}") == 3
    upper, lower = (lay_out(parse_tree(tree), None, measure) for tree in GOLD[:2])
    texts = stacked([upper, lower]).texts
    assert min(t.y for t in texts[: len(upper.texts)]) > max(t.y for t in texts[len(upper.texts) :])


def test_a_prediction_without_punctuation_is_post_processed_on_request():
    write_lines(Path("gold"), ["(S (NP (DT a) (NN dog)) (VB ran) (. .))"])
    arguments = "((a dog) ran)", "t.svg", "--gold", "gold"
    assert "--postprocess" in error_line(draw(*arguments))
    assert draw(*arguments, "--postprocess").returncode == 0
    assert "in both" in svg_text("t.svg") and "missed" not in svg_text("t.svg")


def test_a_run_is_drawn_in_the_treebanks_spelling(project):
    invent_with_trees(project / "run", forms=["The Dog saw a red cat"])
    succeed("draw", "run", "--out", "alone.svg")
    succeed("draw", "run", "--gold", "run", "--out", "both.svg")
    assert "Dog" in svg_text("alone.svg") and "Dog" in svg_text("both.svg")


@pytest.mark.parametrize(
    "text", ["\ufeff( (S (NP a)\r\n (VP b c)))\r\n", "((a) ((b) (c)))", "(a (b c))"]
)
def test_any_notation(text):
    assert draw(text, "t.svg").returncode == 0
    assert "a" in svg_text("t.svg")


@needs_poppler
def test_icelandic_and_markup_stay_text():
    for kind in "svg", "pdf", "png":
        assert draw(ICELANDIC.replace("öllu", f"{MARKUP}\x01"), f"t.{kind}").returncode == 0
    assert {"Þjóðin", "ræður", f"{MARKUP}\ufffd"} <= set(svg_text("t.svg"))
    assert {"Þjóðin", "ræður", f"{MARKUP}\ufffd"} <= set(pdf_text("t.pdf").split())
    assert b"/Type3" not in Path("t.pdf").read_bytes()
    with Image.open("t.png") as image:
        image.verify()


@needs_poppler
def test_japanese_is_drawn_once_there_is_a_font(project):
    arguments = "draw", "gold", "--sentence", "2", "--out"
    for name in "t.pdf", "t.png":
        assert "no installed font has '小' (U+5C0F)" in error_line(call(*arguments, name))
        assert not Path(name).exists()
    succeed(*arguments, "t.svg")
    assert "小さな" in svg_text("t.svg")
    assert "pdfLaTeX will print '小' (U+5C0F) as its number" in succeed(*arguments, "t.tex").stderr

    fontManager.addfont(_font_of_triangles("小さな猫が眠った", project / "j.ttf"))
    succeed(*arguments, "t.pdf")
    assert "小さな" in pdf_text("t.pdf") and b"Triangles" in Path("t.pdf").read_bytes()


def _font_of_triangles(characters, path):
    pen = TTGlyphPen(None)
    pen.moveTo((100, 0)), pen.lineTo((500, 800)), pen.lineTo((900, 0)), pen.closePath()
    names = {ord(each): f"uni{ord(each):04X}" for each in characters}
    glyphs = dict.fromkeys([".notdef", *names.values()], pen.glyph())
    font = FontBuilder(1000)
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap(names)
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 100)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Triangles", "styleName": "Regular", "psName": "Triangles"})
    font.setupOS2()
    font.setupPost()
    font.save(path)
    return str(path)


@needs_poppler
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on PATH")
def test_latex_compiles_fits_the_line_and_prints_the_words():
    draw(ICELANDIC, "a.tex")
    draw("(S_1 " + " ".join(f"(T& {word})" for word in TEX * 3) + ")", "b.tex")
    succeed("draw", "pred", "--gold", "gold", "--sentence", "2", "--out", "c.tex")
    body = "".join(rf"\noindent\input{{{name}}}\par" for name in "abc")
    document = r"\documentclass{article}\usepackage{graphicx,xcolor}\begin{document}"
    Path("paper.tex").write_text(document + body + r"\end{document}")
    command = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "paper"]
    result = subprocess.run(command, capture_output=True, check=False)
    assert result.returncode == 0 and b"Overfull" not in result.stdout, result.stdout
    printed = "".join(pdf_text("paper.pdf").split())
    for text in "ræ", r"\input{/etc/hostname}", "50%", "$x$", "#1", "--", "[unk]", "U+732B":
        assert text in printed


@pytest.mark.parametrize("kind", ["svg", "pdf", "png", "tex"])
def test_only_an_unedited_figure_of_ours_is_replaced(kind):
    out = Path(f"t.{kind}")
    out.write_text("my own")
    assert "was not written by treebench" in error_line(call("draw", "gold", "--out", out))
    assert out.read_text() == "my own"
    out.unlink()
    succeed("draw", "gold", "--out", out)
    first = out.read_bytes()
    succeed("draw", "gold", "--sentence", "4", "--out", out)
    assert out.read_bytes() != first
    succeed("draw", "gold", "--out", out)
    assert out.read_bytes() == first
    if kind in ("svg", "tex"):
        out.write_bytes(first + b"% mine")
        assert "has been edited" in error_line(call("draw", "gold", "--out", out))


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        (GOLD[0], ["--sentence", "2"], "one has no sentence 2: it has 1"),
        (GOLD[0], ["--sentence", "9" * 30], "it has 1"),
        (GOLD[0], ["--postprocess"], "needs --gold"),
        (GOLD[0], ["--sentence", "0"], "counts from 1"),
        (GOLD[0], ["--sentence", "1-2"], "one has no sentence 2: it has 1"),
        (GOLD[0], ["--sentence", "3-2"], "lowest first"),
        (GOLD[0], ["--sentence", "1,2"], "a range such as 1-20"),
        (GOLD[0], ["--out", "t.jpg"], "must end in .svg"),
        (GOLD[1], ["--gold", "gold"], "sentence 1 differs at token 1"),
        ("", [], "holds no tree"),
        ("(S (N a)", [], "one:1: unbalanced"),
        ("(S " + "(N word) " * 600 + ")", [], "too large to draw: over 14,000 points"),
        ("(S (N " + "w" * 20_000 + "))", [], "too large to draw: over 10,000 characters"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_refusals(text, arguments, cause):
    assert cause in error_line(draw(text, "t.svg", *arguments))
    assert not list(Path().glob("t.*"))
