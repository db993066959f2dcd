"""Reading a treebank's files into cleaned train, dev and test sets."""

import random
from collections.abc import Iterator
from pathlib import Path

from treebench.data import demo
from treebench.data.brackets import escape, read_trees, scan
from treebench.data.cleaning import Cleaner
from treebench.data.errors import TreebenchError
from treebench.data.files import place, read_lines
from treebench.data.punctuation import looks_like_punctuation
from treebench.data.sources import POOL, Files
from treebench.data.text import split_line
from treebench.data.tree import NO_LABEL, Tree
from treebench.data.treebank import SPLITS, ProtocolName, Treebank

Cleaned = tuple[str | None, str | None]
"""One tree as a line, with punctuation and without. None where it has no word."""


def clean_splits(
    treebank: Treebank, protocol: ProtocolName, files: Files
) -> dict[str, list[Cleaned]]:
    cleaner = Cleaner(treebank, protocol)
    if treebank.layout == "keyaki":
        return _split_keyaki(cleaner, Cleaner(treebank, "acl2020"), files[POOL])
    if treebank.layout == "prepared":
        return {
            split: [
                (str(tree),) * 2 for path in paths for tree in read_trees(path, treebank.encoding)
            ]
            for split, paths in files.items()
        }
    if treebank.layout == "demo":
        trees = {split: demo.sample_trees(split) for split in SPLITS}
    else:
        trees = {split: _read(paths, cleaner) for split, paths in files.items()}
    if treebank.text:
        trees[POOL] = _flat_trees(Path(treebank.text), cleaner)
    splits = {split: [_lines(cleaner, tree) for tree in trees[split]] for split in trees}
    if POOL in splits:
        pool = splits.pop(POOL)
        usable = [number for number, (_, without) in enumerate(pool) if without]
        shares = {"test": treebank.test_share, "dev": treebank.dev_share}
        sizes = {s: max(1, int(shares[s] * len(usable))) for s in shares if s not in splits}
        splits |= _deal(pool, usable, sizes, treebank.split_seed)
    return splits


def _read(paths: list[Path], cleaner: Cleaner) -> Iterator[Tree]:
    for path in paths:
        for _, tree in scan(read_lines(path, cleaner.treebank.encoding), path, cleaner.syntax):
            yield tree


def _lines(cleaner: Cleaner, tree: Tree) -> Cleaned:
    with_marks, without = cleaner.clean(tree)
    return str(with_marks) if with_marks else None, str(without) if without else None


def _flat_trees(path: Path, cleaner: Cleaner) -> Iterator[Tree]:
    """Plain text as trees without structure, so that it is cleaned just as the test set is."""
    treebank = cleaner.treebank
    mark_tag = (treebank.punctuation_tags or [NO_LABEL])[0]
    is_empty = True
    for number, line in read_lines(path, treebank.encoding):
        words, tags = split_line(line, tagged=treebank.text_tags, place=place(path, number))
        if not treebank.text_tags:
            tags = [mark_tag if looks_like_punctuation(word) else NO_LABEL for word in words]
        if words:
            is_empty = False
            root = (0, len(words), "")
            yield Tree(tuple(map(escape, words)), tuple(map(escape, tags)), (root,))
    if is_empty:
        raise TreebenchError(f"{place(path, 1)}: the file holds no sentence")


def _deal(
    pool: list[Cleaned], candidates: list[int], sizes: dict[str, int], seed: int
) -> dict[str, list[Cleaned]]:
    """Draw the held-out sets from the candidates. All else is train. Corpus order is kept."""
    random.Random(seed).shuffle(candidates)
    drawn = iter(candidates)
    homes = {
        number: split
        for split, size in sizes.items()
        for _, number in zip(range(size), drawn, strict=False)
    }
    splits: dict[str, list[Cleaned]] = {split: [] for split in ("train", *sizes)}
    for number, cleaned in enumerate(pool):
        splits[homes.get(number, "train")].append(cleaned)
    return splits


def _split_keyaki(cleaner: Cleaner, paper: Cleaner, paths: list[Path]) -> dict[str, list[Cleaned]]:
    """The paper's split under either protocol, so that both test on the same sentences."""
    pool: list[Cleaned] = []
    candidates = []
    for path in paths:
        trees = list(_read([path], cleaner))
        for position, tree in enumerate(trees, 1):
            # The paper's script loses the last tree of each file.
            is_candidate = position < len(trees) and any(paper.kept(tree)[1])
            if is_candidate:
                candidates.append(len(pool))
            pool.append(
                _lines(cleaner, tree) if is_candidate or cleaner.is_corrected else (None, None)
            )
    tenth = len(candidates) // 10
    return _deal(pool, candidates, {"test": tenth, "dev": tenth}, seed=0)
