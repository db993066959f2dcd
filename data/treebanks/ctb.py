"""The Penn Chinese Treebank 5.1, split as Zhao and Titov (2021) split it.

https://aclanthology.org/2021.adaptnlp-1.17, and https://github.com/zhaoyanpeng/xcfg
"""

import re
from pathlib import Path

from treebench.data.treebanks.folders import Files, descend, visible
from treebench.data.treebanks.layout import Layout
from treebench.data.treebanks.options import Treebank
from treebench.support.errors import TreebenchError

_ARTICLES = {
    "train": [*range(1, 271), *range(400, 1152)],
    "dev": [*range(301, 326)],
    "test": [*range(271, 301)],
}
_REQUIRED = [*range(1, 326), 400, 1151]
"""Between 400 and 1151 the treebank's own numbering has gaps."""
_FILE = re.compile(r"chtb_(\d+)\.(fid|mrg|nw|mz)(\.gz)?", re.IGNORECASE)


class ChineseTreebank(Layout):
    def how_to_get(self, treebank: Treebank) -> str:
        return (
            "the Chinese Treebank is licensed, so it cannot be downloaded: get LDC2005T01 from "
            "https://catalog.ldc.upenn.edu/LDC2005T01 and pass dataset.root=/path/to/ctb5.1_507K"
        )

    def find(self, treebank: Treebank, root: Path) -> Files:
        folder = descend(root, "ldc2005t01", "ctb5.1_507k", "data", "bracketed")
        files: dict[int, Path] = {}
        for path in visible(folder):
            match = _FILE.fullmatch(path.name)
            if match and (other := files.setdefault(int(match[1]), path)) != path:
                raise TreebenchError(
                    f"{folder}: {other.name} and {path.name} are the same article; keep only one"
                )
        if missing := [number for number in _REQUIRED if number not in files]:
            raise TreebenchError(
                f"{folder}: chtb_{missing[0]:03}.fid is missing; dataset.root should be "
                "ctb5.1_507K, its data/bracketed, or the folder between them"
            )
        return {
            split: [files[number] for number in numbers if number in files]
            for split, numbers in _ARTICLES.items()
        }
