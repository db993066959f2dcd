"""Several runs in one Slurm job, each in a process of its own, so that they share its GPU."""

import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from types import FrameType

import submitit

from treebench.support.errors import TreebenchError
from treebench.sweeps.execution.worker import Report, Worker, explain

_WARNING = signal.SIGUSR2
"""Slurm sends this signal before the time limit, and submitit answers by requeueing the job."""
_STOPPED = 128 + _WARNING


@dataclass
class SharedJob(submitit.helpers.Checkpointable):
    workers: list[Worker]
    grace_s: float
    """How long the workers may take to save, once the job has been warned."""

    def __call__(self) -> None:
        # torch is imported once, before the fork, and not by each run from a network file system.
        import torch  # noqa: F401

        # After a requeue, a worker that has finished or failed is left as it is.
        processes = _Processes([worker for worker in self.workers if _has_work_left(worker)])
        try:
            processes.run(self.grace_s)
            if processes.warned and any(map(_has_work_left, self.workers)):
                signal.raise_signal(_WARNING)
        except Exception as error:
            for worker in filter(_has_work_left, self.workers):
                _report_for(worker, explain(error), interrupted=True)
            raise
        if failed := sum(not Report.read(worker.report).succeeded for worker in self.workers):
            raise TreebenchError(f"{failed} of this job's {len(self.workers)} runs failed")


class _Processes:
    def __init__(self, workers: list[Worker]) -> None:
        self.workers = workers
        self.running: dict[BaseProcess, Worker] = {}
        self.warned = False

    def run(self, grace_s: float) -> None:
        """Return when all have ended or, after a warning, have saved their work."""
        caught = {_WARNING, signal.SIGTERM}
        # The signals are blocked, so that none falls between a fork and the new process's handler.
        signal.pthread_sigmask(signal.SIG_BLOCK, caught)
        for worker in self.workers:
            # Forking is safe, as this process never touches the GPU.
            process = multiprocessing.get_context("fork").Process(target=_work, args=[worker])
            process.start()
            self.running[process] = worker
        previous = {number: signal.signal(number, self._pass_on) for number in caught}
        signal.pthread_sigmask(signal.SIG_UNBLOCK, caught)
        try:
            self._wait_until(lambda: self.warned)
            deadline = time.monotonic() + grace_s
            self._wait_until(lambda: time.monotonic() > deadline)
        finally:
            # A worker that is stuck must not cost the others their requeue.
            for straggler in self.running:
                straggler.kill()
                straggler.join()
            for number, handler in previous.items():
                signal.signal(number, handler)

    def _pass_on(self, number: int, frame: FrameType | None = None) -> None:
        """Pass a signal to the workers. On SIGTERM each saves and carries on, as in its own job."""
        self.warned |= number == _WARNING
        for process in self.running:
            if process.pid and process.is_alive():
                os.kill(process.pid, number)

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        while self.running and not condition():
            wait([process.sentinel for process in self.running], timeout=1)
            for process in [each for each in self.running if each.exitcode is not None]:
                worker = self.running.pop(process)
                if process.exitcode == _STOPPED:
                    # Slurm has warned the worker before it warned this process.
                    if not self.warned:
                        self._pass_on(_WARNING)
                elif not self.warned and _has_work_left(worker):
                    _report_for(worker, _describe_exit(process.exitcode or 0))


def _work(worker: Worker) -> None:
    def stop(number: int, frame: FrameType | None) -> None:
        # The warning may come twice: from Slurm, and from the job's first process.
        signal.pthread_sigmask(signal.SIG_BLOCK, {_WARNING})
        sys.exit(_STOPPED)

    signal.signal(_WARNING, stop)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {_WARNING, signal.SIGTERM})
    worker()


def _has_work_left(worker: Worker) -> bool:
    report = Report.read(worker.report)
    return report.ended is None or report.interrupted


def _report_for(worker: Worker, error: str, interrupted: bool = False) -> None:
    report = Report.read(worker.report)
    report.error, report.ended, report.interrupted = error, time.time(), interrupted
    report.write(worker.report)


def _describe_exit(status: int) -> str:
    if status == -signal.SIGKILL:
        return "its process was killed, by hand or for lack of memory"
    how = f"signal {-status}" if status < 0 else f"status {status}"
    return f"its process ended with {how}, without a result"
