"""Fonts for a figure's text. Matplotlib's own has Latin, Greek and Cyrillic, but no Japanese."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import TextToPath

_OWN = "DejaVu Sans"
_BOXES = "Last Resort High-Efficiency"
"""Matplotlib's stand-in, which has a box for every character."""


@dataclass(frozen=True)
class Fonts:
    families: list[str]
    """The font families in order. A character is set in the first that has it."""
    lacking: list[str]
    """The characters that no installed font has."""
    are_truetype: bool

    def measure(self, text: str, size: float) -> float:
        """The text's width in points. A character without a font is taken to be square."""
        known = "".join(character for character in text if character not in self.lacking)
        font = font_manager.FontProperties(family=self.families, size=size)
        width = TextToPath().get_text_width_height_descent(known, font, False)[0] if known else 0
        return float(width + size * (len(text) - len(known)))


def find_fonts(texts: Iterable[str]) -> Fonts:
    """Matplotlib's own font, and as many others of its list as these texts need."""
    lacking = _lacking(FT2Font(font_manager.findfont(_OWN)), dict.fromkeys("".join(texts)))
    families, are_truetype = [_OWN], True
    for family in sorted(set(font_manager.get_font_names()) - {_BOXES}, key=_serif_last):
        if not lacking:
            break
        font = font_manager.get_font(
            font_manager.findfont(font_manager.FontProperties(family=[family]))
        )
        if (fewer := _lacking(font, lacking)) != lacking:
            families.append(family)
            are_truetype &= _is_truetype(font)
            lacking = fewer
    return Fonts(families, lacking, are_truetype)


def visible(text: str) -> str:
    """Replace control characters, which have no shape and which XML mostly forbids."""
    return "".join(
        "\ufffd" if unicodedata.category(each) in ("Cc", "Cs") or each in "\ufffe\uffff" else each
        for each in text
    )


def named(character: str) -> str:
    return f"{character!r} (U+{ord(character):04X})"


def _lacking(font: FT2Font, characters: Iterable[str]) -> list[str]:
    return [each for each in characters if not font.get_char_index(ord(each))]


def _is_truetype(font: FT2Font) -> bool:
    """Whether the font has TrueType outlines. With PostScript ones, `maxp` has version 0.5."""
    table = font.get_sfnt_table("maxp")
    return table is not None and table["version"][0] >= 1


def _serif_last(family: str) -> tuple[bool, str]:
    return not ("Sans" in family or "Gothic" in family), family
