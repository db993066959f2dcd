"""Tables as LaTeX floats, for a document that loads booktabs and graphicx."""

import re
from collections.abc import Iterator

from treebench.eval.runs import LENGTHS, RunsFolder
from treebench.eval.scores import METRICS
from treebench.eval.tables.cells import Figure, Line, cell_text, legend, lines, notes
from treebench.eval.tables.layout import Table

# pdfLaTeX stops at a character that it has no font for. It gets the code points instead.
_PREAMBLE = r"""% Needs \usepackage{booktabs,graphicx}.
\providecommand{\treebenchtext}[2]{\ifdefined\Uchar#1\else#2\fi}
"""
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
    "–": "--",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "§": r"\S{}",
}
_LATIN = "àáâãäåæçèéêëìíîïñòóôõöøùúûüý"
_UNSAFE = re.compile(
    f"([{re.escape(''.join(_SPECIAL))}])|[^ -~{_LATIN}{_LATIN.upper()}ß±≤−–†‡§]{{1,4}}"
)


def latex(tables: list[Table], found: RunsFolder, paper: bool) -> Iterator[str]:
    yield _PREAMBLE
    for table in tables:
        title = _escape(table.title)
        # A float cannot break, and with the paper's rows or the notes it would run off the page.
        floats = [[length] for length in LENGTHS] if paper and table.in_paper else [list(LENGTHS)]
        for lengths in floats:
            yield from (r"\begin{table*}[tp]", r"\centering\small\setlength{\tabcolsep}{4pt}")
            yield r"\sbox0{%"
            yield from _tabular(table, lengths, paper)
            yield r"\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi"
            yield rf"\caption[{{{title}}}]{{{title}. {_escape(legend(table))}}}"
            yield from (r"\end{table*}", "")
        yield from (r"\begin{table*}[tp]", rf"\raggedright\scriptsize Notes on {title}.\par")
        yield from (rf"{_escape(note)}\par" for note in notes(table, found))
        yield from (r"\end{table*}", "")
    yield from (f"% {' '.join(note.split())}" for note in found.notes)


def _tabular(table: Table, lengths: list[str], paper: bool) -> Iterator[str]:
    size = 1 + len(METRICS)
    starts = range(2, 2 + size * len(table.columns), size)
    headings = [rf"\multicolumn{{{size}}}{{c}}{{{_escape(c.heading)}}}" for c in table.columns]
    yield from (rf"\begin{{tabular}}{{l{'r' * size * len(table.columns)}}}", r"\toprule")
    yield _row(["", *headings])
    yield "".join(rf"\cmidrule(lr){{{start}-{start + size - 1}}}" for start in starts)
    yield _row(["Model", *["seeds", *METRICS] * len(table.columns)])
    for length in lengths:
        heading = rf"\textit{{Test sentences of {_escape(LENGTHS[length])}}}"
        yield r"\midrule"
        yield _row([rf"\multicolumn{{{starts.stop - 1}}}{{c}}{{{heading}}}"])
        is_baseline = None
        for line in lines(table, length, paper):
            if line.is_baseline != is_baseline:
                yield r"\midrule"
            is_baseline = line.is_baseline
            yield _line(line)
    yield from (r"\bottomrule", r"\end{tabular}}")


def _line(line: Line) -> str:
    row = [_escape(line.label) if line.kind == "runs" else rf"\quad\textit{{{line.label}}}"]
    for seeds, cells in line.groups:
        row.append(_escape(seeds))
        for cell in cells:
            parts = cell_text(cell, line, _show)
            stack = r"\begin{tabular}[t]{@{}r@{}}" + r"\\".join(parts) + r"\end{tabular}"
            row.append(stack if len(parts) > 1 else parts[0].replace("–", "--"))
    return _row(row)


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _show(figure: Figure) -> str:
    mean, _, sd = str(figure).partition(" ± ")
    text = rf"\textbf{{{mean}}}" if figure.best else _escape(mean)
    return rf"{text}{{\scriptsize$\pm${sd}}}" if sd else text


def _escape(text: str) -> str:
    def replace(match: re.Match[str]) -> str:
        if match[1]:
            return _SPECIAL[match[1]]
        code_points = "".join(f"(U+{ord(character):04X})" for character in match[0])
        printable = match[0] if match[0].isprintable() else code_points
        return rf"\treebenchtext{{{printable}}}{{{code_points}}}"

    return _UNSAFE.sub(replace, " ".join(text.split()))
