"""What may differ between treebanks beyond their keys in the config."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import ClassVar

from treebench.data.treebanks.cleaning import Cleaned, Cleaner
from treebench.data.treebanks.folders import Files
from treebench.data.treebanks.options import Treebank
from treebench.data.trees.forest import Forest

Reader = Callable[[Path], Iterable[Forest]]
Splits = dict[str, list[Cleaned]]
"""The sentences of each split, and under `POOL` those from which missing splits are drawn."""


class Layout:
    """How a treebank's files are found and split."""

    cleaner: ClassVar[type[Cleaner]] = Cleaner
    kind: ClassVar[str] = "sentences"
    """What the log calls its sentences."""
    is_prepared: ClassVar[bool] = False
    """Whether its files are used as they stand."""

    def has_files(self, treebank: Treebank) -> bool:
        return True

    def folder_name(self, treebank: Treebank) -> str:
        """What its folder is called under `$TREEBENCH_DATA` and in the cache."""
        return treebank.layout

    def how_to_get(self, treebank: Treebank) -> str:
        """The message when it is neither found nor downloadable."""
        return f"dataset={treebank.name} needs dataset.root=/path/to/the/trees"

    def remote_files(self, treebank: Treebank) -> list[str]:
        """The files to fetch from below `download.url`. Empty if that is one zip archive."""
        return []

    def is_surveyed(self, treebank: Treebank) -> bool:
        """Whether to look for marks and markup that its keys have missed."""
        return False

    def find(self, treebank: Treebank, root: Path) -> Files:
        """The tree files below `root`. Any layout that has files overrides this."""
        return {}

    def split(self, files: Files, read: Reader, cleaner: Cleaner) -> Splits:
        return {
            split: [
                each for path in paths for forest in read(path) for each in cleaner.clean(forest)
            ]
            for split, paths in files.items()
        }


class TextAlone(Layout):
    """No treebank, even if a folder under `$TREEBENCH_DATA` has the text's name."""

    def has_files(self, treebank: Treebank) -> bool:
        return False
