"""The trees that a student's teachers give its sentences."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from treebench.config import RunConfig
from treebench.config.models import is_built_in
from treebench.config.teachers import teacher_configs
from treebench.data.prepare.corpus import Corpus
from treebench.data.trees.tree import Sentence, Tree
from treebench.eval.predictions import pairing
from treebench.eval.predictions.formats import PredictionFile, Source
from treebench.experiment.trained import TrainedParser
from treebench.parsers.base import TEACHERS
from treebench.support.errors import TreebenchError

log = logging.getLogger(__name__)

_MOST_LIKE_GOLD = 0.95
"""A file in which a greater share of sentences has every gold bracket is taken for gold trees."""


def run_folders(config: RunConfig) -> list[Path]:
    """The folders of the teachers that are runs or models."""
    models, tree_files = teacher_configs(config), files(config)
    named = (name for name in config.general.teacher or () if Path(name) not in tree_files)
    return [models[name].folder if name in models else Path(name) for name in named]


def files(config: RunConfig) -> list[Path]:
    """The teachers that are files of trees."""
    paths = map(Path, config.general.teacher or ())
    return sorted(path for path in paths if path.is_absolute() and path.is_file())


def attach_spans(config: RunConfig, corpus: Corpus) -> list[Sentence]:
    """The training sentences, each with its teachers' spans of two words or more."""
    opinions = [*parsed(config, corpus.train), *read(config, corpus)]
    return [
        sentence.attach(
            **{TEACHERS: [sorted({(s, e) for s, e in t.spans() if e - s > 1}) for t in trees]}
        )
        for sentence, *trees in zip(corpus.train, *opinions, strict=True)
    ]


def parsed(
    config: RunConfig,
    sentences: Sequence[Sentence],
    with_real_tags: Callable[[], Sequence[Sentence]] | None = None,
) -> list[list[Tree]]:
    """For each teacher that has a parser, a tree for each sentence."""
    opinions = []
    # A fixed order, so that the order in which the teachers were named cannot break a tie.
    for teacher in sorted(_parsers(config), key=lambda t: str(t.config.identity(t.config.values))):
        wants_real_tags = teacher.config.learns_from_trees and teacher.parser.needs_tags
        shown = with_real_tags() if wants_real_tags and with_real_tags else sentences
        log.info("parsing %d sentences with the teacher %s", len(shown), teacher.config.title)
        opinions.append(teacher.parse([(each.forms or each.words, each.tags) for each in shown]))
    return opinions


def read(config: RunConfig, corpus: Corpus) -> list[list[Tree]]:
    """For each teacher that is a file, a tree for each training sentence."""
    opinions = []
    for path in files(config):
        flat = (Tree(each.forms or each.words, each.tags, ()) for each in corpus.train)
        wanted = Source(Path("the training set"), enumerate(flat, 1))
        trees = pairing.read_aligned(
            PredictionFile(path), wanted, pairing.Rules(config.protocol)
        ).raw
        assert trees is not None, "without post-processing, trees must cover every token"
        if not config.provenance.teacher_saw_trees and _are_gold(trees, corpus):
            raise TreebenchError(
                f"{path} holds the gold trees, so its student would not be unsupervised; "
                "train a supervised parser on them, and name that run"
            )
        opinions.append(trees)
    return opinions


def _are_gold(trees: Sequence[Tree], corpus: Corpus) -> bool:
    pairs = zip(corpus.gold("train"), trees, strict=True) if corpus.has_gold else ()
    wide = (({s for s in gold.spans() if s[1] - s[0] > 1}, tree) for gold, tree in pairs)
    agree = [spans <= set(tree.spans()) for spans, tree in wide if len(spans) > 2]
    return sum(agree) > _MOST_LIKE_GOLD * len(agree)


def _parsers(config: RunConfig) -> list[TrainedParser]:
    general, parsers = config.general, []
    trusted = [
        *(general.trust or "").split(","),
        *(c.target for c in teacher_configs(config).values()),
    ]
    for folder in run_folders(config):
        target = RunConfig.stored(folder).target
        if not is_built_in(target) and target not in trusted:
            raise TreebenchError(
                f"the teacher {folder} needs the class {target}, which is not part of treebench; "
                f"to import it, pass trust={target}"
            )
        parsers.append(
            TrainedParser(folder, trust=target, device=general.device, threads=general.threads)
        )
    return parsers
