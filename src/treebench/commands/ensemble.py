"""`treebench ensemble`: the average of several systems' trees."""

import argparse
import logging
import re
import sys
from fractions import Fraction
from functools import reduce
from math import lcm
from operator import or_
from pathlib import Path

from treebench.commands.shared.inputs import (
    add_encoding,
    any_postprocessed,
    check_one_stdin,
    open_predictions,
    postprocessed_file,
)
from treebench.eval.ensemble import ensemble, read_together
from treebench.eval.predictions.formats import PredictionFile
from treebench.eval.predictions.origin import MadeFrom
from treebench.support.errors import TreebenchError

log = logging.getLogger(__name__)

_WEIGHT = re.compile(r"(\d{1,30}\.?\d{0,30}|\.\d{1,30})(e[-+]?\d\d?)?", re.IGNORECASE)


def main(arguments: list[str]) -> int:
    options = argparse.ArgumentParser(
        "treebench ensemble",
        description="For each sentence, print the binary tree whose spans have the most votes.",
        epilog="example: treebench ensemble runs/ccm runs/prpn my_parser.txt > averaged.txt",
    )
    options.add_argument(
        "predictions", metavar="PRED", nargs="+", type=Path, help="a file of trees, or a run folder"
    )
    options.add_argument("--weights", metavar="W,W,…", help="one for each PRED (default: all 1)")
    options.add_argument(
        "--unlabelled", action="store_true", help="no file has labels, even if it could be read so"
    )
    add_encoding(options)
    given = options.parse_intermixed_args(arguments)
    check_one_stdin(given.predictions)
    size = len(given.predictions)
    weights = [1] * size if given.weights is None else _whole_weights(given.weights, size)
    files = [open_predictions(path, given.encoding) for path in given.predictions]
    made_from = reduce(or_, map(MadeFrom.of, files))
    if any_postprocessed(files):
        files = list(map(_postprocessed, files))
    if made_from.kind != "unsupervised":
        source = "a pretrained model" if made_from.kind == "pretrained" else "gold ones"
        log.info("these trees draw on %s, so treebench import tables them apart", source)
    sources = read_together(files, unlabelled=given.unlabelled)
    # All or nothing, so that an error leaves no file that looks like a result.
    lines = [f"{made_from.marked(tree)}\n".encode() for tree in ensemble(sources, weights)]
    sys.stdout.buffer.writelines(lines)
    return 0


def _postprocessed(file: PredictionFile) -> PredictionFile:
    """The system's post-processed trees. Without gold tags, they cannot be made here."""
    if done := postprocessed_file(file.path):
        return done
    if not MadeFrom.of(file).is_postprocessed:
        raise TreebenchError(
            f"{file.path} has raw trees, which cannot be averaged with post-processed ones; "
            "make it a run with treebench import, and name that run"
        )
    return file


def _whole_weights(text: str, size: int) -> list[int]:
    """Whole numbers in the same proportion, so that rounding never breaks a tie."""
    parts = [part.strip() for part in text.split(",")]
    for part in parts:
        if not _WEIGHT.fullmatch(part):
            raise TreebenchError(f"--weights: {part[:40]!r} is not a number of 0 or more")
    if len(parts) != size:
        raise TreebenchError(f"--weights needs one weight for each PRED: {size}, not {len(parts)}")
    weights = [Fraction(part) for part in parts]
    if not any(weights):
        raise TreebenchError("--weights are all 0")
    scale = lcm(*(weight.denominator for weight in weights))
    return [int(weight * scale) for weight in weights]
