"""The second stage of a run: trees for the held-out sentences, and their scores."""

import dataclasses
import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from treebench.config import RunConfig
from treebench.data.prepare.corpus import Corpus
from treebench.data.trees.tree import Sentence, Tree
from treebench.eval.diagnostics.recall import label_recall
from treebench.eval.scores import score
from treebench.eval.upper_bound import binarised
from treebench.experiment.checked_trees import parse_without_punctuation, postprocess, predict
from treebench.experiment.trained import sees_punctuation
from treebench.experiment.training import limited
from treebench.parsers.base import Parser
from treebench.store.record import Results
from treebench.store.run_folder import FORMS_FILE, GOLD_FILE, POSTPROCESSED_FILE, PREDICTED_FILE
from treebench.support.errors import TreebenchError
from treebench.support.files import write_lines

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class HeldOut:
    """The sentences that a run is scored on. Only `sentences` may reach a parser."""

    sentences: list[Sentence]
    gold: list[Tree]

    @classmethod
    def of(cls, config: RunConfig, corpus: Corpus) -> "HeldOut":
        split, limit = config.provenance.split, config.general.limit_eval
        if not corpus.has_gold:
            return cls([], [])
        sentences = corpus.dev if split == "dev" else corpus.test
        return cls(limited(sentences, limit), limited(corpus.gold(split), limit))

    def as_written(self, trees: Sequence[Tree]) -> list[Tree]:
        """The trees over the gold file's words, of which a parser may have seen some as unknown."""
        return [
            dataclasses.replace(tree, words=gold.words)
            for tree, gold in zip(trees, self.gold, strict=True)
        ]


@dataclass(frozen=True)
class Predictions:
    trees: list[Tree]
    postprocessed: list[Tree] | None = None
    has_raw_scores: bool = True
    """False if `trees` are post-processed already."""
    cpu_s: float = 0
    perplexity: float | None = None
    labelled_results: dict[str, Any] = field(default_factory=dict)
    labelled_files: dict[str, list[Tree]] = field(default_factory=dict)


def parse_held_out(
    config: RunConfig, parser: Parser, corpus: Corpus, held_out: HeldOut
) -> Predictions:
    sentences = held_out.sentences
    if not sentences:
        return Predictions([])
    if config.setting.punctuation and not sees_punctuation(config, parser):
        return _without_marks(parser, held_out)
    if config.learns_from_trees:
        from treebench.experiment import supervision

        trees, cpu_s, labelled, files = supervision.test(config, parser, corpus)
    else:
        started = time.process_time()
        trees, labelled, files = predict(parser, sentences), {}, {}
        cpu_s = time.process_time() - started
    after = None
    if config.setting.punctuation:
        after = held_out.as_written(postprocess(parser, sentences, trees, config.protocol))
    return Predictions(
        held_out.as_written(trees),
        after,
        has_raw_scores=after is None or parser.postprocessing != "built_in",
        cpu_s=cpu_s,
        perplexity=_perplexity(parser, sentences),
        labelled_results=labelled,
        labelled_files={name: held_out.as_written(each) for name, each in files.items()},
    )


def _without_marks(parser: Parser, held_out: HeldOut) -> Predictions:
    """Parse as `treebench parse` does with a model that has never seen punctuation."""
    started = time.process_time()
    trees = held_out.as_written(parse_without_punctuation(parser, held_out.sentences))
    return Predictions(trees, trees, has_raw_scores=False, cpu_s=time.process_time() - started)


def oracle(held_out: HeldOut) -> Predictions:
    started = time.process_time()
    trees = [binarised(tree) for tree in held_out.gold]
    return Predictions(trees, cpu_s=time.process_time() - started)


def write_trees(folder: Path, held_out: HeldOut, predictions: Predictions) -> None:
    if not held_out.gold:
        return
    write_lines(folder / GOLD_FILE, held_out.gold)
    write_lines(folder / FORMS_FILE, (" ".join(s.forms or s.words) for s in held_out.sentences))
    write_lines(folder / PREDICTED_FILE, predictions.trees)
    if predictions.postprocessed:
        write_lines(folder / POSTPROCESSED_FILE, predictions.postprocessed)
    for name, trees in predictions.labelled_files.items():
        write_lines(folder / name, trees)


def results(config: RunConfig, held_out: HeldOut, predictions: Predictions) -> Results:
    gold, protocol = held_out.gold, config.protocol
    if not gold:
        return Results(raw=None, postprocessed=None)
    after = predictions.postprocessed
    return Results(
        raw=score(gold, predictions.trees, protocol) if predictions.has_raw_scores else None,
        postprocessed=score(gold, after, protocol) if after else None,
        label_recall=label_recall(gold, predictions.trees, protocol),
        perplexity=predictions.perplexity,
        **predictions.labelled_results,
    )


def _perplexity(parser: Parser, sentences: Sequence[Sentence]) -> float | None:
    """The held-out perplexity, or None if a sentence has no probability. The trees still count."""
    if not parser.is_language_model():
        return None
    try:
        perplexity = parser.recorded_perplexity(sentences)
    except (ArithmeticError, LookupError, TreebenchError, ValueError) as error:
        log.warning("there is no test perplexity: %s: %s", type(error).__name__, error)
        return None
    if perplexity is not None and not math.isfinite(perplexity):
        log.warning("there is no test perplexity: the model gives %s", perplexity)
        return None
    return perplexity
