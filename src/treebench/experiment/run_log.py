"""A run's `log.txt`, and the `failure.txt` that a failed attempt leaves."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from treebench.store.run_folder import FAILURE_FILE, LOG_FILE
from treebench.support.errors import TreebenchError
from treebench.support.files import write_lines


class _RunLog(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """Ignore the error: the line is on standard error too, and a full disk stops a save."""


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
