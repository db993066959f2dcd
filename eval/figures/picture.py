"""A drawing as a LaTeX `picture`, which needs no drawing package and takes the paper's font."""

from collections.abc import Iterator

from treebench.eval.figures.layout import Drawing, Rule
from treebench.eval.figures.stamp import BLANK_STAMP
from treebench.eval.tables.latex_text import TEXT_MACRO, escape

# The document's font may be wider than the one that the words were measured in.
_MACROS = r"""\setlength{\unitlength}{1pt}%
\def\treebenchfit#1{\ifdim\wd0>#1\resizebox{#1}{!}{\usebox0}\else\usebox0\fi}%
\def\treebenchword#1#2#3#4{\sbox0{\color[HTML]{#1}\fontsize{#2}{#2}\selectfont#4}%
\makebox[0pt]{\treebenchfit{#3pt}}}%
\def\treebenchrule#1#2#3{\textcolor[HTML]{#1}{\rule{#2pt}{#3pt}}}%"""
_SLACK = 6
"""The points by which a text may outgrow its measured width: less than the gap between words."""


def picture(drawing: Drawing) -> Iterator[str]:
    left, bottom, width, height = drawing.bounds()
    yield rf"% {BLANK_STAMP}. Needs \usepackage{{graphicx,xcolor}}."
    yield f"{TEXT_MACRO}%"
    yield from (r"\begingroup", _MACROS)
    yield rf"\sbox0{{\begin{{picture}}({width:.1f},{height:.1f})({left:.1f},{bottom:.1f})"
    yield from map(_rule, drawing.rules)
    for x, y, text, size, colour, measured in drawing.texts:
        arguments = _braced(_html(colour), size, f"{measured + _SLACK:.1f}", escape(text))
        yield rf"\put({x:.1f},{y:.1f}){{\treebenchword{arguments}}}"
    yield r"\end{picture}}%"
    yield r"\treebenchfit{\linewidth}\endgroup"


def _rule(rule: Rule) -> str:
    x, y, right, up, pen = rule
    corner = f"({x - pen.width / 2:.1f},{y - pen.width / 2:.1f})"
    length = right + pen.width
    put = rf"\put{corner}"
    if pen.dashes:
        # The dashes are stretched a little, so that the line ends with one.
        dash, gap = pen.dashes
        number = max(2, round((length + gap) / (dash + gap)))
        stretch = length / (number * (dash + gap) - gap)
        put = rf"\multiput{corner}({stretch * (dash + gap):.3f},0){{{number}}}"
        length = stretch * dash
    arguments = _braced(_html(pen.colour), f"{length:.1f}", f"{up + pen.width:.1f}")
    return rf"{put}{{\treebenchrule{arguments}}}"


def _html(colour: str) -> str:
    return colour.removeprefix("#").upper()


def _braced(*arguments: object) -> str:
    return "".join(f"{{{each}}}" for each in arguments)
