"""One tree, alone or against its gold tree, as the bytes of a file."""

import logging
from dataclasses import replace
from functools import cache

from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D

from treebench.data.trees.tree import Tree
from treebench.eval.figures.export import export, house_style
from treebench.eval.figures.fonts import find_fonts, named, visible
from treebench.eval.figures.layout import Drawing, lay_out
from treebench.eval.figures.picture import picture
from treebench.eval.tables.latex_text import beyond_pdflatex
from treebench.support.errors import TreebenchError

log = logging.getLogger(__name__)

MOST_CHARACTERS = 10_000
MOST_POINTS = 14_000
"""Of width or height. A PDF's page ends at 14,400, and TeX's lengths at 16,383."""


@house_style()
def draw(tree: Tree, gold: Tree | None, kind: str) -> bytes:
    """`kind` is `svg`, `pdf`, `png` or `tex`."""
    both = [tree, gold] if gold else [tree]
    if any(len("".join(_texts(each))) + len(each.brackets) > MOST_CHARACTERS for each in both):
        raise TreebenchError(f"the tree is too large to draw: over {MOST_CHARACTERS:,} characters")
    tree, gold = _visible(tree), gold and _visible(gold)
    fonts = find_fonts([*_texts(tree), *(_texts(gold) if gold else ())])
    drawing = lay_out(tree, gold, cache(fonts.measure))
    if max(drawing.bounds()[2:]) > MOST_POINTS:
        raise TreebenchError(f"the tree is too large to draw: over {MOST_POINTS:,} points across")
    if kind != "tex":
        return export(_figure(drawing), kind)
    if foreign := beyond_pdflatex("".join(each.text for each in drawing.texts)):
        log.warning(
            "pdfLaTeX will print %s as its number; use XeLaTeX or LuaLaTeX, with a font for it",
            named(foreign[0]),
        )
    return "".join(f"{line}\n" for line in picture(drawing)).encode()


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
