"""Fetching the open treebanks into the cache."""

import logging
import shutil
from pathlib import Path
from zipfile import BadZipFile

from filelock import FileLock

from treebench.data.craft_articles import ARTICLES
from treebench.data.errors import TreebenchError
from treebench.data.files import cache_folder
from treebench.data.sources import digest_files, find_files, folder_name, local_root
from treebench.data.treebank import Treebank

log = logging.getLogger(__name__)


def locate(treebank: Treebank) -> Path:
    """The user's copy if there is one, or else the cache's, downloaded if need be."""
    if root := local_root(treebank):
        return root
    folder = cache_folder() / folder_name(treebank)
    if treebank.download:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f"{folder.name}.lock")):
            if not folder.is_dir():
                _download(treebank, treebank.download, folder)
    if treebank.layout == "ptb" and not folder.is_dir():
        raise TreebenchError(
            "the Penn Treebank is licensed, so it cannot be downloaded: get LDC99T42 from "
            "https://catalog.ldc.upenn.edu/LDC99T42 and pass dataset.root=/path/to/treebank_3"
        )
    if treebank.layout in ("custom", "prepared"):
        raise TreebenchError(f"dataset={treebank.name} needs dataset.root=/path/to/the/trees")
    return folder


def _download(treebank: Treebank, source: dict[str, str], folder: Path) -> None:
    import pooch  # Slow to import, and seldom needed.

    url = source["url"]
    log.info("downloading %s from %s", treebank.name, url)
    pooch.get_logger().setLevel(logging.WARNING)
    # It outlives a failed attempt, so that the next one fetches only what is missing.
    staging = folder.with_name(f"{folder.name}.partial")
    try:
        if treebank.layout == "craft":
            # Its repository is large, and holds articles that are not open.
            root = staging
            for name in (f"{pmid}.tree" for pmids in ARTICLES.values() for pmid in pmids):
                pooch.retrieve(f"{url}/{name}", None, name, staging)
        else:
            unpack = pooch.Unzip(extract_dir="unpacked")
            pooch.retrieve(url, None, "archive.zip", staging, processor=unpack)
            (root,) = (staging / "unpacked").iterdir()
        digest = digest_files(p for paths in find_files(treebank, root).values() for p in paths)
    except OSError as error:
        raise TreebenchError(
            f"could not download {url} ({type(error).__name__}); "
            "try again, or fetch it yourself and pass dataset.root=/path/to/it"
        ) from None
    except (BadZipFile, ValueError, TreebenchError):
        digest = None
    if digest == source["sha256"]:
        root.rename(folder)
    shutil.rmtree(staging, ignore_errors=True)
    if not folder.is_dir():
        raise TreebenchError(f"{url} does not hold the expected trees; the download was discarded")
