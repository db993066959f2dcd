"""The tuning loop: whenever a trial ends, record it and start the next."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from treebench.store.run_folder import JOURNAL_FILE
from treebench.support.errors import TreebenchError
from treebench.support.files import shown
from treebench.support.options import Count, Positive, check_options
from treebench.sweeps.execution.launchers import Needs
from treebench.sweeps.execution.pool import Job, Pool
from treebench.sweeps.execution.tickets import Ticket
from treebench.sweeps.execution.worker import Report
from treebench.sweeps.search.journal import (
    PERPLEXITY,
    Trial,
    best_trial,
    describe,
    is_valid_result,
    read_journal,
    seconds_spent,
    write_journal,
)
from treebench.sweeps.search.space import Options, Space

log = logging.getLogger(__name__)

MOST_FAILURES_IN_A_ROW = 10
MOST_ATTEMPTS = 3
"""How often one command tries a trial that a disk or a node keeps failing."""


@dataclass(frozen=True)
class Budget:
    """The limits of a search. No trial starts once either is reached, but running ones finish."""

    trials: Count | None
    days: Positive | None
    parallel: Count

    def __post_init__(self) -> None:
        check_options(self, "hydra.sweeper.")
        if self.trials is None and self.days is None:
            raise TreebenchError("tuning needs a limit: hydra.sweeper.trials or hydra.sweeper.days")

    def __str__(self) -> str:
        limits = (self.trials and f"{self.trials} trials", self.days and f"{self.days:g} days")
        return "at most " + " or ".join(str(limit) for limit in limits if limit)

    def is_spent(self, trials: list[Trial]) -> bool:
        return len(trials) >= (self.trials or math.inf) or (
            seconds_spent(trials) >= 24 * 3600 * (self.days or math.inf)
        )


@dataclass(frozen=True)
class Search:
    folder: Path
    digest: str
    space: Space
    defaults: Options
    """The options of the first trial."""
    run_trial: Callable[[Options, Path], float]
    """Trains with options in a folder, and returns the objective. It must be able to resume."""
    needs: Needs = field(default_factory=Needs)
    seed: int = 1
    objective: str = PERPLEXITY
    """The name of what is minimised."""
    former_digests: Collection[str] = ()
    """What an earlier release has called this search."""

    def trials(self) -> list[Trial]:
        trials = read_journal(self.folder)
        if any(trial.search not in {self.digest, *self.former_digests} for trial in trials):
            raise TreebenchError(
                f"{self.folder / JOURNAL_FILE}: these trials belong to another config or search "
                "space; choose another hydra.sweep.dir"
            )
        for trial in trials:
            trial.search = self.digest
        return trials


class Tuning:
    def __init__(
        self, search: Search, budget: Budget, pool: Pool, on_change: Callable[["Tuning"], None]
    ) -> None:
        """Add trials to the pool. `on_change` is called now, and after each trial has ended."""
        self.search, self.budget, self.pool, self.on_change = search, budget, pool, on_change
        self.trials = search.trials()
        self._failures_in_a_row = 0
        self._gave_up = False
        self._attempts = Counter[int]()
        for trial in self.trials:
            if trial.status == "failed" and trial.blameless:
                self._try_again(trial)
            elif trial.status == "open":
                pool.add(_TrialJob(self, trial))
        self._start_trials()

    @property
    def best(self) -> Trial | None:
        return best_trial(self.trials)

    @property
    def failed(self) -> list[Trial]:
        return self._with_status("failed")

    @property
    def is_over(self) -> bool:
        return not self._with_status("open")

    @property
    def fault(self) -> str | None:
        """Why its best trial, once it is over, cannot be taken for the result."""
        if self._gave_up and not self.budget.is_spent(self.trials):
            return (
                f"tuning stopped, as {MOST_FAILURES_IN_A_ROW} trials in a row failed; "
                "mend the cause, and the same command goes on"
            )
        if not self.best:
            return "every trial failed; mend the cause, and delete the folder or allow more trials"
        return None

    def save(self) -> None:
        write_journal(self.search.folder, self.trials)

    def record(self, trial: Trial, report: Report) -> None:
        trial.started, trial.ended, trial.error = report.started, report.ended, report.error
        trial.blameless = report.blameless
        if not trial.error and not is_valid_result(trial.objective, report.value):
            trial.error = f"its {trial.objective} is {report.value}"
        self._attempts[trial.number] += 1
        if trial.blameless and self._attempts[trial.number] < MOST_ATTEMPTS:
            self._try_again(trial)
            return
        if trial.error:
            trial.status = "failed"
            self._failures_in_a_row += 1
            # A fault that all trials share would use up the budget in minutes.
            self._gave_up |= self._failures_in_a_row >= MOST_FAILURES_IN_A_ROW
            outcome = f"failed: {trial.error}"
        else:
            trial.status, trial.value = "finished", report.value
            self._failures_in_a_row = 0
            outcome = describe(trial.objective, trial.value)
            if trial is self.best:
                outcome += ", the best so far"
        self.save()
        log.info("%s: %s", shown(trial.folder(self.search.folder)), outcome)
        self._start_trials()

    def _try_again(self, trial: Trial) -> None:
        log.info(
            "%s: trying again, after: %s", shown(trial.folder(self.search.folder)), trial.error
        )
        trial.status, trial.error, trial.blameless, trial.job = "open", None, False, None
        self.save()
        self.pool.add(_TrialJob(self, trial))

    def _start_trials(self) -> None:
        while (
            len(self._with_status("open")) < self.budget.parallel
            and not self.budget.is_spent(self.trials)
            and not self._gave_up
            and (options := self._next_options()) is not None
        ):
            number = max((trial.number + 1 for trial in self.trials), default=0)
            trial = Trial(number, self.search.digest, options, objective=self.search.objective)
            # The folder of a trial whose line was deleted holds other options.
            while self.trials and trial.folder(self.search.folder).exists():
                trial.number += 1
            self.trials.append(trial)
            self.save()
            self.pool.add(_TrialJob(self, trial))
        self.on_change(self)

    def _next_options(self) -> Options | None:
        if not self.trials:
            return self.search.defaults
        # The import is here, as scikit-learn takes a second that grids and jobs need not spend.
        from treebench.sweeps.search.proposals import propose

        # A full disk says nothing about a trial's options, and the next command tries it again.
        unlucky = [trial for trial in self.failed if trial.blameless]
        options = propose(
            self.search.space,
            [(trial.options, _loss(trial)) for trial in self._with_status("finished")],
            [trial.options for trial in self.failed if trial not in unlucky],
            [trial.options for trial in (*self._with_status("open"), *unlucky)],
            self.search.seed,
        )
        if options is None and self.is_over:
            log.info("%s: every point of the search space has been tried", self.search.folder)
        return options

    def _with_status(self, status: str) -> list[Trial]:
        return [trial for trial in self.trials if trial.status == status]


def _loss(trial: Trial) -> float:
    """The value that the search minimises. Perplexities differ by factors, so it is their log."""
    assert trial.value is not None
    return math.log(trial.value) if trial.objective == PERPLEXITY else trial.value


class _TrialJob(Job):
    tries_again = False

    def __init__(self, tuning: Tuning, trial: Trial) -> None:
        self.tuning, self.trial = tuning, trial
        search = tuning.search
        self.name, self.needs = shown(trial.folder(search.folder)), search.needs
        self.work = partial(search.run_trial, trial.options, trial.folder(search.folder).absolute())

    def ticket(self) -> Ticket | None:
        return self.trial.job

    def keep(self, ticket: Ticket) -> None:
        self.trial.job = ticket
        self.tuning.save()

    def end(self, report: Report) -> None:
        self.tuning.record(self.trial, report)
