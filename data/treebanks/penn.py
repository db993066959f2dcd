"""The Wall Street Journal part of the Penn Treebank, and NLTK's sample of it."""

from pathlib import Path

from treebench.data.treebanks.folders import Files, by_name, descend, holds_trees, listed, visible
from treebench.data.treebanks.layout import Layout
from treebench.data.treebanks.options import Treebank
from treebench.support.errors import TreebenchError

_SECTIONS = {"train": [f"{number:02}" for number in range(2, 22)], "dev": ["22"], "test": ["23"]}
_SAMPLE_FILES = {
    # The order of the reference digests, in which 100–104 come before 97–99.
    "train": [*range(1, 97), *range(100, 105), *range(97, 100), *range(105, 161)],
    "dev": [*range(161, 180)],
    "test": [*range(180, 200)],
}


class PennTreebank(Layout):
    def how_to_get(self, treebank: Treebank) -> str:
        return (
            "the Penn Treebank is licensed, so it cannot be downloaded: get LDC99T42 from "
            "https://catalog.ldc.upenn.edu/LDC99T42 and pass dataset.root=/path/to/treebank_3"
        )

    def find(self, treebank: Treebank, root: Path) -> Files:
        wsj = descend(root, "ldc99t42", "treebank_3", "parsed", "mrg", "wsj")
        sections = {name: _section(wsj / name) for names in _SECTIONS.values() for name in names}
        if missing := [name for name, paths in sections.items() if not paths]:
            raise TreebenchError(
                f"{wsj}: no .mrg files for section {', '.join(missing)}; dataset.root should be "
                "treebank_3, treebank_3/parsed/mrg/wsj or a folder between them"
            )
        return {
            split: [path for name in names for path in sections[name]]
            for split, names in _SECTIONS.items()
        }


def _section(folder: Path) -> list[Path]:
    files = by_name(path for path in visible(folder) if holds_trees(path, [".mrg"]))
    return [files[name] for name in sorted(files)]


class WsjSample(Layout):
    def find(self, treebank: Treebank, root: Path) -> Files:
        names = {s: [f"wsj_{n:04}.mrg" for n in numbers] for s, numbers in _SAMPLE_FILES.items()}
        return listed(descend(root, "treebank", "combined"), names)
