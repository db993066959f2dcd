"""Tables as LaTeX floats, for a document that loads booktabs and graphicx."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from treebench.eval.tables.latex_text import TEXT_MACRO, escape
from treebench.eval.tables.measures import Figure
from treebench.eval.tables.sheet import Line, Section, Sheet, cell_text

_PREAMBLE = f"% Needs \\usepackage{{booktabs,graphicx}}.\n{TEXT_MACRO}\n"
_LINES_ON_A_PAGE = 44


def latex(sheets: Sequence[Sheet], left_out: Sequence[str]) -> Iterator[str]:
    yield _PREAMBLE
    for sheet in sheets:
        title = escape(sheet.title)
        # A float cannot break, so a long table takes one for each section, and the notes their own.
        is_long = (
            sum(_height(line) for each in sheet.sections for line in each.lines) > _LINES_ON_A_PAGE
        )
        for sections in [[each] for each in sheet.sections] if is_long else [sheet.sections]:
            yield from (r"\begin{table*}[tp]", r"\centering\small\setlength{\tabcolsep}{4pt}")
            yield r"\sbox0{%"
            yield from _tabular(sheet, sections)
            yield r"\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi"
            yield rf"\caption[{{{title}}}]{{{title}. {escape(sheet.legend)}}}"
            yield from (r"\end{table*}", "")
        for start in range(0, len(sheet.notes), _LINES_ON_A_PAGE // 2):
            notes = sheet.notes[start : start + _LINES_ON_A_PAGE // 2]
            yield from (r"\begin{table*}[tp]", rf"\raggedright\scriptsize Notes on {title}.\par")
            yield from (rf"{escape(note)}\par" for note in notes)
            yield from (r"\end{table*}", "")
    yield from (f"% {' '.join(note.split())}" for note in left_out)


def _height(line: Line) -> int:
    """The lines of type that a row takes. A post-processed score stands under the raw one."""
    return 1 + any(not isinstance(cell, str) and all(cell) for cell in line.cells)


def _tabular(sheet: Sheet, sections: Sequence[Section]) -> Iterator[str]:
    width = 1 + len(sheet.columns)
    yield from (rf"\begin{{tabular}}{{l{'r' * len(sheet.columns)}}}", r"\toprule")
    if sheet.has_headings:
        yield _row(["", *(_spanning(len(g.columns), escape(g.heading)) for g in sheet.groups)])
        starts = accumulate((len(group.columns) for group in sheet.groups), initial=2)
        yield "".join(rf"\cmidrule(lr){{{start}-{end - 1}}}" for start, end in pairwise(starts))
    yield _row(["Model", *map(escape, sheet.columns)])
    for section in sections:
        yield from (r"\midrule", _row([_spanning(width, rf"\textit{{{escape(section.title)}}}")]))
        for line in section.lines:
            if line.starts_block:
                yield r"\midrule"
            yield _line(line)
    yield from (r"\bottomrule", r"\end{tabular}}")


def _spanning(columns: int, text: str) -> str:
    return rf"\multicolumn{{{columns}}}{{c}}{{{text}}}"


def _line(line: Line) -> str:
    indent = "" if line.kind == "heading" else r"\quad"
    row = [escape(line.label) if line.kind == "runs" else rf"{indent}\textit{{{line.label}}}"]
    for cell in line.cells:
        parts = [escape(cell)] if isinstance(cell, str) else cell_text(cell, line, _show)
        stack = r"\begin{tabular}[t]{@{}r@{}}" + r"\\".join(parts) + r"\end{tabular}"
        row.append(stack if len(parts) > 1 else parts[0].replace("–", "--"))
    return _row(row)


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _show(figure: Figure) -> str:
    mean, _, sd = str(figure).partition(" ± ")
    text = rf"\textbf{{{mean}}}" if figure.best else escape(mean)
    return rf"{text}{{\scriptsize$\pm${sd}}}" if sd else text
