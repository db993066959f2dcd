"""The Keyaki Treebank, with the split and the slips of Li et al.'s script for it."""

import random
from pathlib import Path

import numpy as np

from treebench.data.protocols import ACL2020
from treebench.data.treebanks.cleaning import Cleaned, Cleaner
from treebench.data.treebanks.drawing import assign
from treebench.data.treebanks.folders import POOL, Files, descend, distinct, holds_trees, visible
from treebench.data.treebanks.layout import Layout, Reader, Splits
from treebench.data.treebanks.options import SPLITS, Treebank
from treebench.data.trees.forest import Forest, Mask
from treebench.support.errors import TreebenchError


class KeyakiCleaner(Cleaner):
    def kept(self, forest: Forest) -> tuple[Mask, Mask]:
        with_marks, without = super().kept(forest)
        if not self.protocol.repeats_script_faults:
            return with_marks, without
        # The script keeps a top constituent labelled LST, and its punctuation.
        is_root = forest.is_root()
        is_top = ~is_root & np.roll(is_root, 1) & (forest.starts == np.roll(forest.starts, 1))
        is_list = is_top & forest.labels_where("LST".__eq__)[1]
        in_list = forest.covered_by(np.roll(is_list, -1))
        kept = ~forest.labels_where(self.dropped.__contains__)[0]
        return np.where(in_list, kept, with_marks), np.where(in_list, kept, without)

    def collapse(self, forest: Forest) -> Forest:
        """Unlike the English script, this one collapses the root too."""
        return forest.collapsed(keep_tags=self.protocol.keeps_tags)


class Keyaki(Layout):
    cleaner = KeyakiCleaner

    def find(self, treebank: Treebank, root: Path) -> Files:
        folder = descend(root, "treebank")
        if not (paths := distinct(p for p in visible(folder) if holds_trees(p, [".psd"]))):
            raise TreebenchError(f"{folder}: no .psd files are here")
        return {POOL: paths}

    def split(self, files: Files, read: Reader, cleaner: Cleaner) -> Splits:
        """The paper's split under every protocol, so that all test on the same sentences."""
        paper = KeyakiCleaner(cleaner.source, ACL2020, punctuation=False)
        pool: list[Cleaned] = []
        is_candidate: list[bool] = []
        for path in files[POOL]:
            for forest in read(path):
                pool += cleaner.clean(forest)
                is_candidate += (forest.count_by_tree(paper.kept(forest)[1]) > 0).tolist()
            is_candidate[-1] = False  # The script loses the last tree of each file.
        if cleaner.protocol.repeats_script_faults:
            lost = Cleaned("", "", "", "")
            pool = [each if stays else lost for each, stays in zip(pool, is_candidate, strict=True)]
        candidates = [number for number, stays in enumerate(is_candidate) if stays]
        random.Random(0).shuffle(candidates)
        homes = assign(candidates, dict.fromkeys(("test", "dev"), len(candidates) // 10))
        return {
            split: [each for n, each in enumerate(pool) if homes.get(n, "train") == split]
            for split in SPLITS
        }
