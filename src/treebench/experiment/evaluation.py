"""Scoring a finished run's model again: on dev, with another decoder, or on another treebank."""

import copy
import logging
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from treebench.config import RunConfig, compose, digest, folders
from treebench.config.composing import make_paths_absolute
from treebench.config.models import source_digest
from treebench.config.overrides import key_of, parse_value, prepare_overrides
from treebench.data.prepare.corpus import Corpus, prepare
from treebench.experiment import overlap, prediction, training
from treebench.experiment.claiming import make_once
from treebench.experiment.machine import check_device
from treebench.experiment.recording import record
from treebench.experiment.trained import token_reader, trusted_config
from treebench.store.record import RunRecord, read_record
from treebench.store.run_folder import MODEL_FOLDER
from treebench.support.cache import digest_files
from treebench.support.errors import TreebenchError

log = logging.getLogger(__name__)

_KEYS = ("split", "protocol", "limit_eval", "device", "threads", "runs", "out", "force")
_GROUPS = {"data": ("dataset", "setting"), "dataset": ("dataset",), "setting": ("setting",)}


def evaluation_config(source: Path, overrides: Sequence[str], trust: str | None) -> RunConfig:
    """The source's config with these overrides, which can change anything but the training."""
    trained = trusted_config(source, trust)
    trained.build_parser()
    own = read_record(source)
    values = _overridden(trained, overrides, _runs_folder(source, trained))
    origin = {
        "run": source.resolve().name,
        "dataset": own.dataset,
        "setting": own.setting,
        "protocol": own.protocol,
        "group": own.group,
    }
    values["trained_on"] = trained.provenance.trained_on or {
        **origin,
        "model": _model_digest(source),
    }
    if trained.parser_class and (then := trained.provenance.source):
        # The trees of edited code are not to be found as, or tabled with, those of the old code.
        now = source_digest(trained.parser_class)
        values["source"] = then if now == then else digest([then, now])[:12]
    config = RunConfig(values)
    config.build_parser()
    hides_marks = config.setting.punctuation and not config.trained_with_punctuation
    values["as_trained"] = hides_marks or config.protocol != config.training_protocol
    config = RunConfig(values, _corpus(config, source, trained))
    # Replacing that run would delete the model that is to be read from it.
    if config.folder.resolve() == source.resolve() and (config.general.out or config.general.force):
        raise TreebenchError(
            "this would replace the run that is being evaluated; choose another folder with out="
        )
    return config


def evaluate(source: Path, config: RunConfig) -> RunRecord:
    """Make the run that `evaluation_config` describes."""
    started = time.monotonic()
    held_out = prediction.HeldOut.of(config, config.corpus())
    if not held_out.gold:
        raise TreebenchError(
            f"{config.treebank.name} has no {config.provenance.split} trees to score against; "
            "name a treebank with dataset="
        )
    training.check_lengths(config, config.provenance.split, held_out.sentences)
    seen = overlap.checked(source, config, config.corpus())

    def make(config: RunConfig, corpus: Corpus) -> None:
        log.info("evaluating the model of %s in %s", source, config.folder)
        parser = training.new_parser(config)
        check_device(parser)
        parser.load(source / MODEL_FOLDER)
        learnt = training.read_training(source)
        training.adopt(source, config.folder, learnt)
        if seen is not None:
            overlap.write(config.folder, seen)
        predictions = prediction.parse_held_out(config, parser, corpus, held_out)
        record(config, corpus, learnt, held_out, predictions, started)

    return make_once(config, make)


def _overridden(trained: RunConfig, overrides: Sequence[str], runs: Path) -> dict[str, Any]:
    values = copy.deepcopy(trained.values)
    values |= {"device": "auto", "threads": None, "runs": str(runs), "out": None, "split": "test"}
    keys = list(map(key_of, overrides))
    by_key = dict(zip(keys, overrides, strict=True))
    composed = [key for key in keys if key in _GROUPS or key.startswith("hydra.searchpath")]
    if sections := {section for key in composed for section in _GROUPS.get(key, ())}:
        fresh = compose([by_key[key] for key in composed]).values
        values |= {section: fresh[section] for section in sections}
        if fresh["protocol"] != fresh["dataset"]["protocol"]:  # As data=ptb_kim2019 has it.
            values["protocol"] = fresh["protocol"]
    assert trained.parser_class
    decoding = sorted(trained.parser_class.decoding_options)
    for key in by_key.keys() - composed:
        section, dot, name = key.partition(".")
        if section == "model" and dot and name not in decoding:
            raise TreebenchError(
                f"{key} cannot change once the model is trained; the options that only affect "
                f"decoding are: {', '.join(decoding) or 'none'}"
            )
        if not (section in ("dataset", "setting", "model") if dot else key in _KEYS):
            raise TreebenchError(
                f"evaluate does not take {key}; choose from: {', '.join([*_GROUPS, *_KEYS])}, "
                "or a key of dataset, setting or model"
            )
        [override] = prepare_overrides([by_key[key]])
        (values[section] if dot else values)[name or key] = parse_value(override)
    make_paths_absolute(values)
    return values


def _runs_folder(source: Path, trained: RunConfig) -> Path:
    """The folder of runs in which the source now lies, or else the usual one."""
    source = source.resolve()
    is_filed = source.parent.name == folders.named(trained).parent.name
    return source.parents[1] if is_filed else Path("runs")


def _corpus(config: RunConfig, source: Path, trained: RunConfig) -> Corpus:
    """The corpus, with its words as the model knows them: in its spelling, and its vocabulary."""
    words, spelling = token_reader(source, trained).vocabulary, config.training_protocol
    corpus = prepare(config.treebank, config.setting, config.protocol)
    if set(corpus.vocabulary) == set(words) and spelling == config.protocol:
        return corpus
    return prepare(
        config.treebank,
        config.setting,
        config.protocol,
        vocabulary=sorted(words),
        spelling=spelling,
    )


def _model_digest(source: Path) -> str:
    """A digest of the saved model, so that an evaluation is not taken for a retrained model's."""
    paths = sorted((source / MODEL_FOLDER).rglob("*"))
    return digest_files(path for path in paths if path.is_file())[:12]
