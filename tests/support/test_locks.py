"""The project's locks, with `flock` and on a file system that lacks it."""

import errno
import fcntl
import os
import socket
import time

import pytest

from treebench.support import locks
from treebench.support.errors import TreebenchError
from treebench.support.locks import holding, is_held


def lack_flock(monkeypatch, code=errno.ENOSYS):
    def flock(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(locks, "LEASE_S", 0.9)


@pytest.mark.parametrize("code", [None, errno.ENOSYS, errno.ENOLCK, 524])
def test_a_live_holder_keeps_others_out(tmp_path, monkeypatch, code):
    monkeypatch.setattr(locks, "_PATIENCE_S", 0)
    if code:
        lack_flock(monkeypatch, code)
    path = tmp_path / "new" / ".lock"
    assert not is_held(path)
    with holding(path):
        with pytest.raises(TreebenchError, match="in use"), holding(path, busy="in use"):
            pass
        assert is_held(path)
    assert not is_held(path)
    with holding(path, busy="in use"):
        assert is_held(path)


def test_without_flock_the_lock_of_a_dead_node_runs_out(tmp_path, monkeypatch):
    lack_flock(monkeypatch)
    path, lease = tmp_path / ".lock", tmp_path / ".lock.lease"
    with holding(path):
        claim = lease.read_text()
    assert socket.gethostname() in claim
    lease.write_text(claim.replace(socket.gethostname(), "another-node"))
    assert is_held(path)
    os.utime(lease, (time.time() - 5,) * 2)
    assert not is_held(path)
    with holding(path, busy="in use"):
        assert "another-node" not in lease.read_text()
