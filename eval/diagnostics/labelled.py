"""Labelled PARSEVAL, as EVALB gives it with `COLLINS.prm`."""

from collections.abc import Sequence

from treebench.data.trees.punctuation import scored_without
from treebench.data.trees.tree import Tree
from treebench.eval.evalb.lines import Line, Phrase
from treebench.eval.evalb.matching import match
from treebench.eval.evalb.parameters import Parameters
from treebench.eval.metrics import Match

COLLINS = Parameters(
    delete_label={"TOP", "-NONE-", ",", ":", "``", "''", "."},
    eq_label={("ADVP", "PRT"), ("PRT", "ADVP")},
)


def labelled_scores(gold: Sequence[Tree], predicted: Sequence[Tree]) -> dict[str, float]:
    """Precision, recall and F1 in percent, over all lengths.

    The gold tags say which tokens are punctuation, so that no sentence is left out. `COLLINS.prm`
    lists only the Penn Treebank's tags, so another treebank's are known by their marks.
    """
    deleted = scored_without(COLLINS.delete_label, gold)
    matched = found = wanted = 0
    for pair in zip(gold, predicted, strict=True):
        kept = [tag not in deleted for tag in pair[0].tags]
        gold_line, predicted_line = (_line(tree.keeping(kept)) for tree in pair)
        matching = match(gold_line, predicted_line, COLLINS)
        matched += len(matching.partners)
        found += len(matching.test)
        wanted += len(matching.gold)
    total = Match(matched, found, wanted)
    return {"precision": total.precision, "recall": total.recall, "f1": total.f1}


def with_gold_punctuation(gold: Tree, predicted: Tree) -> Tree:
    """The prediction, with the gold tag wherever EVALB deletes either. So it skips no sentence."""
    deleted = COLLINS.delete_label
    pairs = zip(gold.tags, predicted.tags, strict=True)
    tags = [right if right in deleted or given in deleted else given for right, given in pairs]
    return Tree(predicted.words, tuple(tags), predicted.brackets)


def _line(tree: Tree) -> Line:
    phrases = [Phrase(start, end, label, 0) for start, end, label in tree.brackets]
    return Line("", "", words=list(tree.words), tags=list(tree.tags), phrases=phrases)
