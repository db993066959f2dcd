"""Finding a treebank's folder, and fetching the open treebanks into the cache."""

import dataclasses
import logging
import os
import shutil
import tempfile
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from treebench.data.treebanks.options import Treebank
from treebench.data.treebanks.registry import layout_of
from treebench.support.cache import digest_files
from treebench.support.errors import TreebenchError
from treebench.support.files import cache_folder
from treebench.support.locks import holding

log = logging.getLogger(__name__)


def local_root(treebank: Treebank) -> Path | None:
    """The folder that the user has provided, if any."""
    if treebank.root:
        if not Path(treebank.root).exists():
            raise TreebenchError(f"dataset.root: there is no such folder as {treebank.root}")
        return Path(treebank.root).resolve()
    shared = os.environ.get("TREEBENCH_DATA")
    folder = Path(shared or "").expanduser() / layout_of(treebank).folder_name(treebank)
    return folder.resolve() if shared and folder.is_dir() else None


def locate(treebank: Treebank) -> Path:
    """The user's copy if there is one, or else the cache's, downloaded if need be."""
    if root := local_root(treebank):
        return root
    layout = layout_of(treebank)
    name = layout.folder_name(treebank)
    folder = cache_folder() / name
    if not treebank.download:
        if treebank.layout in ("custom", "prepared") or not folder.is_dir():
            raise TreebenchError(layout.how_to_get(treebank))
        return folder
    if folder.name != name or name in ("..", "prepared"):
        raise TreebenchError(f"dataset.name: a download cannot be kept under the name {name!r}")
    with holding(folder.with_name(f"{name}.lock")):
        if _digest(treebank, folder) != treebank.download["sha256"]:
            if folder.exists():
                log.warning("%s does not hold the expected trees", folder)
            _download(treebank, treebank.download, folder)
    return folder


def _digest(treebank: Treebank, root: Path) -> str | None:
    """The digest of the treebank's files below `root`, or None if some are missing."""
    layout = layout_of(treebank)
    try:
        if names := layout.remote_files(treebank):
            return digest_files(root / name for name in names)
        # Training on text must not change which files are checked.
        files = layout.find(dataclasses.replace(treebank, text=None), root)
        return digest_files(path for paths in files.values() for path in paths)
    except (TreebenchError, FileNotFoundError):
        return None


def _download(treebank: Treebank, source: dict[str, str], folder: Path) -> None:
    from treebench.support.downloads import fetch  # Slow to import, and seldom needed.

    url = source["url"]
    names = layout_of(treebank).remote_files(treebank)
    log.info("downloading %s from %s", treebank.name, url)
    cure = "try again, or fetch the treebank yourself and pass dataset.root=/path/to/it"
    # This folder outlives a failed attempt, so that the next one fetches only what is missing.
    root = staging = folder.with_name(f"{folder.name}.partial")
    try:
        for name in names:
            fetch(f"{url}/{name}", staging / name, cure)
        if not names:
            fetch(url, staging / "archive.zip", cure)
            with ZipFile(staging / "archive.zip") as archive:
                archive.extractall(staging / "unpacked")
            (root,) = (staging / "unpacked").iterdir()
        is_expected = _digest(treebank, root) == source["sha256"]
    except (BadZipFile, ValueError):
        is_expected = False
    if is_expected:
        if folder.exists():  # Someone may have edited it on purpose.
            aside = tempfile.mkdtemp(prefix=f"{folder.name}.changed-", dir=folder.parent)
            folder.rename(Path(aside) / folder.name)
            log.warning("the changed copy is now in %s", aside)
        root.rename(folder)
    shutil.rmtree(staging, ignore_errors=True)
    if not is_expected:
        raise TreebenchError(f"{url} does not hold the expected trees; the download was discarded")
