"""The only way by which trees reach a parser, and the scores that only labelled trees have."""

import dataclasses
import logging
import random
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from treebench.config import RunConfig
from treebench.data.prepare.corpus import Corpus
from treebench.data.trees.heads import HeadTable, load_heads
from treebench.data.trees.transforms import bare, has_labels
from treebench.data.trees.tree import Sentence, Tree
from treebench.eval.diagnostics.dependencies import dependency_scores
from treebench.eval.diagnostics.labelled import labelled_scores, with_gold_punctuation
from treebench.eval.ensemble import average
from treebench.experiment import teachers
from treebench.experiment.training import limited
from treebench.parsers.base import Parser, Training
from treebench.parsers.supervised.base import Example, SupervisedParser
from treebench.parsers.supervised.word_classes import word_classes
from treebench.store.run_folder import LABELLED_GOLD_FILE, LABELLED_PREDICTED_FILE
from treebench.support.errors import TreebenchError

log = logging.getLogger(__name__)

_STOPPING_TREES = 300


class Tested(NamedTuple):
    trees: list[Tree]
    """The predicted trees with their unary chains collapsed, for the unlabelled scores."""
    cpu_s: float
    results: dict[str, Any]
    """Further keys of `test` in the record."""
    files: dict[str, list[Tree]]


def check(config: RunConfig, parser: Parser) -> None:
    """Refuse what would fail later, or would be other than it claims."""
    student, name = _supervised(parser), config.model_name
    if _heads(config) is None and student.needs_heads and not config.general.teacher:
        raise TreebenchError(
            f"{name} needs the heads of phrases, and {config.treebank.name} names none; pass "
            "dataset.heads= with left, right, english, japanese or a head table's file"
        )
    if config.general.teacher and student.needs_tags:
        raise TreebenchError("with teacher= the parser sees no gold tag; leave out model.tags=gold")
    if config.treebank.text and not config.general.teacher:
        raise TreebenchError(
            f"{name} learns from trees, and dataset.text has none; name runs to parse it with "
            "teacher=, or leave it out"
        )


def train(config: RunConfig, parser: Parser, corpus: Corpus) -> Training:
    general, student = config.general, _supervised(parser)
    # The gold tree of a test sentence is not to be learnt, wherever else the sentence occurs.
    usable = {
        split: range(len(getattr(corpus, split)))
        if general.teacher
        else corpus.unseen_in_test(split)
        for split in ("train", "dev")
    }
    drawn = draw(len(usable["train"]), general.train_trees, general.seed)
    chosen = [usable["train"][number] for number in drawn]
    # Trees for stopping would have to come out of `train_trees`, where they are of more use.
    # A teacher that is a file has trees for the training sentences only.
    has_dev = student.stops_on_dev and not (general.train_trees or teachers.files(config))
    most = min(general.limit_eval or _STOPPING_TREES, _STOPPING_TREES)
    stopping = limited(usable["dev"], most) if has_dev else []
    if general.teacher:
        examples, dev = _taught(config, corpus, chosen, stopping)
    else:
        examples, dev = _annotated(corpus, "train", chosen), _annotated(corpus, "dev", stopping)
    training = student.train_on_trees(examples, dev, _heads(config) or HeadTable("left"))
    notes = {**training.notes, "trees": len(examples), "stopping_trees": len(dev)}
    return dataclasses.replace(training, notes=notes)


def draw(size: int, wanted: int | None, seed: int) -> list[int]:
    """The numbers of the training sentences. A seed's smaller draws lie within its larger ones."""
    if not size:
        raise TreebenchError("every training sentence is in the test set too, so no tree is left")
    if wanted and wanted > size:
        raise TreebenchError(f"train_trees={wanted}, but there are only {size:,} training trees")
    order = list(range(size))
    random.Random(seed).shuffle(order)
    return sorted(order[:wanted])


def test(config: RunConfig, parser: Parser, corpus: Corpus) -> Tested:
    student, split, limit = _supervised(parser), config.provenance.split, config.general.limit_eval
    sentences: list[Sentence] = limited(getattr(corpus, split), limit)
    # A student's labels and tags are not the treebank's, so it has no labelled scores.
    annotated = [] if config.general.teacher else limited(corpus.annotated(split), limit)
    gold = [bare(tree) for tree in annotated]
    shown = _with_tags(sentences, gold) if student.needs_tags else sentences
    started = time.process_time()
    analyses = student.analyse(shown)
    cpu_s = time.process_time() - started

    found = [analysis.tree for analysis in analyses]
    results: dict[str, Any] = {"backed_off": sum(each.backed_off for each in analyses)}
    files = {}
    if any(map(has_labels, gold)) and any(map(has_labels, found)):
        pairs = list(zip(gold, found, strict=True))
        is_right = [
            a == b for one, other in pairs for a, b in zip(one.tags, other.tags, strict=True)
        ]
        scored = [with_gold_punctuation(*pair) for pair in pairs]
        results["tagging_accuracy"] = 100 * sum(is_right) / len(is_right)
        results["labelled"] = labelled_scores(gold, scored)
        if heads := _heads(config):
            results["dependencies"] = dependency_scores(gold, scored, heads)
        files = {LABELLED_GOLD_FILE: gold, LABELLED_PREDICTED_FILE: scored}
    trees = [
        dataclasses.replace(tree.collapsed(), tags=sentence.tags)
        for tree, sentence in zip(found, sentences, strict=True)
    ]
    return Tested(trees, cpu_s, results, files)


def _supervised(parser: Parser) -> SupervisedParser:
    if not isinstance(parser, SupervisedParser):
        raise TreebenchError(f"{type(parser).__name__} takes trees, but is no SupervisedParser")
    return parser


def _heads(config: RunConfig) -> HeadTable | None:
    name = config.values["dataset"].get("heads")
    return None if name is None else load_heads(str(name))


def _with_tags(sentences: Sequence[Sentence], trees: Sequence[Tree]) -> list[Sentence]:
    """The sentences with the trees' tags, since under `acl2020` their own are not the real ones."""
    return [dataclasses.replace(s, tags=t.tags) for s, t in zip(sentences, trees, strict=True)]


def _annotated(corpus: Corpus, split: str, numbers: Sequence[int]) -> list[Example]:
    trees = corpus.annotated(split, traces=True) if numbers else []
    return [Example(getattr(corpus, split)[number], trees[number]) for number in numbers]


def _taught(
    config: RunConfig, corpus: Corpus, chosen: Sequence[int], stopping: Sequence[int]
) -> tuple[list[Example], list[Example]]:
    """The teachers' averaged trees, with classes of words in place of tags."""
    parts = ("train", chosen), ("dev", stopping)
    sentences = [getattr(corpus, split)[number] for split, numbers in parts for number in numbers]

    def with_real_tags() -> list[Sentence]:
        examples = [example for part in parts for example in _annotated(corpus, *part)]
        return _with_tags(sentences, [bare(example.annotated) for example in examples])

    opinions = teachers.parsed(config, sentences, with_real_tags)
    opinions += [[trees[number] for number in chosen] for trees in teachers.read(config, corpus)]

    classes = word_classes(corpus.train)
    examples = []
    for sentence, *trees in zip(sentences, *opinions, strict=True):
        # A word that only dev has gets no class. The tagger, which tags those, never reads it.
        tags = tuple([classes.get(word, "") for word in sentence.words])
        untagged = dataclasses.replace(sentence, tags=tags, punctuation=(False,) * len(tags))
        brackets = average(trees, [1] * len(trees)).brackets
        examples.append(Example(untagged, Tree(sentence.words, tags, brackets)))
    return examples[: len(chosen)], examples[len(chosen) :]
