"""A run from start to finish, and a tuning trial, which is only its first stage."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from treebench.config import RunConfig
from treebench.config.models import import_parser, source_digest
from treebench.data.prepare.corpus import Corpus
from treebench.experiment import prediction, run_folder, text_trees, training
from treebench.experiment.recording import record
from treebench.store.record import RunRecord, read_record
from treebench.store.run_folder import CHECKPOINT_FILE, METRICS_FILE, TRIAL_FILE, locked
from treebench.support.errors import DamagedFile, TreebenchError

log = logging.getLogger(__name__)


def run(config: RunConfig, donors: Sequence[Path] | None = None) -> RunRecord:
    """Train, predict and record. An interrupted run is resumed, and a finished one only read.

    `donors` are the only runs whose training it may reuse. None allows any.
    """
    started = time.monotonic()
    _check_model(config)
    with occupying(config) as corpus:
        result = already_finished(config)
        is_new = not result
        if not result:
            text_trees.check_folder(config, corpus)
            with run_folder.logged(config.folder):
                held_out = prediction.HeldOut.of(config, corpus)
                training.check_lengths(config, "test", held_out.sentences)
                if config.parser_class:
                    allowed = () if config.general.force else donors
                    parser, learnt = training.trained_model(config, corpus, allowed)
                    predictions = prediction.parse_held_out(config, parser, corpus, held_out)
                else:
                    learnt, predictions = training.NOTHING, prediction.oracle(held_out)
                result = record(config, corpus, learnt, held_out, predictions, started)
        if not config.trainer.keep_checkpoint:
            (config.folder / CHECKPOINT_FILE).unlink(missing_ok=True)
        text_trees.write(config, corpus, is_new=is_new)
        return result


def run_trial(config: RunConfig) -> float:
    """Train for tuning, and return the model's objective on dev. The test set is not read."""
    _check_model(config)
    objective = config.parser_class and config.parser_class.tuning_objective()
    if not objective:
        raise TreebenchError(f"{config.model_name} has no perplexity, so it cannot be tuned")
    path = config.folder / TRIAL_FILE
    with occupying(config) as corpus:
        try:
            learnt = training.read_training_file(path) if path.exists() else None
        except DamagedFile as error:
            log.warning("%s; training again", error)
            learnt = None
        if not learnt:
            with run_folder.logged(config.folder):
                learnt = training.train(config, training.new_parser(config, corpus), corpus)
                training.write_training(path, learnt)
        (config.folder / CHECKPOINT_FILE).unlink(missing_ok=True)
    if objective not in learnt.dev:
        raise TreebenchError(f"{config.model_name} reported no dev {objective} to be tuned by")
    return learnt.dev[objective]


def finished(config: RunConfig, corpus: Corpus | None = None) -> RunRecord | None:
    """The run's record, if it has a sound one. A folder that is another's is refused."""
    if not (config.folder / METRICS_FILE).exists():
        return None
    run_folder.check_owner(config, corpus or config.corpus())
    try:
        return read_record(config.folder)
    except DamagedFile:
        return None


def discard(config: RunConfig) -> None:
    """Delete the run's results, so that it starts afresh."""
    forced = RunConfig({**config.values, "force": True, "out": str(config.folder)})
    if config.folder.exists():
        with locked(config.folder):
            run_folder.check_owner(forced)
            run_folder.clear(config)


@contextmanager
def occupying(config: RunConfig) -> Iterator[Corpus]:
    """Take the run's folder, unless it is the user's, or another process's or run's."""
    folder = config.folder
    run_folder.check_owner(config)
    corpus = config.corpus()
    with locked(folder):
        run_folder.check_owner(config, corpus)
        # A forced run that was interrupted goes on, like any other.
        is_finished = (folder / METRICS_FILE).exists()
        if config.general.force and (is_finished or run_folder.staleness(config, corpus)):
            log.info("starting again, over the run in %s", folder)
            run_folder.clear(config)
        run_folder.describe(config, corpus)
        yield corpus


def already_finished(config: RunConfig) -> RunRecord | None:
    """The record that the folder holds, with a word to say so."""
    if not (config.folder / METRICS_FILE).exists():
        return None
    try:
        result = read_record(config.folder)
    except DamagedFile as error:
        log.warning("%s; making it again", error)
        return None
    log.info("%s is already finished; force=true would do it again", config.folder)
    if config.general.source and not result.source:
        log.warning("that run did not record its parser's code, which may have changed since")
    return result


def _check_model(config: RunConfig) -> None:
    """Find what is wrong with the model before any data is read or any folder made."""
    general = config.general
    for key, value in ("train_trees", general.train_trees), ("teacher", general.teacher):
        if value and not config.learns_from_trees:
            raise TreebenchError(
                f"{key} is for supervised parsers, and {config.model_name} is none"
            )
    if config.parser_class:
        parser = training.new_parser(config)
        if config.learns_from_trees:
            from treebench.experiment import supervision  # Other runs are spared numba's import.

            supervision.check(config, parser)
    source = general.source
    if source and source != source_digest(import_parser(config.target)):
        raise TreebenchError(
            f"the code of {config.target} has changed since this run was submitted; "
            "give the same command again to run the new code"
        )
