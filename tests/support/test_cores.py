"""A run takes its job's cores, and not its node's."""

import os

import pytest

from treebench.support.cores import default_threads, usable_cores


@pytest.mark.parametrize(
    ("slurm", "openmp", "cores", "threads"),
    [("", "", 6, 6), ("4", "", 4, 4), ("64", "2", 6, 2), ("4", "8,2", 4, 4)],
)
def test_the_least_limit_counts(monkeypatch, slurm, openmp, cores, threads):
    monkeypatch.setattr(os, "cpu_count", lambda: 128)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(6)), raising=False)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", slurm)
    monkeypatch.setenv("OMP_NUM_THREADS", openmp)
    assert (usable_cores(), default_threads()) == (cores, threads)
