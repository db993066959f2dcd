"""A run from start to finish, and a tuning trial, which is only its first stage."""

import logging
import time
from collections.abc import Sequence
from pathlib import Path

from treebench.config import RunConfig
from treebench.config.models import import_parser, source_digest
from treebench.config.teachers import teacher_configs
from treebench.data.prepare.corpus import Corpus
from treebench.experiment import overlap, prediction, text_trees, training
from treebench.experiment.claiming import check_owner, claimed, make_once
from treebench.experiment.recording import record
from treebench.experiment.run_log import logged
from treebench.store.record import RunRecord, read_record
from treebench.store.run_folder import CHECKPOINT_FILE, METRICS_FILE, TRIAL_FILE, is_busy
from treebench.support.errors import DamagedFile, TreebenchError

log = logging.getLogger(__name__)

_WAIT_S = 5


def run(config: RunConfig, donors: Sequence[Path] | None = None) -> RunRecord:
    """Train, predict and record. An interrupted run is resumed, and a finished one only read.

    `donors` are the only runs whose training it may reuse. By default that is any run, or under
    `force=true` none.
    """
    started = time.monotonic()
    _check_model(config)
    allowed = () if donors is None and config.general.force else donors

    def make(working: RunConfig, corpus: Corpus) -> None:
        text_trees.check_folder(config, corpus)
        text_trees.discard(working, corpus)
        held_out = prediction.HeldOut.of(config, corpus)
        training.check_lengths(config, "test", held_out.sentences)
        if config.parser_class:
            _train_teachers(config)
            overlap.record_sentences(working, corpus)
            parser, learnt = training.trained_model(working, corpus, allowed)
            predictions = prediction.parse_held_out(config, parser, corpus, held_out)
        else:
            learnt, predictions = training.NOTHING, prediction.oracle(held_out)
        record(working, corpus, learnt, held_out, predictions, started)

    result = make_once(config, make)
    if not config.trainer.keep_checkpoint and (config.folder / CHECKPOINT_FILE).exists():
        (config.folder / CHECKPOINT_FILE).unlink()
    if result.test.raw is None and result.test.postprocessed is None:
        text_trees.write(config)
    return result


def run_trial(config: RunConfig) -> float:
    """Train for tuning, and return the model's objective on dev. The test set is not read."""
    _check_model(config)
    objective = config.parser_class and config.parser_class.tuning_objective()
    if not objective:
        raise TreebenchError(f"{config.model_name} has no perplexity, so it cannot be tuned")
    path = config.folder / TRIAL_FILE
    check_owner(config)
    with claimed(config, corpus := config.corpus()):
        try:
            learnt = training.read_training_file(path) if path.exists() else None
        except DamagedFile as error:
            log.warning("%s; training again", error)
            learnt = None
        if not learnt:
            with logged(config.folder):
                _train_teachers(config)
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
    check_owner(config, corpus or config.corpus())
    try:
        return read_record(config.folder)
    except DamagedFile:
        return None


def _train_teachers(student: RunConfig) -> None:
    """Make the run of each teacher that is a model's name, or wait for the job that makes it."""
    for config in teacher_configs(student).values():
        while not finished(config):
            try:
                run(config)
            except TreebenchError:
                if not (is_busy(config.folder) or finished(config)):
                    raise
                time.sleep(_WAIT_S)


def _check_model(config: RunConfig) -> None:
    """Find what is wrong with the model before any data is read or any folder made."""
    general = config.general
    name, kind = config.model_name, config.parser_class
    if general.train_trees and not config.learns_from_trees:
        raise TreebenchError(f"train_trees is for supervised parsers, and {name} is none")
    if general.teacher and not (config.learns_from_trees or (kind and kind.takes_teachers)):
        raise TreebenchError(
            f"teacher is for supervised parsers and the neural grammars, and {name} is neither"
        )
    if config.parser_class:
        parser = training.new_parser(config)
        if config.learns_from_trees:
            from treebench.experiment import supervision  # Other runs are spared numba's import.

            supervision.check(config, parser)
    source = config.provenance.source
    if source and source != source_digest(import_parser(config.target)):
        raise TreebenchError(
            f"the code of {config.target} has changed since this run was submitted; "
            "give the same command again to run the new code"
        )
