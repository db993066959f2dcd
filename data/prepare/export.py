"""Copying a prepared corpus out of the cache, without harm to what is already there."""

import shutil
from pathlib import Path

from treebench.data.prepare.corpus import Corpus
from treebench.data.treebanks.download import local_root
from treebench.data.treebanks.options import SPLITS, Treebank
from treebench.data.treebanks.own_output import STAMP, STAMP_FORMAT, read_stamp
from treebench.support.cache import digest_files
from treebench.support.errors import TreebenchError
from treebench.support.files import atomic, write_json


def export(corpus: Corpus, treebank: Treebank, folder: Path, *, force: bool = False) -> None:
    """Write `train`, `dev` and `test`, and a hidden stamp that says how they were made."""
    _check_is_no_source(corpus, treebank, folder)
    if not corpus.has_gold:
        raise TreebenchError("dataset.text alone has no trees to write; add a treebank")
    new = [digest_files([corpus.folder / split]) for split in SPLITS]
    present = {path: digest_files([path]) for split in SPLITS if (path := folder / split).exists()}
    old = read_stamp(folder)
    ours = [*new, *old["digests"]]
    for path, digest in present.items():
        if digest not in ours and not force:
            raise TreebenchError(
                f"{path} was not written by treebench prepare, or has been changed since; "
                "choose another out=, or replace it with force=true"
            )
    how = {
        "protocol": corpus.protocol,
        "setting": corpus.setting,
        "punctuation_tags": sorted(corpus.punctuation_tags),
    }
    # The stamp goes first and covers the old files too, so an interruption leaves none unknown.
    digests = sorted({*new, *present.values()})
    made = {d: each for d, each in old.get("made", {}).items() if d in digests}
    made |= dict.fromkeys(new, how)
    write_json(folder / STAMP, {"format": STAMP_FORMAT, "digests": digests, "made": made})
    for split in SPLITS:
        with atomic(folder / split) as partial:
            shutil.copyfile(corpus.folder / split, partial)


def _check_is_no_source(corpus: Corpus, treebank: Treebank, folder: Path) -> None:
    """Refuse to write over what is being read, even with `force`.

    New files in the root would be taken for its splits.
    """
    if folder.resolve() == local_root(treebank):
        raise TreebenchError("out= is the treebank's own folder, whose files could be overwritten")
    sources = {path.resolve() for path in corpus.sources}
    sources |= {Path(treebank.text).resolve()} if treebank.text else set()
    for path in (folder / split for split in SPLITS):
        if path.resolve() in sources:
            raise TreebenchError(f"{path} is one of the files being read; choose another out=")
        if path.is_dir():
            raise TreebenchError(f"{path} is a folder; choose another out=")
