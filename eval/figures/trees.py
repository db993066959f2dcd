"""Trees, alone or against their gold trees, as the bytes of a file."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D

from treebench.data.trees.tree import Tree
from treebench.eval.figures.export import export, export_pages, house_style
from treebench.eval.figures.fonts import find_fonts, named, visible
from treebench.eval.figures.layout import Drawing, lay_out, stacked
from treebench.eval.figures.picture import picture
from treebench.eval.tables.latex_text import beyond_pdflatex
from treebench.support.errors import TreebenchError

log = logging.getLogger(__name__)

MOST_CHARACTERS = 10_000
MOST_POINTS = 14_000
"""The greatest width and height. A PDF's page ends at 14,400, and TeX's lengths at 16,383."""


@house_style()
def draw(sentences: Sequence[tuple[Tree, Tree | None]], kind: str) -> bytes:
    """Each tree with its gold tree, if it has one. `kind` is `svg`, `pdf`, `png` or `tex`."""
    drawings = [_drawing(tree, gold) for tree, gold in sentences]
    if kind in ("svg", "png"):
        drawings = [stacked(drawings)]
    if any(max(drawing.bounds()[2:]) > MOST_POINTS for drawing in drawings):
        cure = "; draw fewer trees, or a PDF" if len(drawings) < len(sentences) else ""
        raise TreebenchError(f"the figure is too large to draw: over {MOST_POINTS:,} points{cure}")
    if kind == "pdf":
        return export_pages(map(_figure, drawings))
    if kind != "tex":
        return export(_figure(drawings[0]), kind)
    if foreign := beyond_pdflatex("".join(text.text for each in drawings for text in each.texts)):
        log.warning(
            "pdfLaTeX will print %s as its number; use XeLaTeX or LuaLaTeX, with a font for it",
            named(foreign[0]),
        )
    pictures = ("\n".join(picture(drawing)) for drawing in drawings)
    return ("\n\n\\medskip\n".join(pictures) + "\n").encode()


def _drawing(tree: Tree, gold: Tree | None) -> Drawing:
    both = [tree, gold] if gold else [tree]
    if any(len("".join(_texts(each))) + len(each.brackets) > MOST_CHARACTERS for each in both):
        raise TreebenchError(f"the tree is too large to draw: over {MOST_CHARACTERS:,} characters")
    tree, gold = _visible(tree), gold and _visible(gold)
    fonts = find_fonts([*_texts(tree), *(_texts(gold) if gold else ())])
    return lay_out(tree, gold, cache(fonts.measure))


def _texts(tree: Tree) -> list[str]:
    return [*tree.words, *tree.tags, *(label for _, _, label in tree.brackets)]


def _visible(tree: Tree) -> Tree:
    return replace(
        tree,
        words=tuple(map(visible, tree.words)),
        tags=tuple(map(visible, tree.tags)),
        brackets=tuple((start, end, visible(label)) for start, end, label in tree.brackets),
    )


def _figure(drawing: Drawing) -> Figure:
    left, bottom, width, height = drawing.bounds()
    figure = Figure((width / 72, height / 72))
    points = Affine2D().translate(-left, -bottom).scale(1 / width, 1 / height) + figure.transFigure
    for pen in dict.fromkeys(rule.pen for rule in drawing.rules):
        own = [rule for rule in drawing.rules if rule.pen == pen]
        # Matplotlib measures dashes in line widths.
        dashes = (0, [length / pen.width for length in pen.dashes]) if pen.dashes else "solid"
        lines = LineCollection(
            [[(x, y), (x + right, y + up)] for x, y, right, up, _ in own],
            colors=pen.colour,
            linewidths=pen.width,
            linestyles=[dashes],
            capstyle="butt" if pen.dashes else "projecting",
            transform=points,
            zorder=pen.width,
        )
        figure.add_artist(lines)
    for x, y, text, size, colour, _ in drawing.texts:
        figure.text(x, y, text, size=size, color=colour, ha="center", transform=points)
    return figure
