"""Any folder of trees, whose splits are known by their names or else drawn."""

import logging
import re
from itertools import repeat
from pathlib import Path

import numpy as np

from treebench.data.treebanks.cleaning import Cleaned, Cleaner
from treebench.data.treebanks.folders import POOL, Files, below, distinct, holds_trees
from treebench.data.treebanks.layout import Layout, Reader, Splits
from treebench.data.treebanks.listings import LISTINGS
from treebench.data.treebanks.options import SPLITS, Treebank
from treebench.data.trees.forest import Forest
from treebench.data.trees.lines import tags_in
from treebench.data.trees.punctuation import usual_tags
from treebench.support.errors import TreebenchError
from treebench.support.files import read_lines

log = logging.getLogger(__name__)

_SPLIT_NAMES = {
    "train": re.compile(r"(.*[-_.])?train(ing)?(set)?([-_.].*)?"),
    "dev": re.compile(r"(.*[-_.])?(dev(el(opment)?)?|val(id(ation)?)?)(set)?([-_.].*)?"),
    "test": re.compile(r"(.*[-_.])?test(ing)?(set)?([-_.].*)?"),
}

Entries = dict[Path, list[Path]]
"""Each file or folder directly under the root that holds trees, with its tree files."""


class Custom(Layout):
    def folder_name(self, treebank: Treebank) -> str:
        return treebank.name

    def remote_files(self, treebank: Treebank) -> list[str]:
        listing = (treebank.download or {}).get("listing")
        if listing and listing not in LISTINGS:
            raise TreebenchError(f"dataset.download.listing must be one of {', '.join(LISTINGS)}")
        return LISTINGS[listing] if listing else []

    def is_surveyed(self, treebank: Treebank) -> bool:
        """A published treebank with a digest is known, and its keys have been checked."""
        return treebank.download is None

    def find(self, treebank: Treebank, root: Path) -> Files:
        everything = "test" if treebank.text else POOL
        if not root.is_dir():
            return {everything: [root]}
        entries = _entries(treebank, root)
        named = _named(root, entries)
        if not named:
            return {everything: distinct(path for paths in entries.values() for path in paths)}
        files = {split: distinct(entries[entry]) for split, entry in named.items()}
        if "dev" in files:  # Some parsers need none.
            files["dev"] = [path for path in files["dev"] if not _is_blank(path, treebank.encoding)]
        if treebank.text:
            _require(["test"], named, root, entries)
            return {"test": files["test"]}
        if list(named) in (["dev"], ["test"]) or (len(named) == 1 and len(entries) > 1):
            _require(SPLITS, named, root, entries)
        if others := [entry.name for entry in entries if entry not in named.values()]:
            if "test" not in named:  # One of the others may be the test set, under another name.
                _require(["test"], named, root, entries)
            log.warning(
                "%s: not read, as no split has such a name: %s", root, ", ".join(others[:8])
            )
        if len(named) < len(SPLITS):
            largest = "train" if "train" in named else "dev"
            missing = " and ".join(split for split in SPLITS if split not in named)
            log.info("%s has no %s set; drawing from %s", root, missing, named[largest].name)
            files[POOL] = files.pop(largest)
        _check_apart(files)
        return files


class _PreparedCleaner(Cleaner):
    def clean(self, source: Forest) -> list[Cleaned]:
        """Nothing is removed."""
        forms = source.sentences(np.ones(len(source.words), bool))
        lines = source.lines() if self.annotated else source.templates()
        return list(map(Cleaned, lines, forms, repeat(""), forms))

    def punctuation_tags(self, lines: list[str]) -> frozenset[str]:
        if self.treebank.punctuation_tags is not None:
            return self.marks
        return usual_tags({tag for line in lines for tag in tags_in(line)})


class Prepared(Custom):
    cleaner = _PreparedCleaner
    is_prepared = True

    def is_surveyed(self, treebank: Treebank) -> bool:
        return False

    def find(self, treebank: Treebank, root: Path) -> Files:
        entries = _entries(treebank, root) if root.is_dir() else {}
        _require(SPLITS, _named(root, entries), root, entries)
        return super().find(treebank, root)

    def split(self, files: Files, read: Reader, cleaner: Cleaner) -> Splits:
        return super().split(files, lambda path: map(Forest.unwrapped, read(path)), cleaner)


def _entries(treebank: Treebank, root: Path) -> Entries:
    text = Path(treebank.text).resolve() if treebank.text else None
    entries: Entries = {}
    for path in below(root):
        if holds_trees(path, treebank.suffixes) and path.resolve() != text:
            entries.setdefault(root / path.relative_to(root).parts[0], []).append(path)
    if not entries:
        raise TreebenchError(
            f"{root}: no {' or '.join(treebank.suffixes) or 'tree'} files are here"
        )
    return entries


def _named(root: Path, entries: Entries) -> dict[str, Path]:
    """The entry of each split that has one."""
    named: dict[str, Path] = {}
    for split, pattern in _SPLIT_NAMES.items():
        matches = [entry for entry in entries if pattern.fullmatch(entry.name.lower())]
        if rivals := [entry for entry in matches if entry.resolve() != matches[0].resolve()]:
            raise TreebenchError(
                f"{root}: both {matches[0].name} and {rivals[0].name} look like the {split} set; "
                "put the right files in a folder of that name, or set dataset.suffixes"
            )
        if twice := [other for other, entry in named.items() if entry in matches]:
            raise TreebenchError(
                f"{root}: {matches[0].name} looks like both the {twice[0]} and the {split} set; "
                "rename it, or divide it"
            )
        if matches:
            named[split] = matches[0]
    return named


def _is_blank(path: Path, encoding: str) -> bool:
    return not any(line.strip() for _, line in read_lines(path, encoding))


def _require(
    splits: list[str] | tuple[str, ...], named: dict[str, Path], root: Path, entries: Entries
) -> None:
    if missing := [split for split in splits if split not in named]:
        raise TreebenchError(
            f"{root}: there is no file or folder called {' or '.join(missing)}; "
            f"it holds {', '.join([entry.name for entry in entries][:8]) or 'nothing'}"
        )


def _check_apart(files: Files) -> None:
    tested = {path.resolve(): path for path in files.get("test", [])}
    for path in files.get("train") or files[POOL]:
        if twin := tested.get(path.resolve()):
            raise TreebenchError(
                f"{path} would be trained on, and is the same file as {twin}, which is in the "
                "test set; remove the link or rename the file"
            )
