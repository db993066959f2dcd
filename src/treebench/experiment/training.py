"""The first stage of a run: get a trained model, and leave it in `model/`."""

import dataclasses
import logging
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from treebench.config import RunConfig
from treebench.data.prepare.corpus import Corpus
from treebench.data.trees.tree import Sentence
from treebench.experiment import reuse, teachers
from treebench.experiment.machine import check_device
from treebench.experiment.watching import watcher
from treebench.parsers.base import Parser, Training
from treebench.store import migrate
from treebench.store.formats import FORMAT
from treebench.store.record import read_record
from treebench.store.run_folder import MODEL_FOLDER, TRAINING_FILE, remove
from treebench.support.console import track
from treebench.support.errors import DamagedFile, TreebenchError
from treebench.support.files import read_json, write_json

log = logging.getLogger(__name__)

Item = TypeVar("Item")

NOTHING = Training(cpu_s=0, sentences=0, epochs=0, wall_s=0)
"""The training of the oracle, and of imported trees."""


def new_parser(config: RunConfig, corpus: Corpus | None = None) -> Parser:
    """An untrained parser for this run. Making one also checks the model's options."""
    runtime = dataclasses.replace(config.runtime(), folder=config.folder, progress=track)
    if corpus and config.protocol.vocabulary_size:
        runtime = dataclasses.replace(runtime, vocabulary=corpus.vocabulary)
    parser = config.build_parser(runtime)
    treebank = config.treebank
    if (
        parser.needs_tags
        and not config.learns_from_trees
        and treebank.text
        and not treebank.text_tags
    ):
        raise TreebenchError(
            f"{config.model_name} reads tags, which dataset.text lacks: write each token as "
            "word/TAG and pass dataset.text_tags=true, or use a model that reads words"
        )
    return parser


def limited(items: Sequence[Item], limit: int | None) -> list[Item]:
    """At most `limit` items, evenly spaced."""
    size = min(limit or len(items), len(items))
    return [items[number * len(items) // size] for number in range(size)]


def check_lengths(config: RunConfig, split: str, sentences: Sequence[Sentence]) -> None:
    kind = config.parser_class
    if kind and (longest := max(map(len, sentences), default=0)) > kind.token_limit:
        raise TreebenchError(
            f"a {split} sentence of {config.treebank.name} has {longest:,} tokens, and "
            f"{config.model_name} takes at most {kind.token_limit}; remove it from the treebank "
            "or split it"
        )


def trained_model(
    config: RunConfig, corpus: Corpus, donors: Sequence[Path] | None
) -> tuple[Parser, Training]:
    """This run's saved model, or another run's that was trained alike, or else a new one."""
    folder = config.folder
    for source in folder, *reuse.trained_alike(config, corpus, donors):
        if not ((source / TRAINING_FILE).exists() or source != folder):
            continue
        parser = new_parser(config, corpus)
        try:
            training = read_training(source)
            parser.load(source / MODEL_FOLDER)
        except TreebenchError as error:
            log.warning("not reusing a saved model: %s", error)
            continue
        log.info("using the model that was trained in %s", source)
        if source != folder:
            adopt(source, folder, training)
        return parser, training

    reuse.continue_shorter_run(config, corpus, donors)
    parser = new_parser(config, corpus)
    training = train(config, parser, corpus)
    remove(folder / TRAINING_FILE)
    remove(folder / MODEL_FOLDER)
    (folder / MODEL_FOLDER).mkdir()
    parser.save(folder / MODEL_FOLDER)
    write_training(folder / TRAINING_FILE, training)
    return parser, training


def train(config: RunConfig, parser: Parser, corpus: Corpus) -> Training:
    check_device(parser, to_train=True)
    check_lengths(config, "training", corpus.train)
    dev = limited(corpus.dev, config.general.limit_eval)
    where = "" if parser.wants_gpu else ", on the CPU"
    log.info("training %s in %s%s", config.model_name, config.folder, where)
    started, cpu_started = time.monotonic(), time.process_time()
    if config.learns_from_trees:
        from treebench.experiment import supervision

        training = supervision.train(config, parser, corpus)
    else:
        sentences = corpus.train
        if config.general.teacher:
            sentences = teachers.attach_spans(config, corpus)
        with watcher(config, parser, corpus) as watch:
            parser.runtime = dataclasses.replace(parser.runtime, watch=watch)
            training = parser.train(sentences, dev) or Training(
                cpu_s=time.process_time() - cpu_started, sentences=len(sentences)
            )
    if training.wall_s is None:
        training = dataclasses.replace(training, wall_s=time.monotonic() - started)
    if dev and "perplexity" not in training.dev and parser.is_language_model():
        perplexity = parser.perplexity(dev)
        if perplexity is not None:
            training = dataclasses.replace(training, dev={**training.dev, "perplexity": perplexity})
    return training


def adopt(source: Path, folder: Path, training: Training) -> None:
    """Make another run's model this run's own, so that either folder can be deleted."""
    reuse.copy_model(source, folder)
    notes = {**training.notes, "model_from": source.name}
    write_training(folder / TRAINING_FILE, dataclasses.replace(training, notes=notes))


def write_training(path: Path, training: Training) -> None:
    write_json(path, {"format": FORMAT, **dataclasses.asdict(training)})


def read_training(folder: Path) -> Training:
    """What the training of a folder's model reported."""
    if (folder / TRAINING_FILE).exists():
        return read_training_file(folder / TRAINING_FILE)
    return TypeAdapter(Training).validate_python(
        migrate.training_in(read_record(folder).model_dump())
    )


def read_training_file(path: Path) -> Training:
    fields = read_json(path, FORMAT)
    try:
        return TypeAdapter(Training).validate_python(fields)
    except ValidationError:
        raise DamagedFile(f"{path}: it does not describe a training") from None
