"""What may differ between treebanks beyond their keys in the config."""

import random
from pathlib import Path
from typing import ClassVar

from treebench.data.treebanks.cleaning import Cleaned, Cleaner
from treebench.data.treebanks.dialects import Dialect
from treebench.data.treebanks.folders import Files
from treebench.data.treebanks.options import Treebank

Splits = dict[str, list[Cleaned]]
"""By split, or under `POOL` for the trees from which the missing splits are to be drawn."""


class Layout:
    """How a treebank's files are found and split."""

    cleaner: ClassVar[type[Cleaner]] = Cleaner
    kind: ClassVar[str] = "sentences"
    """What the log calls them."""
    is_prepared: ClassVar[bool] = False
    """Its files are used as they stand."""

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

    def split(self, files: Files, dialect: Dialect, cleaner: Cleaner) -> Splits:
        return {
            split: [cleaner.lines(tree) for path in paths for tree in dialect.read(path)]
            for split, paths in files.items()
        }


def deal(pool: list[Cleaned], candidates: list[int], sizes: dict[str, int], seed: int) -> Splits:
    """Draw the held-out sets from the candidates. All else is train. Corpus order is kept."""
    random.Random(seed).shuffle(candidates)
    drawn = iter(candidates)
    homes = {
        number: split
        for split, size in sizes.items()
        for _, number in zip(range(size), drawn, strict=False)
    }
    splits: Splits = {split: [] for split in ("train", *sizes)}
    for number, cleaned in enumerate(pool):
        splits[homes.get(number, "train")].append(cleaned)
    return splits
