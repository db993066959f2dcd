"""Taking a run's folder: whose it is, and how a finished run is replaced without risk."""

import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from treebench.config import RunConfig
from treebench.config.folders import data_digest
from treebench.config.models import is_built_in
from treebench.data.prepare.corpus import Corpus
from treebench.experiment import text_trees
from treebench.experiment.run_log import logged
from treebench.store.config_file import read_config, write_config
from treebench.store.formats import FORMAT
from treebench.store.record import RunRecord, is_finished, read_record
from treebench.store.run_folder import (
    CONFIG_FILE,
    DATA_FILE,
    LOG_FILE,
    METRICS_FILE,
    PATHS_FILE,
    REPLACEMENT_FOLDER,
    RESULT_FILES,
    locked,
    remove,
)
from treebench.support.errors import DamagedFile, TreebenchError
from treebench.support.files import read_json, write_json

log = logging.getLogger(__name__)

_VERSIONED = {
    "source": "parser",
    "revision": "parser",
    "trained_on.model": "trained model",
    "as_trained": "evaluation",
    "imported_kind": "imported trees",
}
"""The keys in which a stored run can differ from the same command's run, and what they date."""


def make_once(config: RunConfig, make: Callable[[RunConfig, Corpus], object]) -> RunRecord:
    """The run's record. `make` writes the run's files, unless the folder has a finished run.

    Under `force=true`, `make` works in a hidden folder, and the old run stays until it is done.
    """
    check_owner(config)
    corpus = config.corpus()
    check_owner(config, corpus)
    # A finished run is read without the lock, since its folder may be read-only.
    if config.general.force or not is_finished(config.folder):
        with claimed(config, corpus):
            if _has_work_to_do(config):
                with logged(config.folder):
                    _make_or_replace(config, corpus, make)
                return read_record(config.folder)
    log.info("%s is already finished; force=true would do it again", config.folder)
    record = read_record(config.folder)
    if config.provenance.source and not record.source:
        log.warning("that run did not record its parser's code, which may have changed since")
    return record


@contextmanager
def claimed(config: RunConfig, corpus: Corpus) -> Iterator[None]:
    """Lock the run's folder, unless it is the user's, or another process's or run's."""
    with locked(config.folder):
        check_owner(config, corpus)
        if not _staleness(config, corpus):
            _describe(config, corpus)
        yield


def check_owner(config: RunConfig, corpus: Corpus | None = None) -> None:
    """Refuse a folder that holds the user's files, another run, or a run on other data."""
    folder = config.folder
    if not (folder / CONFIG_FILE).exists():
        _refuse_users_files(config, [*RESULT_FILES, LOG_FILE, *_own_checkpoints(config)])
        return
    stored = read_config(folder)
    if others := [key for key in config.differences(stored) if key not in _VERSIONED]:
        there, here = (
            f"{value:g}" if isinstance(value, float) else value
            for value in (config.identity(stored).get(others[0]), config.identity().get(others[0]))
        )
        raise TreebenchError(
            f"{folder} holds a different run ({others[0]} is {there} there, and {here} here); "
            "choose another folder with out=. One beside it reuses what it can of the training"
        )
    if (cause := _staleness(config, corpus)) and not config.general.force:
        raise TreebenchError(
            f"{folder} holds a run {cause}; pass force=true to replace it, or choose another "
            "folder with out="
        )


def _refuse_users_files(config: RunConfig, names: list[str]) -> None:
    folder = config.folder
    # A run that was killed while it wrote its config leaves a `paths.json` of our own.
    with suppress(TreebenchError):
        if (folder / PATHS_FILE).exists():
            names.append(PATHS_FILE)
            if "paths" in read_json(folder / PATHS_FILE, FORMAT):
                names.pop()
    if clashes := [name for name in names if (folder / name).exists()]:
        raise TreebenchError(
            f"{folder} is not a run's folder, and a run would write over its {clashes[0]}; "
            "choose another folder with out="
        )


def _staleness(config: RunConfig, corpus: Corpus | None) -> str | None:
    """What has changed beneath the stored run, whose config is otherwise this one."""
    folder = config.folder
    if not (folder / CONFIG_FILE).exists():
        return None
    if keys := config.differences(read_config(folder)):
        return f"of an earlier version of the {_VERSIONED.get(keys[0], 'config')}"
    if corpus and (folder / DATA_FILE).exists() and data_digest(folder) != corpus.digest:
        return "on other data: the treebank's files have changed since"
    return None


def _has_work_to_do(config: RunConfig) -> bool:
    """Whether the run must be made. Another process may have finished it while we waited."""
    if config.general.force or not (config.folder / METRICS_FILE).exists():
        return True
    try:
        read_record(config.folder)
    except DamagedFile as error:
        log.warning("%s; making it again", error)
        return True
    return False


def _make_or_replace(
    config: RunConfig, corpus: Corpus, make: Callable[[RunConfig, Corpus], object]
) -> None:
    folder = config.folder
    staged = config.moved_to(folder / REPLACEMENT_FOLDER)
    has_record = (folder / METRICS_FILE).exists()
    is_forced = config.general.force and (has_record or _staleness(config, corpus))
    if _staleness(staged, corpus):
        remove(staged.folder)
    # A whole replacement beside an unfinished run means that the swap itself was interrupted.
    if not is_finished(staged.folder):
        if not is_forced:
            make(config, corpus)
            return
        log.info("starting again; the run in %s stays until the new one is finished", folder)
        _describe(staged, corpus)
        make(staged, corpus)
    text_trees.discard(config, corpus)
    swap(config, staged.folder)


def swap(config: RunConfig, staged: Path) -> None:
    """Put a finished replacement in the old run's place. Files that the user put there stay.

    The files are copied and the record is moved last, so an interrupted swap can be done again.
    """
    folder = config.folder
    for name in *RESULT_FILES, *_own_checkpoints(config):
        remove(folder / name)
    skipped = shutil.ignore_patterns(METRICS_FILE, CONFIG_FILE, PATHS_FILE)
    shutil.copytree(
        staged,
        folder,
        ignore=lambda parent, names: skipped(parent, names) if Path(parent) == staged else (),
        dirs_exist_ok=True,
    )
    write_config(folder, config.to_store())
    (staged / METRICS_FILE).replace(folder / METRICS_FILE)
    remove(staged)


def _describe(config: RunConfig, corpus: Corpus) -> None:
    """Write the files that make the folder this run's, unless they are there."""
    folder = config.folder
    if not (folder / CONFIG_FILE).exists():
        write_config(folder, config.to_store())
    if not (folder / DATA_FILE).exists():
        facts = {
            "format": FORMAT,
            "title": config.title,
            "kind": config.kind,
            "digest": corpus.digest,
            "punctuation_tags": sorted(corpus.punctuation_tags),
            "known_marks": corpus.known_marks,
            "vocabulary": corpus.vocabulary,
        }
        write_json(folder / DATA_FILE, facts)


def _own_checkpoints(config: RunConfig) -> list[str]:
    """The checkpoints of a user's own parser, which the manual tells it to name so."""
    if is_built_in(config.target):
        return []
    return sorted(path.name for path in config.folder.glob("checkpoint*"))
