"""Users' text as LaTeX that prints it, and does nothing else."""

import re

TEXT_MACRO = r"\providecommand{\treebenchtext}[2]{\ifdefined\Uchar#1\else#2\fi}"
"""pdfLaTeX stops at a character that it has no font for, so it takes the second argument."""

_SPECIAL = {
    **{character: f"\\{character}" for character in "_%&#${}"},
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "≤": r"$\leq$",
    "−": "$-$",
    "×": r"$\times$",
    "–": "--",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "§": r"\S{}",
    # pdfLaTeX's default fonts lack these, and its T1 fonts have them.
    **{
        character: rf"\treebenchtext{{{character}}}{{{{\fontencoding{{T1}}\selectfont\{name}}}}}"
        for character, name in zip('þÞðÐ"', ("th", "TH", "dh", "DH", "textquotedbl"), strict=True)
    },
}
_LATIN = "àáâãäåæçèéêëìíîïñòóôõöøùúûüý"
_SPECIALS = re.escape("".join(_SPECIAL))
_FOREIGN = f"[^ -~{_LATIN}{_LATIN.upper()}ß{_SPECIALS}]"
# TeX would set two hyphens as a dash, and join these other pairs too.
_LIGATURE = "-(?=-)|'(?=')|,(?=,)|[`!?](?=`)"
_UNSAFE = re.compile(f"([{_SPECIALS}])|({_LIGATURE})|{_FOREIGN}{{1,4}}")


def escape(text: str) -> str:
    """The result may use `TEXT_MACRO`."""

    def replace(match: re.Match[str]) -> str:
        if match[1]:
            return _SPECIAL[match[1]]
        if match[2]:
            return rf"{match[2]}\kern0pt{{}}"
        code_points = "".join(f"(U+{ord(character):04X})" for character in match[0])
        printable = match[0] if match[0].isprintable() else code_points
        return rf"\treebenchtext{{{printable}}}{{{code_points}}}"

    return _UNSAFE.sub(replace, " ".join(text.split()))


def beyond_pdflatex(text: str) -> list[str]:
    """The characters that pdfLaTeX will print as code points."""
    return re.findall(_FOREIGN, " ".join(text.split()))
