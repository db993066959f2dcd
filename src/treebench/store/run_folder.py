"""The folders of runs and sweeps: the name of each file, their state, and how to find them.

`docs/formats.md` describes what the files hold. This module imports no YAML or pydantic, so that
`treebench score` can recognise a run and still start quickly.
"""

import os
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from treebench.support.errors import TreebenchError
from treebench.support.files import read_lines

CONFIG_FILE = "config.yaml"
PATHS_FILE = "paths.json"
DATA_FILE = "data.json"
SENTENCES_FILE = "sentences.json"
MODEL_FOLDER = "model"
TRAINING_FILE = "training.json"
TRIAL_FILE = "trial.json"
CHECKPOINT_FILE = "checkpoint.safetensors"
DAMAGED_CHECKPOINT_FILE = "checkpoint.damaged"
HISTORY_FILE = "history.jsonl"
DEV_F1_FILE = "dev_f1.jsonl"
TENSORBOARD_FOLDER = "tensorboard"
GOLD_FILE = "test.gold"
FORMS_FILE = "test.forms"
PREDICTED_FILE = "test.pred"
POSTPROCESSED_FILE = "test.postprocessed"
LABELLED_GOLD_FILE = "test.labelled.gold"
LABELLED_PREDICTED_FILE = "test.labelled.pred"
TEXT_TREES_FILE = "trees.txt"
TEXT_PAGE_FILE = "trees.html"
METRICS_FILE = "metrics.json"
FAILURE_FILE = "failure.txt"
LOG_FILE = "log.txt"
JOB_FILE = "job.json"
REPLACEMENT_FOLDER = ".replacement"
_LOCK_FILE = ".lock"

# The files of a grid or a tuning run.
MEMBERS_FILE = "runs.jsonl"
JOURNAL_FILE = "trials.jsonl"
TRIALS_FOLDER = "trials"
BEST_FILE = "best.yaml"
DRIVER_LOCK_FILE = ".driver.lock"

PARTS = {"raw": PREDICTED_FILE, "postprocessed": POSTPROCESSED_FILE}
"""The two sets of predicted trees that a run may have, by their key in its record."""

TREE_FILES = (GOLD_FILE, *PARTS.values(), LABELLED_GOLD_FILE, LABELLED_PREDICTED_FILE)

RESULT_FILES = (
    *(METRICS_FILE, TRIAL_FILE, TRAINING_FILE, MODEL_FOLDER, HISTORY_FILE, SENTENCES_FILE),
    *(DEV_F1_FILE, TENSORBOARD_FOLDER),
    *(CHECKPOINT_FILE, DAMAGED_CHECKPOINT_FILE, *TREE_FILES, FORMS_FILE, FAILURE_FILE, DATA_FILE),
)
"""A run's results, in the order of deletion: without its record a run never counts as finished."""


def walk(root: Path, on_error: Callable[[OSError], None]) -> Iterator[tuple[Path, set[str]]]:
    """Each folder under `root` with the names of its files, in order, and once each.

    Links are followed. Hidden folders and a tuning run's trials are not entered.
    """
    seen = set()
    for name, folders, files in os.walk(root, onerror=on_error, followlinks=True):
        status = os.stat(name)  # noqa: PTH116 (a Path for each of thousands of folders is slow)
        if (inode := (status.st_dev, status.st_ino)) in seen:
            folders.clear()
            continue
        seen.add(inode)
        skipped = {TRIALS_FOLDER} if JOURNAL_FILE in files else set()
        folders[:] = sorted(each for each in folders if each not in skipped and each[0] != ".")
        yield Path(name), set(files)


def finished_run_of(path: Path) -> Path | None:
    """The finished run that `path` is, or in which `path` is a file of trees."""
    folder = path.parent if path.name in TREE_FILES else path
    return folder if (folder / METRICS_FILE).exists() and (folder / DATA_FILE).exists() else None


def read_failure(folder: Path) -> str | None:
    """Why the run's last attempt failed, if it did."""
    with suppress(TreebenchError):
        return " ".join(line for _, line in read_lines(folder / FAILURE_FILE)) or None
    return None


def locked(folder: Path, busy: str | None = None) -> AbstractContextManager[None]:
    """Be the only process that writes in this run's folder."""
    from treebench.support.locks import holding  # filelock is slow to import.

    return holding(
        folder / _LOCK_FILE, busy or f"{folder} is busy: another process is running there"
    )


def is_busy(folder: Path) -> bool:
    """Whether a live process is working in this run's folder."""
    from treebench.support.locks import is_held

    return is_held(folder / _LOCK_FILE)


def remove(path: Path) -> None:
    """Delete a file, a link or a whole folder, if it exists."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def checksum(path: Path) -> int:
    """The CRC-32 of a file. It is quick enough to check the trees of thousands of runs."""
    return zlib.crc32(path.read_bytes())
