"""The Keyaki Treebank, with the split and the slips of Li et al.'s script for it."""

from pathlib import Path

from treebench.data.protocols import ACL2020
from treebench.data.treebanks.cleaning import Cleaned, Cleaner
from treebench.data.treebanks.dialects import Dialect
from treebench.data.treebanks.folders import POOL, Files, descend, distinct, holds_trees, visible
from treebench.data.treebanks.layout import Layout, Splits, deal
from treebench.data.treebanks.options import Treebank
from treebench.data.trees.tree import Tree
from treebench.support.errors import TreebenchError


class KeyakiCleaner(Cleaner):
    def kept(self, tree: Tree) -> tuple[list[bool], list[bool]]:
        is_list = len(tree.brackets) > 1 and tree.brackets[1][::2] == (0, "LST")
        if not (is_list and self.protocol.repeats_script_faults):
            return super().kept(tree)
        # The script keeps a top constituent labelled LST, and its punctuation.
        kept = [tag not in self.dropped for tag in tree.tags]
        return kept, kept

    def collapse(self, tree: Tree) -> Tree:
        """Unlike the English script, this one collapses the root too."""
        return tree.collapsed(keep_tags=self.protocol.keeps_tags)


class Keyaki(Layout):
    cleaner = KeyakiCleaner

    def find(self, treebank: Treebank, root: Path) -> Files:
        folder = descend(root, "treebank")
        if not (paths := distinct(p for p in visible(folder) if holds_trees(p, [".psd"]))):
            raise TreebenchError(f"{folder}: no .psd files are here")
        return {POOL: paths}

    def split(self, files: Files, dialect: Dialect, cleaner: Cleaner) -> Splits:
        """The paper's split under every protocol, so that all test on the same sentences."""
        paper = KeyakiCleaner(cleaner.source, ACL2020)
        # Cleaning has told already which trees have words, if it follows the script.
        follows_script = cleaner.protocol.repeats_script_faults
        pool: list[Cleaned] = []
        candidates = []
        for path in files[POOL]:
            trees = list(dialect.read(path))
            for position, tree in enumerate(trees, 1):
                lines = cleaner.lines(tree)
                has_words = lines[1] if follows_script else any(paper.kept(tree)[1])
                # The script loses the last tree of each file.
                if has_words and position < len(trees):
                    candidates.append(len(pool))
                elif follows_script:
                    lines = None, None
                pool.append(lines)
        tenth = len(candidates) // 10
        return deal(pool, candidates, {"test": tenth, "dev": tenth}, seed=0)
