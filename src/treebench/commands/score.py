"""`treebench score`: any parser's trees, scored as a run's are."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from treebench.commands.shared.inputs import Inputs, add_options
from treebench.eval.diagnostics.details import Details
from treebench.eval.metrics import MEASURES, METRICS
from treebench.eval.scores import LENGTHS, tally
from treebench.support.errors import TreebenchError

_ROWS = 12
"""The rows of each table of recall. The last row takes all that is left."""


def main(arguments: list[str]) -> int:
    options = argparse.ArgumentParser(
        "treebench score",
        description="Score predicted trees against gold trees; without labels, unless asked.",
        epilog="example: treebench score prepared/test my_parser.txt",
    )
    options.add_argument("gold", metavar="GOLD", type=Path, help="a file of trees, or a run folder")
    options.add_argument("predicted", metavar="PRED", type=Path, help="likewise; - is the input")
    add_options(options)
    options.add_argument("--details", action="store_true", help="with --json: all, not only F1")
    labels = options.add_argument_group("for trees with labels, in place of the usual scores")
    labels.add_argument("--labelled", action="store_true", help="PARSEVAL, as with COLLINS.prm")
    labels.add_argument("--dependencies", action="store_true", help="words with the right head")
    labels.add_argument(
        "--heads",
        metavar="TABLE",
        help="a head table's name or file, or left, or right; default: the run's, or else english",
    )
    given = options.parse_args(arguments)
    if given.heads is not None and not given.dependencies:
        raise TreebenchError("--heads takes effect only with --dependencies; add it")
    if given.labelled or given.dependencies:
        # Only here, as YAML takes longer to import than a test set takes to score.
        from treebench.commands.shared.labelled import score_with_labels

        print(score_with_labels(given))
        return 0
    inputs = Inputs(given, [given.predicted])

    if given.json and not given.details:
        print(json.dumps(tally(inputs.trees(signed=False), inputs.protocol).scores(), indent=1))
        return 0
    details = Details(inputs.protocol, inputs.punctuation_tags)
    for gold, tree in inputs.trees():
        details.add(gold, tree)
    result = {
        "format": 1,
        "signature": str(inputs.signature()),
        "postprocessed": inputs.postprocess,
        **details.summary(),
    }
    print(json.dumps(result, indent=1) if given.json else "\n".join(_text(result)))
    return 0


def _text(result: dict[str, Any]) -> Iterator[str]:
    """The scores as text, aligned here since importing tabulate would add a fifth to the time."""
    parts = [result[length] or {} for length in LENGTHS]
    titles = (
        f"{title} ({part.get('sentences', 0):,})"
        for title, part in zip(LENGTHS.values(), parts, strict=True)
    )
    yield f"{'':14}" + "".join(f"{title:>30}" for title in titles)
    yield f"{'':14}" + f"{'precision':>14}{'recall':>8}{'F1':>8}" * len(parts)
    for metric in METRICS:
        row = f"{metric:14}"
        for part in parts:
            values = (part.get(metric, {}).get(measure) for measure in MEASURES)
            row += " " * 6 + "".join(f"{'-':>8}" if v is None else f"{v:8.2f}" for v in values)
        yield row
    yield from _recall_table("label", result["labels"], "others")
    widths = list(result["widths"])
    yield from _recall_table("width", result["widths"], f"{widths[:_ROWS][-1]}+" if widths else "")
    yield ""
    yield from _remarks(result)
    yield f"signature {result['signature']}"


def _remarks(result: dict[str, Any]) -> Iterator[str]:
    """What a score does not show, though it may have moved it far."""
    empty, perfect = result["without_spans"]["sentences"], result["without_spans"]["scored_100"]
    if empty:
        share = f"{empty:,} of the {result['all']['sentences']:,} sentences"
        share += f" {'has' if empty == 1 else 'have'} no span to find"
        if perfect in (0, empty):
            yield f"{share} and scored {100 if perfect else 0} in macro"
        else:
            yield f"{share}; in macro, {perfect:,} of them scored 100 and the rest 0"
    marks = f"({result['punctuation']:,} of {result['tokens']:,} tokens)"
    if result["postprocessed"]:
        yield f"punctuation was post-processed, and then counted {marks}"
    elif result["punctuation"]:
        yield f"punctuation {marks} was counted"
    else:
        yield "the gold trees have no punctuation"


def _recall_table(title: str, recalls: dict[Any, dict[str, int]], rest: str) -> Iterator[str]:
    rows = [(str(key) or "(none)", each["gold"], each["found"]) for key, each in recalls.items()]
    if len(rows) > _ROWS:
        last = rows[_ROWS - 1 :]
        rows[_ROWS - 1 :] = [(rest, sum(row[1] for row in last), sum(row[2] for row in last))]
    if rows:
        yield f"\n{title:12}{'gold spans':>10}{'recall':>8}"
    for name, gold, found in rows:
        yield f"{name:12}{gold:10,}{100 * found / gold:8.2f}"
