"""The last stage of a run: its files, and the record that marks it as finished."""

import math
import time

from treebench.config import RunConfig, digest
from treebench.data.prepare.corpus import Corpus
from treebench.eval.signature import Signature
from treebench.experiment import machine
from treebench.experiment.prediction import HeldOut, Predictions, results, write_trees
from treebench.parsers.base import Training
from treebench.store.identity import without
from treebench.store.record import (
    Origin,
    RunRecord,
    Timing,
    TrainingFacts,
    write_record,
)
from treebench.store.run_folder import HISTORY_FILE, MODEL_FOLDER, PARTS, checksum
from treebench.support.files import write_lines

# What may differ between the runs of one row. Tables tell versions of `source` apart themselves.
_WITHIN_A_GROUP = ("seed", "source", "trained_on.model")


def record(
    config: RunConfig,
    corpus: Corpus,
    training: Training,
    held_out: HeldOut,
    predictions: Predictions,
    started: float,
) -> None:
    """Write the trees and the record. `started` is the `time.monotonic` of this attempt's start."""
    folder, general = config.folder, config.general
    write_trees(folder, held_out, predictions)
    (folder / MODEL_FOLDER).mkdir(exist_ok=True)
    if not (folder / HISTORY_FILE).exists():
        write_lines(folder / HISTORY_FILE, [])
    train_wall_s = training.wall_s or 0
    dev = {name: float(value) for name, value in training.dev.items() if math.isfinite(value)}
    origin = config.provenance.trained_on
    finished = RunRecord(
        signature=str(Signature.of(config.protocol, config.setting.name, held_out.gold)),
        model=config.model_name,
        title=config.title,
        kind=config.kind,
        dataset=config.treebank.name,
        setting=config.setting.name,
        protocol=config.protocol.name,
        seed=general.seed,
        split=config.provenance.split,
        test_in_train=corpus.test_in_train,
        test=results(config, held_out, predictions),
        dev={"perplexity": None, **dev},
        timing=Timing(
            train_cpu_s=training.cpu_s,
            train_sentences=training.sentences,
            train_wall_s=train_wall_s,
            parse_cpu_s=predictions.cpu_s,
            parse_sentences=len(held_out.sentences),
            peak_memory_mb=machine.peak_memory_mb(),
            wall_s=max(time.monotonic() - started, train_wall_s),
        ),
        training=TrainingFacts(
            epochs=training.epochs,
            steps=training.steps,
            stopped_by=training.stopped_by,
            budget_cut=training.budget_cut,
            notes=training.notes,
        ),
        group=digest([without(config.identity(), _WITHIN_A_GROUP), corpus.digest])[:12],
        variant=config.variant(),
        source=config.provenance.source,
        revision=config.revision,
        checksums={
            name: checksum(folder / name) for name in PARTS.values() if (folder / name).exists()
        },
        trained_on=Origin(**without(origin, ["model"])) if origin else None,
        imported=config.provenance.imported,
        uses_seed=config.uses_seed,
        limit_eval=general.limit_eval,
        synthetic=config.treebank.layout == "demo",
        versions=machine.versions(),
        hardware=machine.hardware(),
    )
    write_record(folder, finished)
