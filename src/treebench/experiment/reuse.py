"""Finding finished runs whose training another run need not repeat."""

import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from treebench.config import RunConfig, folders
from treebench.data.prepare.corpus import Corpus
from treebench.store.identity import differences
from treebench.store.record import RunRecord, read_record
from treebench.store.run_folder import (
    CHECKPOINT_FILE,
    HISTORY_FILE,
    MODEL_FOLDER,
    TRAINING_FILE,
    remove,
)
from treebench.support.errors import TreebenchError
from treebench.support.files import atomic

log = logging.getLogger(__name__)


def trained_alike(config: RunConfig, corpus: Corpus, donors: Sequence[Path] | None) -> list[Path]:
    """Runs that differ from this one in decoding options, and in nothing else."""
    return [
        folder
        for folder, stored, _ in _donors(config, corpus, donors, differing=[])
        if config.differences(stored)
    ]


def continue_shorter_run(config: RunConfig, corpus: Corpus, donors: Sequence[Path] | None) -> None:
    """Start from the last checkpoint of the longest run that ended where this one goes on."""
    published = getattr(config.parser_class, "epochs", None)
    if not isinstance(published, int) or (config.folder / CHECKPOINT_FILE).exists():
        return
    limit = config.trainer.max_epochs or published
    shorter = [
        (record.training.epochs, folder)
        for folder, stored, record in _donors(config, corpus, donors, ["trainer.max_epochs"])
        if (stored["trainer"]["max_epochs"] or published) < limit
        and record.training.stopped_by not in ("max_steps", "max_minutes")
        and (folder / CHECKPOINT_FILE).exists()
    ]
    if shorter:
        epochs, folder = max(shorter)
        log.info("going on from epoch %g of %s", epochs, folder)
        # What a model checks on resuming, such as which word vectors it had, lies beside it.
        notes = [
            path for path in folder.glob("*.json") if (folder / MODEL_FOLDER / path.name).exists()
        ]
        for path in *notes, folder / CHECKPOINT_FILE:
            _copy(path, config.folder)


def copy_model(source: Path, folder: Path) -> None:
    remove(folder / TRAINING_FILE)
    remove(folder / MODEL_FOLDER)
    shutil.copytree(source / MODEL_FOLDER, folder / MODEL_FOLDER, copy_function=shutil.copyfile)
    if (source / HISTORY_FILE).exists():
        _copy(source / HISTORY_FILE, folder)


def _copy(path: Path, folder: Path) -> None:
    with atomic(folder / path.name) as partial:
        shutil.copyfile(path, partial)


def _donors(
    config: RunConfig, corpus: Corpus, allowed: Sequence[Path] | None, differing: list[str]
) -> Iterator[tuple[Path, dict[str, Any], RunRecord]]:
    """Finished runs on the same data whose training differs from this one's in just these keys."""
    for folder, stored in folders.relatives(config):
        if folder == config.folder or (allowed is not None and folder not in allowed):
            continue
        keys = differences(config.training_identity(), config.training_identity(stored))
        with suppress(TreebenchError):
            if keys == differing and folders.data_digest(folder) == corpus.digest:
                yield folder, stored, read_record(folder)
