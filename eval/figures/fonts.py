"""Fonts for a figure's text. Matplotlib's own has Latin, Greek and Cyrillic, but no Japanese."""

import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import TextToPath

_OWN = "DejaVu Sans"


@dataclass(frozen=True)
class Fonts:
    families: list[str]
    """A character is set in the first that has it."""
    lacking: list[str]
    """The characters that no installed font has."""
    are_truetype: bool

    def measure(self, text: str, size: float) -> float:
        """In points. A character without a font is taken to be square, as Japanese ones are."""
        known = "".join(character for character in text if character not in self.lacking)
        font = font_manager.FontProperties(family=self.families, size=size)
        width = TextToPath().get_text_width_height_descent(known, font, False)[0] if known else 0
        return float(width + size * (len(text) - len(known)))


def find_fonts(texts: Iterable[str]) -> Fonts:
    own = FT2Font(font_manager.findfont(_OWN))
    lacking = _lacking(own, dict.fromkeys("".join(texts)))
    families, are_truetype = [_OWN], True
    for path, font in _installed() if lacking else ():
        if (fewer := _lacking(font, lacking)) != lacking:
            font_manager.fontManager.addfont(path)
            families.append(font.family_name)
            are_truetype &= _is_truetype(font)
            if not (lacking := fewer):
                break
    return Fonts(families, lacking, are_truetype)


def visible(text: str) -> str:
    """Control characters have no shape, and XML forbids most of them."""
    return "".join(
        "\ufffd" if unicodedata.category(each) in ("Cc", "Cs") or each in "\ufffe\uffff" else each
        for each in text
    )


def named(character: str) -> str:
    return f"{character!r} (U+{ord(character):04X})"


def _lacking(font: FT2Font, characters: Iterable[str]) -> list[str]:
    return [each for each in characters if not font.get_char_index(ord(each))]


def _is_truetype(font: FT2Font) -> bool:
    """Version 0.5 of this table belongs to fonts with PostScript outlines."""
    table = font.get_sfnt_table("maxp")
    return table is not None and table["version"][0] >= 1


def _installed() -> Iterator[tuple[str, FT2Font]]:
    """Upright sans-serif fonts first. Matplotlib's own list misses those installed after it."""

    def rank(path: str) -> tuple[bool, bool, str]:
        name = Path(path).stem.lower()
        is_styled = any(style in name for style in ("bold", "italic", "oblique", "light", "thin"))
        return is_styled, not ("sans" in name or "gothic" in name), path

    for path in sorted(font_manager.findSystemFonts(), key=rank):
        with suppress(OSError, RuntimeError):  # It is not a font that FreeType can read.
            font = FT2Font(path)
            # A last resort has a box for every character.
            if font.scalable and "lastresort" not in font.family_name.lower().replace(" ", ""):
                yield path, font
