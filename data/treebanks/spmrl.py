"""The treebanks of the SPMRL 2014 shared task, as Zhao and Titov (2021) use them.

https://aclanthology.org/2021.adaptnlp-1.17, and https://github.com/zhaoyanpeng/xcfg
"""

from pathlib import Path

from treebench.data.treebanks.folders import Files, below, by_name, descend
from treebench.data.treebanks.layout import Layout
from treebench.data.treebanks.options import Treebank
from treebench.support.errors import TreebenchError

# Hebrew and Swedish have only the training set of 5,000 trees.
_STEMS = {"train": ("train", "train5k"), "dev": ("dev",), "test": ("test",)}


class Spmrl(Layout):
    """The language is the one in `dataset.suffixes`, such as `.german.gold.ptb`."""

    def how_to_get(self, treebank: Treebank) -> str:
        return (
            "the SPMRL treebanks are licensed, so they cannot be downloaded: ask the shared task's "
            "organisers (https://www.spmrl.org), and pass dataset.root=/path/to/the/folder that "
            "holds GERMAN_SPMRL and the others"
        )

    def find(self, treebank: Treebank, root: Path) -> Files:
        if len(treebank.suffixes) != 1:
            raise TreebenchError("dataset.suffixes must be one suffix, such as [.german.gold.ptb]")
        suffix = treebank.suffixes[0].lower()
        language = suffix.strip(".").partition(".")[0]
        folder = descend(root, "spmrl", f"{language}_spmrl", "gold", "ptb")
        present = by_name(path for path in below(folder) if suffix in path.name.lower())
        files: Files = {}
        for split, stems in _STEMS.items():
            names = [stem + suffix for stem in stems if stem + suffix in present]
            if not names:
                raise TreebenchError(
                    f"{folder}: {split}{suffix} is missing; dataset.root should be "
                    f"{language.upper()}_SPMRL, or the folder that holds it"
                )
            files[split] = [present[names[0]]]
        return files
