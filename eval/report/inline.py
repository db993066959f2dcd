"""Plots as SVG within the page."""

import io
import re
from itertools import count

import matplotlib
from markupsafe import Markup, escape
from matplotlib.figure import Figure

# Matplotlib's SVG has group identifiers that would clash, a font that the page does not use, and a
# style sheet that would apply to the whole page.
_UNWANTED = re.compile(r'(?<=<g) id="[^"]*"|font-family: [^;"]*;? ?|<style.*?</style>', re.DOTALL)


class Inliner:
    """Turns the plots of one page into SVG elements whose identifiers do not clash."""

    def __init__(self) -> None:
        self._numbers = count()

    def __call__(self, figure: Figure) -> Markup:
        text = io.StringIO()
        with matplotlib.rc_context({"svg.hashsalt": str(next(self._numbers))}):
            blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            figure.savefig(text, format="svg", metadata=blank, transparent=True)
        svg = text.getvalue()
        svg = re.sub(r'<g id="row-(\d+)"', r'<g data-rows="\1"', svg[svg.index("<svg") :])
        svg = re.sub(r">\s+<", "><", _UNWANTED.sub("", svg))
        label = f"{figure.axes[0].get_ylabel()} by {figure.axes[0].get_xlabel()}"
        return Markup(svg.replace("<svg", f'<svg role="img" aria-label="{escape(label)}"', 1))
