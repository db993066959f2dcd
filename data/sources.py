"""Finding a treebank's files, and which split each belongs to."""

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

from treebench.data.craft_articles import ARTICLES
from treebench.data.errors import TreebenchError
from treebench.data.treebank import SPLITS, Treebank

POOL = "pool"

Files = dict[str, list[Path]]
"""By split, or under `POOL` if the trees have yet to be split."""

_PTB_SECTIONS = {"train": range(2, 22), "dev": range(22, 23), "test": range(23, 24)}
_SAMPLE_FILES: dict[str, Iterable[int]] = {
    # The order of the reference digests, in which 100–104 come before 97–99.
    "train": [*range(1, 97), *range(100, 105), *range(97, 100), *range(105, 161)],
    "dev": range(161, 180),
    "test": range(180, 200),
}
_SPLIT_NAMES = {
    "train": re.compile(r"(.*[-_.])?train(ing)?(set)?([-_.].*)?"),
    "dev": re.compile(r"(.*[-_.])?(dev(el(opment)?)?|val(id(ation)?)?)(set)?([-_.].*)?"),
    "test": re.compile(r"(.*[-_.])?test(ing)?(set)?([-_.].*)?"),
}
_NOT_TREES = re.compile(r"readme|licen[cs]e|copying|source\.txt|thumbs\.db|desktop\.ini|__macosx")


def folder_name(treebank: Treebank) -> str:
    """What the treebank's folder is called under `$TREEBENCH_DATA` and in the cache."""
    return treebank.name if treebank.layout in ("custom", "prepared") else treebank.layout


def local_root(treebank: Treebank) -> Path | None:
    """The folder that the user has provided, if any."""
    if treebank.root:
        if not Path(treebank.root).exists():
            raise TreebenchError(f"dataset.root: there is no such folder as {treebank.root}")
        return Path(treebank.root)
    shared = os.environ.get("TREEBENCH_DATA")
    folder = Path(shared or "").expanduser() / folder_name(treebank)
    return folder if shared and folder.is_dir() else None


def find_files(treebank: Treebank, root: Path) -> Files:
    match treebank.layout:
        case "ptb":
            return _ptb(root)
        case "wsj_sample":
            names = {
                s: [f"wsj_{n:04}.mrg" for n in numbers] for s, numbers in _SAMPLE_FILES.items()
            }
            return _listed(_descend(root, "treebank", "combined"), names)
        case "craft":
            names = {s: [f"{pmid}.tree" for pmid in pmids] for s, pmids in ARTICLES.items()}
            return _listed(
                _descend(root, "trees", "structural-annotation", "treebank", "penn"), names
            )
        case "keyaki":
            folder = _descend(root, "treebank")
            return {POOL: _tree_files(folder, [".psd"], _entries(folder).values())}
        case _:
            return _custom(treebank, root)


def digest_files(paths: Iterable[Path]) -> str:
    """A digest of the files' contents, in order, wherever they lie."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _entries(folder: Path) -> dict[str, Path]:
    """By lower-case name, without hidden files such as macOS's `._wsj_0001.mrg`."""
    paths = sorted(folder.iterdir()) if folder.is_dir() else []
    return {path.name.lower(): path for path in paths if not path.name.startswith(".")}


def _descend(folder: Path, *names: str) -> Path:
    """Follow as much of a usual path as lies below `folder`."""
    for name in names:
        below = _entries(folder).get(name)
        folder = below if below and below.is_dir() else folder
    return folder


def _listed(folder: Path, names: dict[str, list[str]]) -> Files:
    present = _entries(folder)
    if missing := [name for split in names.values() for name in split if name not in present]:
        others = f" and {len(missing) - 1} more files are" if len(missing) > 1 else " is"
        raise TreebenchError(f"{folder}: {missing[0]}{others} missing")
    return {split: [present[name] for name in names[split]] for split in names}


def _has_suffix(path: Path, suffixes: list[str]) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(tuple(s.lower() for s in suffixes))


def _ptb(root: Path) -> Files:
    wsj = _descend(root, "ldc99t42", "treebank_3", "parsed", "mrg", "wsj")
    sections = {
        name: [path for _, path in sorted(_entries(folder).items()) if _has_suffix(path, [".mrg"])]
        for name, folder in _entries(wsj).items()
    }
    wanted = {split: [f"{n:02}" for n in numbers] for split, numbers in _PTB_SECTIONS.items()}
    if missing := [name for names in wanted.values() for name in names if not sections.get(name)]:
        raise TreebenchError(
            f"{wsj}: no .mrg files for section {', '.join(missing)}; dataset.root should be "
            "treebank_3, treebank_3/parsed/mrg/wsj or a folder between them"
        )
    return {split: [p for name in names for p in sections[name]] for split, names in wanted.items()}


def _tree_files(place: Path, suffixes: list[str], candidates: Iterable[Path]) -> list[Path]:
    files = sorted(
        (path for path in candidates if path.is_file() and _holds_trees(path, suffixes)), key=str
    )
    if not files:
        raise TreebenchError(f"{place}: no {' or '.join(suffixes) or 'tree'} files are here")
    return files


def _holds_trees(path: Path, suffixes: list[str]) -> bool:
    return _has_suffix(path, suffixes) if suffixes else not _NOT_TREES.match(path.name.lower())


def _below(place: Path) -> list[Path]:
    """The file itself, or every visible file at any depth in the folder."""
    if not place.is_dir():
        return [place]
    return [path for entry in _entries(place).values() for path in _below(entry)]


def _custom(treebank: Treebank, root: Path) -> Files:
    suffixes = treebank.suffixes
    text = Path(treebank.text) if treebank.text else None
    entries = [
        path
        for path in _entries(root).values()
        if path != text and (path.is_dir() or _holds_trees(path, suffixes))
    ]
    named = {}
    for split, pattern in _SPLIT_NAMES.items():
        matches = [path for path in entries if pattern.fullmatch(path.name.lower())]
        if len(matches) > 1:
            raise TreebenchError(
                f"{root}: both {matches[0].name} and {matches[1].name} look like the {split} set; "
                "put the right files in a folder of that name, or set dataset.suffixes"
            )
        if matches:
            named[split] = _tree_files(matches[0], suffixes, _below(matches[0]))
    if not named and treebank.layout != "prepared":
        pool = [path for path in _below(root) if path != text]
        return {
            "test" if text else POOL: _tree_files(root, suffixes if root.is_dir() else [], pool)
        }
    wanted = ["test"] if text else SPLITS
    if missing := [split for split in wanted if split not in named]:
        raise TreebenchError(
            f"{root}: there is no file or folder called {' or '.join(missing)}; "
            f"it holds {', '.join(path.name for path in entries[:8]) or 'nothing'}"
        )
    return {split: named[split] for split in wanted}
