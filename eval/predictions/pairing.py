"""Putting each prediction beside its gold tree, and refusing any that is over other tokens."""

import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress, islice, tee, zip_longest
from pathlib import Path
from typing import NamedTuple

from treebench.data.protocols import Protocol, find_protocol
from treebench.data.trees.brackets import scan
from treebench.data.trees.punctuation import put_back, reattach, usual_tags, words_of
from treebench.data.trees.tree import NO_LABEL, TRACE_TAG, Sentence, Tree
from treebench.eval.predictions.formats import (
    SAMPLE_TREES,
    PredictionFile,
    Source,
    Words,
    first_difference,
)
from treebench.eval.predictions.origin import MadeFrom
from treebench.eval.scores import Scores, tally
from treebench.support.errors import TreebenchError
from treebench.support.files import place, read_lines

log = logging.getLogger(__name__)

_PREPARE = "`treebench prepare` writes gold trees as the protocols score them"


@dataclass(frozen=True)
class Rules:
    """How one system's trees are made ready for scoring."""

    protocol: Protocol
    punctuation_tags: Collection[str] | None = None
    """The gold tags by which to post-process. None for no post-processing."""
    check_words: bool = True
    drop_nulls: bool = False
    """Whether `-NONE-` leaves are deleted, as they must then have been from the gold trees."""


def score_trees(
    gold: Iterable[Tree],
    predicted: Iterable[Tree],
    protocol: Protocol | str = "acl2020",
    *,
    postprocess: bool = False,
    punctuation_tags: Collection[str] | None = None,
) -> Scores:
    """Score trees as they stand, after checking that they are over the same tokens."""
    protocol = find_protocol(protocol)
    wanted = Source(Path("<gold>"), enumerate(gold, 1))
    found = Source(Path("<predicted>"), enumerate(predicted, 1))
    if postprocess and punctuation_tags is None:
        punctuation_tags, wanted = usual_punctuation(wanted)
    rules = Rules(protocol, punctuation_tags if postprocess else None)
    return tally(pair(wanted, [(found, rules)]), protocol).scores()


def read_gold(path: Path, encoding: str, *, drop_nulls: bool = False) -> tuple[list[Tree], Source]:
    """The first trees of a gold file, and all of them."""
    trees = ((line, tree.unwrapped()) for line, tree in scan(read_lines(path, encoding), path))
    if drop_nulls:
        trees = ((line, _without_nulls(tree)) for line, tree in trees)
    head = list(islice(trees, SAMPLE_TREES))
    return [tree for _, tree in head], Source(path, chain(head, trees))


def check_prepared(path: Path, sample: Sequence[Tree], protocol: Protocol) -> None:
    """Refuse gold trees that still have null elements, and warn of their unary chains."""
    if any(TRACE_TAG in tree.tags for tree in sample):
        raise TreebenchError(f"{path} has {TRACE_TAG} leaves, which are no words; {_PREPARE}")
    if not protocol.keeps_annotation and any(map(_repeats_a_span, sample)):
        log.warning(
            "%s has unary chains, whose spans micro, macro and evalb counted each time; %s",
            path,
            _PREPARE,
        )


def _repeats_a_span(tree: Tree) -> bool:
    return len(set(tree.spans()[1:])) < len(tree.brackets) - 1


def usual_punctuation(gold: Source) -> tuple[frozenset[str], Source]:
    """The punctuation tags that these trees seem to use, and the trees afresh."""
    trees = list(gold.trees)
    tags = usual_tags({tag for _, tree in trees for tag in tree.tags})
    return tags, Source(gold.path, iter(trees))


def read_prediction(file: PredictionFile, gold: Sequence[Tree], rules: Rules) -> Source:
    """A prediction, read in the way that gives the tokens of the first `gold` trees."""
    longer = [tree for tree in gold if not _is_lone_word(tree, rules)]

    def fits(number: int, tree: Tree) -> bool:
        tree = _without_nulls(tree) if rules.drop_nulls else tree
        candidates = gold[number], *longer[number : number + 1]
        return any(_fits(wanted, tree, rules) for wanted in candidates)

    source = file.source(file.best_reading(fits, len(gold)))
    if rules.drop_nulls:
        return replace(source, trees=((line, _without_nulls(tree)) for line, tree in source.trees))
    return source


class Aligned(NamedTuple):
    """A system's trees, over the gold words and tags."""

    raw: list[Tree] | None
    """The trees as they were predicted, or None if the file leaves the punctuation out."""
    postprocessed: list[Tree] | None
    """The post-processed trees, or None unless the rules have punctuation tags."""
    made_from: MadeFrom


def read_aligned(file: PredictionFile, gold: Source, rules: Rules) -> Aligned:
    """Read any file that `score` takes, as the trees that a run would store."""
    numbered = list(gold.trees)
    source = read_prediction(file, [tree for _, tree in numbered[:SAMPLE_TREES]], rules)
    pairs = list(_checked(replace(gold, trees=iter(numbered)), [(source, rules)]))
    raw = postprocessed = None
    made_from = MadeFrom.of(file)
    is_raw = not made_from.is_postprocessed or rules.punctuation_tags is None
    if is_raw and all(len(wanted) == len(tree) for wanted, tree in pairs):
        raw = [_over(wanted, tree) for wanted, tree in pairs]
    if rules.punctuation_tags is not None:
        postprocessed = [_over(one, _postprocessed(one, other, rules)) for one, other in pairs]
    return Aligned(raw, postprocessed, made_from)


def pair(gold: Source, systems: Sequence[tuple[Source, Rules]]) -> Iterator[list[Tree]]:
    """For each sentence the gold tree, then each system's, post-processed if its rules say so."""
    if all(rules.punctuation_tags is None for _, rules in systems):
        return _checked(gold, systems)
    return (
        [wanted, *(_postprocessed(wanted, t, r) for t, (_, r) in zip(trees, systems, strict=True))]
        for wanted, *trees in _checked(gold, systems)
    )


def _checked(gold: Source, systems: Sequence[tuple[Source, Rules]]) -> Iterator[list[Tree]]:
    copies = tee(gold.trees, 1 + len(systems))
    sources = [replace(gold, trees=copies[0])]
    for (source, rules), copy in zip(systems, copies[1:], strict=True):
        sources.append(replace(source, trees=_with_lone_words(source, copy, rules)))
    for number, ((gold_line, wanted), *found) in enumerate(side_by_side(sources), 1):
        trees = [wanted]
        for (source, rules), (line, tree) in zip(systems, found, strict=True):
            if tree.words != wanted.words and not _fits(wanted, tree, rules):
                words = _expected_words(wanted, tree, rules.punctuation_tags)
                ours, theirs = (source, line, tree.words), (gold, gold_line, words)
                raise mismatch(number, ours, theirs, _hint(wanted, tree, rules) or source.advice)
            trees.append(tree)
        yield trees


def _with_lone_words(
    source: Source, gold: Iterable[tuple[int, Tree]], rules: Rules
) -> Iterator[tuple[int, Tree]]:
    """Add the one-word sentences that a file leaves out, as Kim's scripts do. Each has one tree."""
    added = 0
    upcoming = next(source.trees, None)
    absent: list[tuple[int, Tree]] = []
    for line, wanted in gold:
        if _is_lone_word(wanted, rules) and not (upcoming and _is_for(wanted, upcoming[1], rules)):
            absent.append((line, Sentence.of(wanted).tree([])))
            continue
        if absent and upcoming and _is_overgrown(upcoming[1], absent[0][1], wanted, rules):
            break  # It is then reported against the sentence that it was meant for.
        yield from absent
        added, absent = added + len(absent), []
        if upcoming is None:
            return
        yield upcoming
        upcoming = next(source.trees, None)
    if upcoming:
        yield from chain([upcoming], source.trees)
    elif added or absent:
        sentences = _count(added + len(absent), "one-word sentence")
        log.info("%s leaves out %s; each was given its only possible tree", source.path, sentences)
        yield from absent


def _is_for(lone: Tree, predicted: Tree, rules: Rules) -> bool:
    return len(predicted) == 1 or _fits(lone, predicted, rules)


def _is_overgrown(predicted: Tree, lone: Tree, following: Tree, rules: Rules) -> bool:
    """Whether a tree looks like the one-word sentence with more tokens, and not like the next."""
    starts_alike = first_difference(lone.words[:1], predicted.words[:1]) is None
    return starts_alike and not _fits(following, predicted, rules)


def _is_lone_word(gold: Tree, rules: Rules) -> bool:
    if rules.punctuation_tags is None:
        return len(gold.words) == 1
    return len(gold) == 1 or sum(tag not in rules.punctuation_tags for tag in gold.tags) == 1


def _without_nulls(tree: Tree) -> Tree:
    kept = [tag != TRACE_TAG for tag in tree.tags]
    return tree.keeping(kept) if any(kept) else tree


def _over(gold: Tree, predicted: Tree) -> Tree:
    brackets = tuple([(start, end, label or NO_LABEL) for start, end, label in predicted.brackets])
    return Tree(gold.words, gold.tags, brackets)


def side_by_side(sources: Sequence[Source]) -> Iterator[Sequence[tuple[int, Tree]]]:
    """The first tree of every source, then the second, and so on. All must end together."""
    for done, row in enumerate(zip_longest(*(source.trees for source in sources))):
        if None in row:
            ended = sources[row.index(None)]
            longer, (line, tree) = next(x for x in zip(sources, row, strict=True) if x[1])
            size = done + 1 + sum(1 for _ in longer.trees)
            raise TreebenchError(
                f"{ended.path} has {_count(done, 'sentence')} and {longer.path} has {size:,}; "
                f"the first left over is sentence {done + 1}, {place(longer.path, line)}: "
                f"{_excerpt(tree.words, 0)}"
            )
        yield row


def mismatch(
    number: int, ours: tuple[Source, int, Words], theirs: tuple[Source, int, Words], hint: str = ""
) -> TreebenchError:
    """The error for a sentence that differs between two sources, each given with line and words."""
    # A stray ')' ends a tree early, and shows only when the rest is read. It is the better message.
    for source, _, _ in ours, theirs:
        list(islice(source.trees, SAMPLE_TREES))
    position = first_difference(ours[2], theirs[2]) or 0
    one, other = (
        f"{place(source.path, line)} has {_count(len(words), 'token')}, {_excerpt(words, position)}"
        for source, line, words in (ours, theirs)
    )
    return TreebenchError(
        f"sentence {number} differs at token {position + 1}: {one}, but {other}{hint}"
    )


def _count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def _excerpt(words: Words, position: int) -> str:
    start = max(0, min(position - 6, len(words) - 14))
    shown = " ".join(word[:40] for word in words[start : start + 14])
    return repr(f"{'… ' if start else ''}{shown}{' …' if start + 14 < len(words) else ''}")


def _fits(gold: Tree, predicted: Tree, rules: Rules) -> bool:
    wanted = _expected_words(gold, predicted, rules.punctuation_tags)
    if not rules.check_words:
        return len(wanted) == len(predicted)
    return first_difference(wanted, predicted.words) is None


def _expected_words(gold: Tree, predicted: Tree, marks: Collection[str] | None) -> Words:
    """The gold words that a prediction must have. One to be post-processed may lack marks."""
    if marks is not None and len(predicted) < len(gold):
        words = tuple(compress(gold.words, words_of(Sentence.of(gold, marks))))
        if len(words) == len(predicted):
            return words
    return gold.words


def _postprocessed(gold: Tree, predicted: Tree, rules: Rules) -> Tree:
    if rules.punctuation_tags is None:
        return predicted
    sentence = Sentence.of(gold, rules.punctuation_tags)
    collapse = rules.protocol.collapses_predictions
    if len(predicted) == len(gold):
        return reattach(predicted, sentence, collapse=collapse)
    return put_back(predicted.collapsed() if collapse else predicted, sentence, words_of(sentence))


def _hint(gold: Tree, predicted: Tree, rules: Rules) -> str:
    if len(gold) == len(predicted):
        return ""
    if TRACE_TAG in gold.tags:
        return f"; gold has {TRACE_TAG} leaves, and {_PREPARE}"
    without_marks = _expected_words(gold, predicted, usual_tags(gold.tags))
    if rules.punctuation_tags is None and first_difference(without_marks, predicted.words) is None:
        return "; a prediction without punctuation needs post-processing (--postprocess)"
    return ""
