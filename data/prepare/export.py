"""Copying a prepared corpus out of the cache, without harm to what is already there."""

import shutil
from contextlib import suppress
from pathlib import Path

from treebench.data.prepare.corpus import Corpus
from treebench.data.treebanks.download import local_root
from treebench.data.treebanks.options import SPLITS, Treebank
from treebench.data.treebanks.own_output import STAMP
from treebench.support.cache import digest_files
from treebench.support.errors import TreebenchError
from treebench.support.files import atomic, read_json, write_json

FORMAT = 1


def export(corpus: Corpus, treebank: Treebank, folder: Path, *, force: bool = False) -> None:
    """Write `train`, `dev` and `test`, and a hidden stamp by which they are known as ours."""
    _check_is_no_source(corpus, treebank, folder)
    if not corpus.has_gold:
        raise TreebenchError("dataset.text alone has no trees to write; add a treebank")
    new = [digest_files([corpus.folder / split]) for split in SPLITS]
    present = {path: digest_files([path]) for split in SPLITS if (path := folder / split).exists()}
    ours = {*new, *_stamped(folder)}
    for path, digest in present.items():
        if digest not in ours and not force:
            raise TreebenchError(
                f"{path} was not written by treebench prepare, or has been changed since; "
                "choose another out=, or replace it with force=true"
            )
    # First, and with the old files too, so that an interruption leaves none of them unknown.
    write_json(folder / STAMP, {"format": FORMAT, "digests": sorted({*new, *present.values()})})
    for split in SPLITS:
        with atomic(folder / split) as partial:
            shutil.copyfile(corpus.folder / split, partial)


def _check_is_no_source(corpus: Corpus, treebank: Treebank, folder: Path) -> None:
    """Not even `force` allows these. New files in the root would be taken for its splits."""
    if folder.resolve() == local_root(treebank):
        raise TreebenchError("out= is the treebank's own folder, whose files could be overwritten")
    sources = {path.resolve() for path in corpus.sources}
    sources |= {Path(treebank.text).resolve()} if treebank.text else set()
    for path in (folder / split for split in SPLITS):
        if path.resolve() in sources:
            raise TreebenchError(f"{path} is one of the files being read; choose another out=")
        if path.is_dir():
            raise TreebenchError(f"{path} is a folder; choose another out=")


def _stamped(folder: Path) -> list[str]:
    with suppress(TreebenchError, KeyError, TypeError):  # Then no file counts as ours.
        return list(map(str, read_json(folder / STAMP, FORMAT)["digests"]))
    return []
