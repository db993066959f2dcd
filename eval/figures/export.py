"""A matplotlib figure as the bytes of a file. The same figure always gives the same bytes."""

import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import matplotlib
import matplotlib.style
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.text import Text

from treebench.eval.figures.fonts import find_fonts, named, visible
from treebench.eval.figures.stamp import BLANK_STAMP
from treebench.support.errors import TreebenchError

_DOTS_PER_INCH = 300
_MOST_PIXELS = 40_000_000
_METADATA: dict[str, dict[str, Any]] = {
    "svg": {"Creator": BLANK_STAMP, "Date": None},
    "pdf": {"Creator": BLANK_STAMP, "CreationDate": None},
    "png": {"Software": BLANK_STAMP},
}


class NoFont(TreebenchError):
    """A figure has a character that no installed font has."""


@contextmanager
def house_style() -> Iterator[None]:
    """The settings under which figures are made and saved, whatever `matplotlibrc` says."""
    # A `$` in a word is a dollar, and an SVG's text stays text.
    ours = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "treebench"}
    with matplotlib.style.context(["default", ours]), warnings.catch_warnings():
        # A glyph may be missing only in an SVG, whose viewer brings its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def export(figure: Figure, kind: str, *, tight: bool = False) -> bytes:
    """The figure as `svg`, `pdf` or `png`. With `tight`, the page is fitted to what is drawn."""
    content = io.BytesIO()
    width, height = figure.get_size_inches()
    with _embedding([figure], kind):
        figure.savefig(
            content,
            format=kind,
            metadata=_METADATA[kind],
            dpi=min(_DOTS_PER_INCH, (_MOST_PIXELS / (width * height)) ** 0.5),
            bbox_inches="tight" if tight else None,
            pad_inches=0.03,
        )
    return content.getvalue()


def export_pages(figures: Iterable[Figure]) -> bytes:
    """A PDF with a page for each figure."""
    figures, content = list(figures), io.BytesIO()
    with _embedding(figures, "pdf"), PdfPages(content, metadata=_METADATA["pdf"]) as pages:
        for figure in figures:
            figure.savefig(pages, format="pdf")
    return content.getvalue()


def _embedding(figures: Sequence[Figure], kind: str) -> AbstractContextManager[None]:
    """Give the figures' texts their fonts, and return the context in which to save them."""
    texts = [text for figure in figures for text in figure.findobj(Text)]
    for text in texts:
        text.set_text(visible(text.get_text()))
    fonts = find_fonts(text.get_text() for text in texts)
    if fonts.lacking and kind != "svg":
        raise NoFont(
            f"no installed font has {named(fonts.lacking[0])}, which a {kind.upper()} needs; "
            "use SVG, or install a Noto font for that script and delete matplotlib's list of "
            f"fonts, {matplotlib.get_cachedir()}/fontlist-*.json"
        )
    for text in texts:
        text.set_fontfamily([*fonts.families, "sans-serif"])
    # Publishers dislike Type 3 fonts, but matplotlib can embed only TrueType ones in another way.
    return matplotlib.rc_context({"pdf.fonttype": 42 if fonts.are_truetype else 3})
