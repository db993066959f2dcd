"""A run's folder: whose it is, and what may be written or deleted there.

`docs/formats.md` describes the files.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from treebench.config import RunConfig
from treebench.config.folders import data_digest
from treebench.config.models import is_built_in
from treebench.data.prepare.corpus import Corpus
from treebench.store.formats import FORMAT, read_yaml, write_yaml
from treebench.store.run_folder import (
    CONFIG_FILE,
    DATA_FILE,
    FAILURE_FILE,
    LOG_FILE,
    RESULT_FILES,
    remove,
)
from treebench.support.errors import TreebenchError
from treebench.support.files import write_json, write_lines

FILES = (*RESULT_FILES, CONFIG_FILE, LOG_FILE)


def check_owner(config: RunConfig, corpus: Corpus | None = None) -> None:
    """Refuse a folder that holds the user's files, another run, or a run on other data."""
    folder = config.folder
    if not (folder / CONFIG_FILE).exists():
        names = [*FILES, *_own_checkpoints(config)]
        if clashes := [name for name in names if (folder / name).exists()]:
            raise TreebenchError(
                f"{folder} is not a run's folder, and a run would write over its {clashes[0]}; "
                "choose another folder with out="
            )
        return
    stored = read_yaml(folder / CONFIG_FILE)
    keys = config.differences(stored)
    if others := [key for key in keys if key not in ("source", "trained_on.model")]:
        there, here = (
            f"{value:g}" if isinstance(value, float) else value
            for value in (config.identity(stored).get(others[0]), config.identity().get(others[0]))
        )
        raise TreebenchError(
            f"{folder} holds a different run ({others[0]} is {there} there, and {here} here); "
            "choose another folder with out=. One beside it reuses what it can of the training"
        )
    if (cause := staleness(config, corpus)) and not config.general.force:
        raise TreebenchError(
            f"{folder} holds a run {cause}; pass force=true to replace it, or choose another "
            "folder with out="
        )


def staleness(config: RunConfig, corpus: Corpus | None) -> str | None:
    """What has changed beneath the stored run, whose config is otherwise this one."""
    folder = config.folder
    if not (folder / CONFIG_FILE).exists():
        return None
    if keys := config.differences(read_yaml(folder / CONFIG_FILE)):
        return f"of an earlier version of the {'parser' if 'source' in keys else 'trained model'}"
    if corpus and (folder / DATA_FILE).exists() and data_digest(folder) != corpus.digest:
        return "on other data: the treebank's files have changed since"
    return None


def describe(config: RunConfig, corpus: Corpus) -> None:
    """Write what makes the folder this run's, unless it is there."""
    folder = config.folder
    if not (folder / CONFIG_FILE).exists():
        write_yaml(folder / CONFIG_FILE, config.values)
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


def clear(config: RunConfig) -> None:
    """Delete what the run wrote, but for its log. Anything that the user put there stays."""
    folder = config.folder
    if not (folder / CONFIG_FILE).exists():
        return
    for name in *RESULT_FILES, *_own_checkpoints(config):
        remove(folder / name)
    write_yaml(folder / CONFIG_FILE, config.values)


def _own_checkpoints(config: RunConfig) -> list[str]:
    """A user's own parser is told to give its checkpoints such names."""
    if is_built_in(config.target):
        return []
    return sorted(path.name for path in config.folder.glob("checkpoint*"))


class _RunLog(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """The line is on standard error too, and a full disk will stop the run's next save."""


@contextmanager
def logged(folder: Path) -> Iterator[None]:
    """Copy the log into `log.txt`, and leave the cause of a failure in `failure.txt`."""
    failure = folder / FAILURE_FILE
    failure.unlink(missing_ok=True)
    logger = logging.getLogger("treebench")
    handler = _RunLog(folder / LOG_FILE, encoding="utf-8", errors="backslashreplace")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with naming_lack_of_memory():
            yield
    except Exception as error:
        known = isinstance(error, TreebenchError)
        # The disk may be the cause.
        with suppress(OSError):
            write_lines(failure, [error if known else f"{type(error).__name__}: {error}"])
        raise
    finally:
        logger.setLevel(level)
        logger.removeHandler(handler)
        with suppress(OSError):
            handler.close()


@contextmanager
def naming_lack_of_memory() -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise TreebenchError(
            "out of memory; run the same command with more, or choose a shorter setting"
        ) from error
