"""`treebench draw`: one tree as a figure."""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from treebench.commands.shared.inputs import Inputs, add_encoding, tree_file
from treebench.data.trees.tree import Tree
from treebench.eval.figures.stamp import check_replaceable, write_stamped
from treebench.eval.predictions.formats import PredictionFile
from treebench.eval.results.forms import read_forms
from treebench.store.run_folder import FORMS_FILE, GOLD_FILE, POSTPROCESSED_FILE, PREDICTED_FILE
from treebench.support.errors import TreebenchError

KINDS = ("svg", "pdf", "png", "tex")

_RUN_FILES = (GOLD_FILE, PREDICTED_FILE, POSTPROCESSED_FILE)


def main(arguments: list[str]) -> int:
    given = _options().parse_args(arguments)
    kind = given.out.suffix.lower().removeprefix(".")
    if kind not in KINDS:
        raise TreebenchError(f"--out must end in .svg, .pdf, .png or .tex: {given.out}")
    if given.sentence < 1:
        raise TreebenchError(f"--sentence counts from 1, so there is no {given.sentence}")
    if given.postprocess and given.gold is None:
        raise TreebenchError("--postprocess needs --gold, whose tags say what is punctuation")
    check_replaceable(given.out)
    need_matplotlib()
    from treebench.eval.figures.trees import draw

    write_stamped(given.out, draw(*_sentence(given), kind))
    print(f"wrote {given.out}")
    return 0


def need_matplotlib() -> None:
    if not find_spec("matplotlib"):
        raise TreebenchError("figures need matplotlib; install it with: pip install matplotlib")


def _options() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(
        "treebench draw",
        description="Draw one tree, alone or against its gold tree.",
        epilog="example: treebench draw my_parser.txt --gold test --sentence 7 --out tree.pdf",
    )
    add = options.add_argument
    add("trees", metavar="TREES", type=Path, help="a file of trees, a run folder, or - for input")
    add("--sentence", metavar="N", type=int, default=1, help="counted from 1 (default: 1)")
    add("--gold", type=Path, help="likewise; marks the brackets that are right, missed and wrong")
    add("--out", metavar="FILE", type=Path, required=True, help="ending in .svg, .pdf, .png, .tex")
    add("--postprocess", action="store_true", help="with --gold: attach punctuation by rule")
    add("--ignore-words", action="store_true", help="with --gold: check only the number of tokens")
    add_encoding(options)
    # `Inputs` takes these from the gold trees' run, or else uses its defaults.
    options.set_defaults(protocol=None, setting=None, punctuation_tags=None)
    return options


def _sentence(given: argparse.Namespace) -> tuple[Tree, Tree | None]:
    """The tree and its gold tree. The words to draw are the gold tree's, if there is one."""
    if given.gold is None:
        path, encoding = tree_file(given.trees, PREDICTED_FILE, given.encoding)
        file = PredictionFile(path, encoding)
        read = _up_to(given, ([tree] for _, tree in file.source(file.readings[0]).trees))
        return _spelt([tree for (tree,) in read], path), None
    inputs = Inputs(given, [given.trees])
    read = _up_to(given, inputs.trees(signed=False))
    tree = read[-1][1]
    if inputs.protocol.collapses_predictions:
        tree = tree.collapsed()
    path, _ = tree_file(given.gold, GOLD_FILE, given.encoding)
    return tree, _spelt([gold for gold, _ in read], path)


def _up_to(given: argparse.Namespace, sentences: Iterator[list[Tree]]) -> list[list[Tree]]:
    read = [each for _, each in zip(range(given.sentence), sentences, strict=False)]
    if len(read) < given.sentence:
        raise TreebenchError(f"{given.trees} has no sentence {given.sentence}: it has {len(read)}")
    return read


def _spelt(trees: Sequence[Tree], path: Path) -> Tree:
    """The last of a file's first trees, in the treebank's spelling if a run has kept that."""
    if path.name in _RUN_FILES and (forms := path.with_name(FORMS_FILE)).exists():
        return replace(trees[-1], words=read_forms(forms, trees)[-1])
    return trees[-1]
