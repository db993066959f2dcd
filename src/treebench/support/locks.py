"""Locks between processes, which may run on different nodes and may die without notice."""

import errno
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLease, Timeout

from treebench.support.errors import TreebenchError

log = logging.getLogger(__name__)

LEASE_S = 120.0
"""Without `flock`, a lock is a file that its holder must touch at least this often."""

# `is_held` takes the lock for a moment, and a try to take it must outlast that.
_PATIENCE_S = 2
_NO_FLOCK = {errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, 524}  # Cray's DVS gives 524, ENOTSUPP.


@contextmanager
def holding(path: Path, busy: str | None = None) -> Iterator[None]:
    """Hold the lock `path`. If another process has it, wait; or, given `busy`, fail with that."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = _acquire(path, waits=busy is None)
    except Timeout:
        raise TreebenchError(busy) from None
    try:
        yield
    finally:
        lock.release()


def is_held(path: Path) -> bool:
    """Whether a live process holds the lock."""
    if not path.exists():
        return False
    try:
        with FileLock(path, timeout=0, fallback_to_soft=False):
            return False
    except Timeout:
        return True
    except OSError as error:
        # Any other error means someone else's folder, or a read-only copy.
        return error.errno in _NO_FLOCK and _is_renewed(_lease(path))


def _acquire(path: Path, waits: bool) -> BaseFileLock:
    # filelock's own fallback is a file that stays for ever when its holder's node dies.
    lock: BaseFileLock = FileLock(path, fallback_to_soft=False)
    try:
        lock.acquire(timeout=-1 if waits else _PATIENCE_S)
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
        path.touch()
        lease = _lease(path)
        if lease.exists():
            log.info("%s: waiting to see whether its holder is alive", lease)
        lock = SoftFileLease(lease, lease_duration=LEASE_S)
        lock.acquire(timeout=-1 if waits else 1.25 * LEASE_S, poll_interval=LEASE_S / 100)
    return lock


def _lease(path: Path) -> Path:
    return path.with_name(f"{path.name}.lease")


def _is_renewed(lease: Path) -> bool:
    try:
        return time.time() - lease.stat().st_mtime < LEASE_S
    except FileNotFoundError:
        return False
