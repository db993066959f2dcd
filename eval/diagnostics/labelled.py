"""Labelled PARSEVAL, as EVALB gives it with `COLLINS.prm`."""

import logging
from collections.abc import Iterable

from treebench.data.trees.tree import Tree
from treebench.eval.evalb.lines import Line, Phrase
from treebench.eval.evalb.matching import match
from treebench.eval.evalb.parameters import Parameters
from treebench.eval.metrics import Match

log = logging.getLogger(__name__)

COLLINS = Parameters(
    delete_label={"TOP", "-NONE-", ",", ":", "``", "''", "."},
    eq_label={("ADVP", "PRT"), ("PRT", "ADVP")},
)


def labelled_scores(gold: Iterable[Tree], predicted: Iterable[Tree]) -> dict[str, float]:
    """Precision, recall and F1 in percent, over all lengths.

    Each tree's own tags say which of its tokens are punctuation. Where that leaves the two with
    different lengths, the sentence is left out, as by EVALB, and a warning counts such sentences.
    """
    matched = found = wanted = left_out = 0
    for gold_tree, predicted_tree in zip(gold, predicted, strict=True):
        gold_line, predicted_line = _line(gold_tree), _line(predicted_tree)
        if len(gold_line.words) != len(predicted_line.words):
            left_out += 1
            continue
        matching = match(gold_line, predicted_line, COLLINS)
        matched += len(matching.partners)
        found += len(matching.test)
        wanted += len(matching.gold)
    if left_out:
        log.warning(
            "the labelled scores leave out %d sentences whose trees tag punctuation differently",
            left_out,
        )
    total = Match(matched, found, wanted)
    return {"precision": total.precision, "recall": total.recall, "f1": total.f1}


def with_gold_punctuation(gold: Tree, predicted: Tree) -> Tree:
    """With the gold tag wherever either tag is one that EVALB deletes, so that it skips nothing."""
    deleted = COLLINS.delete_label
    pairs = zip(gold.tags, predicted.tags, strict=True)
    tags = [right if right in deleted or given in deleted else given for right, given in pairs]
    return Tree(predicted.words, tuple(tags), predicted.brackets)


def _line(tree: Tree) -> Line:
    tree = tree.keeping([tag not in COLLINS.delete_label for tag in tree.tags])
    phrases = [Phrase(start, end, label, 0) for start, end, label in tree.brackets]
    return Line("", "", words=list(tree.words), tags=list(tree.tags), phrases=phrases)
