"""`treebench draw`: trees as figures."""

import argparse
import re
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from treebench.commands.shared.inputs import Inputs, add_encoding, tree_file
from treebench.data.trees.tree import Tree
from treebench.eval.figures.stamp import check_replaceable, write_stamped
from treebench.eval.predictions.formats import PredictionFile
from treebench.eval.results.forms import read_forms
from treebench.store.run_folder import (
    FORMS_FILE,
    GOLD_FILE,
    POSTPROCESSED_FILE,
    PREDICTED_FILE,
    TEXT_PAGE_FILE,
    TEXT_TREES_FILE,
)
from treebench.support.errors import TreebenchError

KINDS = ("svg", "pdf", "png", "tex")
MOST_SENTENCES = 1000

_RUN_FILES = (GOLD_FILE, PREDICTED_FILE, POSTPROCESSED_FILE)


def main(arguments: list[str]) -> int:
    given = _options().parse_args(arguments)
    kind = given.out.suffix.lower().removeprefix(".")
    if kind not in KINDS:
        raise TreebenchError(f"--out must end in .svg, .pdf, .png or .tex: {given.out}")
    if given.postprocess and given.gold is None:
        raise TreebenchError("--postprocess needs --gold, whose tags say what is punctuation")
    check_replaceable(given.out)
    need_matplotlib()
    from treebench.eval.figures.trees import draw

    write_stamped(given.out, draw(_sentences(given), kind))
    print(f"wrote {given.out}")
    return 0


def need_matplotlib() -> None:
    if not find_spec("matplotlib"):
        raise TreebenchError("figures need matplotlib; install it with: pip install matplotlib")


def _options() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(
        "treebench draw",
        description="Draw trees, alone or against their gold trees. A PDF has a page for each, "
        "and in the other formats they stand one below another.",
        epilog="example: treebench draw my_parser.txt --gold test --sentence 7 --out tree.pdf",
    )
    add = options.add_argument
    add("trees", metavar="TREES", type=Path, help="a file of trees, a run folder, or - for input")
    add(
        "--sentence",
        metavar="N",
        type=_numbers,
        default="1",
        help="or a range: 1-20 (default: 1)",
    )
    add("--gold", type=Path, help="likewise; marks the brackets that are right, missed and wrong")
    add("--out", metavar="FILE", type=Path, required=True, help="ending in .svg, .pdf, .png, .tex")
    add("--postprocess", action="store_true", help="with --gold: attach punctuation by rule")
    add("--ignore-words", action="store_true", help="with --gold: check only the number of tokens")
    add_encoding(options)
    # `Inputs` takes these from the gold trees' run, or else uses its defaults.
    options.set_defaults(protocol=None, setting=None, punctuation_tags=None)
    return options


def _numbers(text: str) -> range:
    """The sentence numbers that `7` or `1-20` stands for."""
    if not (match := re.fullmatch(r"(\d+)(?:\s*[-–]\s*(\d+))?", text.strip())):
        raise TreebenchError(f"--sentence takes a number or a range such as 1-20, not {text!r}")
    first, last = int(match[1]), int(match[2] or match[1])
    if first < 1:
        raise TreebenchError(f"--sentence counts from 1, so there is no {first}")
    if not 0 <= last - first < MOST_SENTENCES:
        raise TreebenchError(f"--sentence takes 1 to {MOST_SENTENCES:,} sentences, lowest first")
    return range(first, last + 1)


def _sentences(given: argparse.Namespace) -> list[tuple[Tree, Tree | None]]:
    """Each chosen tree with its gold tree, if there is one, whose words are then those drawn."""
    skipped = given.sentence.start - 1
    if given.gold is None:
        is_text = (given.trees / TEXT_PAGE_FILE).exists()
        name = TEXT_TREES_FILE if is_text else PREDICTED_FILE
        path, encoding = tree_file(given.trees, name, given.encoding)
        file = PredictionFile(path, "utf-8" if is_text else encoding)
        read = _up_to_last(given, ([tree] for _, tree in file.source(file.readings[0]).trees))
        return [(tree, None) for tree in _respelt([tree for (tree,) in read], path)[skipped:]]
    inputs = Inputs(given, [given.trees])
    read = _up_to_last(given, inputs.trees(signed=False))
    trees = [tree for _, tree in read[skipped:]]
    if inputs.protocol.collapses_predictions:
        trees = [tree.collapsed() for tree in trees]
    path, _ = tree_file(given.gold, GOLD_FILE, given.encoding)
    return list(zip(trees, _respelt([gold for gold, _ in read], path)[skipped:], strict=True))


def _up_to_last(given: argparse.Namespace, sentences: Iterator[list[Tree]]) -> list[list[Tree]]:
    last = given.sentence.stop - 1
    read = [each for _, each in zip(range(last), sentences, strict=False)]
    if len(read) < last:
        raise TreebenchError(f"{given.trees} has no sentence {last}: it has {len(read)}")
    return read


def _respelt(trees: list[Tree], path: Path) -> list[Tree]:
    """A file's first trees, in the treebank's spelling if they lie in a run that has kept it."""
    if path.name in _RUN_FILES and (forms := path.with_name(FORMS_FILE)).exists():
        spelt = zip(trees, read_forms(forms, trees), strict=False)
        return [replace(tree, words=words) for tree, words in spelt]
    return trees
