"""The tuning loop, with trials that end when and how the test says."""

import errno
import math
import os

import pytest

from treebench.support.errors import TreebenchError
from treebench.sweeps.execution.failures import explain_lost_job
from treebench.sweeps.execution.tickets import State, Ticket
from treebench.sweeps.execution.worker import Report
from treebench.sweeps.search.journal import read_journal
from treebench.sweeps.search.proposals import propose
from treebench.sweeps.search.space import Choice, Range, Space
from treebench.sweeps.search.tuning import (
    MOST_ATTEMPTS,
    MOST_FAILURES_IN_A_ROW,
    Budget,
    Search,
    Tuning,
)

BOWL = Space({"x": Range(0, 1), "lr": Range(1e-5, 1, log=True), "side": Choice(["a", "b"])})
START = {"x": 0.9, "lr": 0.5, "side": "a"}
DAY = 24 * 3600


def bowl(options, folder=None):
    distance = (options["x"] - 0.3) ** 2 + (math.log10(options["lr"]) / 5 + 0.6) ** 2
    return math.exp(distance + 0.2 * (options["side"] == "a"))


class Queue(list):
    add = list.append


def start(folder, budget, space=BOWL, first=START):
    queue = Queue()
    return Tuning(Search(folder, "one", space, first, bowl), budget, queue, lambda _: None), queue


def finish(queue):
    while queue:
        job = queue.pop(0)
        job.end(Report(value=job.work()))


def test_it_keeps_trials_in_flight_and_finds_the_bottom(tmp_path):
    tuning, queue = start(tmp_path, Budget(trials=25, days=None, parallel=3))
    assert len(queue) == 3
    # The first trial has the highest learning rate, and diverges.
    queue.pop(0).end(Report(value=1e300))
    assert len(queue) == 3
    finish(queue)
    assert read_journal(tmp_path) == tuning.trials
    assert tuning.trials[0].options == START
    assert len({str(trial.options) for trial in tuning.trials}) == 25
    assert tuning.best.value < 1.005


def test_a_restart_proposes_what_the_first_driver_would_have(tmp_path):
    for folder, trials in ("whole", 9), ("parts", 7), ("parts", 9):
        finish(start(tmp_path / folder, Budget(trials, None, 1))[1])
    assert read_journal(tmp_path / "parts") == read_journal(tmp_path / "whole")


def test_running_trials_push_proposals_apart():
    space = Space({"x": Range(0, 1), "y": Range(0, 1)})
    points = [(0.1, 0.1), (0.9, 0.1), (0.1, 0.9), (0.9, 0.9), (0.5, 0.4), (0.3, 0.6)]
    finished = [({"x": x, "y": y}, math.sin(9 * x) + math.cos(7 * y)) for x, y in points]
    first = propose(space, finished, [], [], seed=1)
    second = propose(space, finished, [], [first], seed=1)
    assert math.dist(first.values(), second.values()) > 0.05


def test_only_time_with_a_trial_under_way_counts_against_the_budget(tmp_path):
    tuning, queue = start(tmp_path, Budget(trials=None, days=5, parallel=2))
    for started, ended, in_flight in (1, 4, 2), (2, 5, 2), (100, 100.5, 2), (100, 101, 1):
        queue.pop(0).end(Report(started=started * DAY, ended=ended * DAY, value=2))
        assert len(queue) == in_flight
    finish(queue)
    assert tuning.is_over and not tuning.fault
    assert not start(tmp_path, tuning.budget)[1]


def test_it_ends_when_a_small_space_is_used_up(tmp_path):
    space = Space({"x": Range(0, 3, step=1), "lr": Choice([0.1, 1]), "side": Choice(["a", "b"])})
    tuning, queue = start(tmp_path, Budget(99, None, 2), space, {"x": 0, "lr": 1, "side": "a"})
    finish(queue)
    assert len({str(trial.options) for trial in tuning.trials}) == len(tuning.trials) == 16


def test_a_fault_in_every_trial_does_not_use_up_the_budget(tmp_path):
    tuning, queue = start(tmp_path, Budget(12, None, 1))
    while queue:
        queue.pop().end(Report(value=math.inf))
    assert len(tuning.failed) == MOST_FAILURES_IN_A_ROW
    assert "in a row failed" in tuning.fault
    tuning, queue = start(tmp_path, tuning.budget)
    finish(queue)
    assert len(tuning.trials) == 12 and not tuning.fault


def raising(error):
    report = Report()
    report.fail(error)
    return report


def lost(state):
    loss = explain_lost_job(Ticket("name", 0, None, 0, "no/such/folder", "7"), State(state))
    return Report(error=loss.cause, blameless=loss.blameless)


@pytest.mark.parametrize(
    ("report", "attempts"),
    [
        (raising(OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))), MOST_ATTEMPTS),
        (raising(TreebenchError(f"checkpoint: {os.strerror(errno.EDQUOT)}")), MOST_ATTEMPTS),
        (lost("NODE_FAIL"), MOST_ATTEMPTS),
        (lost(None), MOST_ATTEMPTS),
        (lost("OUT_OF_MEMORY"), 1),
        (lost("CANCELLED"), 1),
        (raising(TreebenchError("training diverged: the loss is nan")), 1),
    ],
)
def test_a_trial_is_tried_again_only_if_a_disk_or_a_node_failed_it(tmp_path, report, attempts):
    tuning, queue = start(tmp_path, Budget(1, None, 1))
    for _ in range(attempts):
        queue.pop().end(report)
    assert not queue and [trial.error for trial in tuning.failed] == [report.error]

    tuning, queue = start(tmp_path, tuning.budget)
    finish(queue)
    [trial] = read_journal(tmp_path)
    assert (trial.status, trial.options) == ("finished" if attempts > 1 else "failed", START)


def test_an_objective_that_is_no_perplexity_is_minimised_as_it_is(tmp_path):
    search = Search(tmp_path, "one", BOWL, START, lambda x, _: bowl(x) - 9, objective="risk")
    tuning = Tuning(search, Budget(8, None, 1), queue := Queue(), lambda _: None)
    finish(queue)
    assert not tuning.failed
    assert tuning.best.value == min(bowl(trial.options) for trial in read_journal(tmp_path)) - 9


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"}\n", b"\n", "trials.jsonl:1: this record is damaged"),
        (b'"finished"', b'"done"', "damaged .status"),
        (b'"format": 2', b'"format": 3', "upgrade treebench"),
    ],
)
def test_a_damaged_journal_is_named(tmp_path, old, new, message):
    finish(start(tmp_path, Budget(1, None, 1))[1])
    path = tmp_path / "trials.jsonl"
    trials, clean = read_journal(tmp_path), path.read_bytes()
    path.write_bytes(b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n\r\n"))
    assert read_journal(tmp_path) == trials
    path.write_bytes(clean.replace(old, new))
    with pytest.raises(TreebenchError, match=message):
        read_journal(tmp_path)
