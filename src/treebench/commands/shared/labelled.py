"""`treebench score --labelled` and `--dependencies`: the scores of trees that have labels."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from treebench.commands.shared.inputs import Inputs
from treebench.data.trees.heads import load_heads
from treebench.data.trees.transforms import has_labels
from treebench.data.trees.tree import Tree
from treebench.eval.diagnostics.dependencies import dependency_scores
from treebench.eval.diagnostics.labelled import labelled_scores, with_gold_punctuation
from treebench.store.config_file import read_config
from treebench.store.run_folder import finished_run_of
from treebench.support.errors import TreebenchError

_NAMES = {
    "labelled": {"precision": "precision", "recall": "recall", "f1": "F1"},
    "dependencies": {"heads": "heads", "relations": "relations"},
}


def score_with_labels(given: argparse.Namespace) -> str:
    if given.postprocess:
        raise TreebenchError("labelled scores ignore punctuation, so leave --postprocess out")
    heads = (given.heads or _usual_heads(given.gold)) if given.dependencies else None
    table = load_heads(heads) if heads else None
    inputs = Inputs(given, [given.predicted], labelled=True)
    pairs = list(inputs.trees())
    gold = [wanted for wanted, _ in pairs]
    predicted = [with_gold_punctuation(wanted, _tagged(tree, wanted)) for wanted, tree in pairs]
    for path, trees in (given.gold, gold), (given.predicted, predicted):
        if not any(map(has_labels, trees)):
            raise TreebenchError(
                f"{path}: these trees have no labels, so they have neither labelled scores nor "
                "dependencies; score them without --labelled and --dependencies"
            )
    result: dict[str, Any] = {"format": 1, "signature": str(inputs.signature())}
    result["sentences"] = len(gold)
    if given.labelled:
        result["labelled"] = labelled_scores(gold, predicted)
    if table:
        result |= {"dependencies": dependency_scores(gold, predicted, table), "head_table": heads}
    return json.dumps(result, indent=1) if given.json else "\n".join(_text(result))


def _usual_heads(gold: Path) -> str:
    folder = finished_run_of(gold)
    if folder is None:
        return "english"
    dataset = read_config(folder).get("dataset")
    if not (isinstance(dataset, dict) and dataset.get("heads")):
        raise TreebenchError(f"{folder}: this run names no head table; choose one with --heads")
    return str(dataset["heads"])


def _tagged(tree: Tree, gold: Tree) -> Tree:
    """A parser that writes no tags is given the gold ones, by which head tables go."""
    tags = [own or right for own, right in zip(tree.tags, gold.tags, strict=True)]
    return Tree(gold.words, tuple(tags), tree.brackets)


def _text(result: dict[str, Any]) -> Iterator[str]:
    for kind, names in _NAMES.items():
        if kind in result:
            figures = (f"{name} {result[kind][key]:.2f}" for key, name in names.items())
            yield f"{kind:14}{'  '.join(figures)}"
    table = f", head table {result['head_table']}" if "head_table" in result else ""
    yield f"\n{result['sentences']:,} sentences{table}; punctuation was not counted"
    yield f"signature {result['signature']}"
