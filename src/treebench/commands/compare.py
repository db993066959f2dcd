"""`treebench compare`: is one system really better than another?"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import asdict
from itertools import pairwise, product
from pathlib import Path
from statistics import fmean
from typing import Any

from treebench.commands.shared.columns import aligned
from treebench.commands.shared.inputs import Inputs, add_options
from treebench.commands.shared.options import whole_number
from treebench.eval.metrics import METRICS
from treebench.eval.scores import LENGTHS, Tally, predicted_spans
from treebench.eval.significance import CONFIDENCE, compare
from treebench.store.run_folder import finished_run_of
from treebench.support.errors import TreebenchError


def main(arguments: list[str]) -> int:
    options = argparse.ArgumentParser(
        "treebench compare",
        usage="%(prog)s [options] GOLD A B\n       %(prog)s [options] GOLD A … --against B …",
        description="The difference in F1 between two systems, with an interval and a p-value.",
        epilog="example: treebench compare prepared/test mine/seed*.txt --against runs/ccm",
    )
    add = options.add_argument
    add("gold", metavar="GOLD", type=Path, help="a file of trees, or a run folder")
    add("a", metavar="A", nargs="+", type=Path, help="one system's trees or run, for each seed")
    add("--against", metavar="B", nargs="+", type=Path, help="the other's")
    add_options(options)
    add(
        "--samples",
        type=whole_number("--samples", 100, 1_000_000),
        default=10_000,
        help="for each test (default: 10000)",
    )
    add("--seed", type=whole_number("--seed", 0), default=1, help="default: 1")
    given = options.parse_intermixed_args(arguments)
    a, b = _sides(given)

    inputs = Inputs(given, [*a, *b])
    counts = [Tally() for _ in (*a, *b)]
    between = {pair: Tally() for pair in product(range(len(a)), range(len(a), len(counts)))}
    for gold, *trees in inputs.trees():
        wanted, found = gold.spans(), [predicted_spans(tree, inputs.protocol) for tree in trees]
        for tally, spans in zip(counts, found, strict=True):
            tally.add(wanted, spans, len(gold))
        for (one, other), tally in between.items():
            tally.add(found[one], found[other], len(gold))

    result: dict[str, Any] = {
        "format": 1,
        "signature": str(inputs.signature()),
        "postprocessed": inputs.postprocess,
        "samples": given.samples,
        "seed": given.seed,
        "runs": {"a": len(a), "b": len(b)},
    }
    for length in LENGTHS:
        parts = [tally.by_length()[length] for tally in counts]
        pairs = [tally.by_length()[length] for tally in between.values()]
        rows = (
            compare(parts[: len(a)], parts[len(a) :], given.samples, given.seed) if parts[0] else {}
        )
        result[length] = {
            name: {**asdict(row), "agreement": fmean(x.score(METRICS[name]) or 0 for x in pairs)}
            for name, row in rows.items()
        } or None
    print(json.dumps(result, indent=1) if given.json else "\n".join(_text(result, a, b)))
    return 0


def _sides(given: argparse.Namespace) -> tuple[list[Path], list[Path]]:
    if not given.against and len(given.a) != 2:
        raise TreebenchError("name two systems: A B, or with several seeds A … --against B …")
    a, b = (given.a, given.against) if given.against else (given.a[:1], given.a[1:])
    for side in a, b:
        if len({path.resolve() for path in side}) < len(side):
            raise TreebenchError("a run is named twice on one side, and would pass for two seeds")
        _check_one_system(side)
    return a, b


def _check_one_system(side: list[Path]) -> None:
    """Refuse runs on one side whose records show that they differ in more than their seed."""
    folders = {path: folder for path in side if (folder := finished_run_of(path))}
    if len(folders) < 2:
        return
    from treebench.store.record import read_record  # Plain files are spared pydantic's import.

    runs = [(path, read_record(folder)) for path, folder in folders.items()]
    for (one, first), (other, second) in pairwise(runs):
        if (first.group, first.source) != (second.group, second.source):
            raise TreebenchError(
                f"{one} and {other} differ in more than their seed, so they are not one system; "
                "compare them one at a time"
            )
        if first.seed == second.seed:
            raise TreebenchError(f"{one} and {other} are both seed {first.seed} of one system")


def _text(result: dict[str, Any], a: list[Path], b: list[Path]) -> Iterator[str]:
    yield f"A: {' '.join(map(str, a))}\nB: {' '.join(map(str, b))}"
    for length, title in LENGTHS.items():
        if not result[length]:
            continue
        rows = [[title, "A", "B", "A - B", f"{CONFIDENCE}% interval", "p", "agreement"]]
        for metric, row in result[length].items():
            difference = f"{row['difference']:+.2f}", f"[{row['low']:+.2f}, {row['high']:+.2f}]"
            p_value = f"{row['p_value']:.4f}" if row["p_value"] >= 5e-5 else "<0.0001"
            rows.append([metric, row["a"], row["b"], *difference, p_value, row["agreement"]])
        yield from ("", *aligned(rows))
    processed = ", punctuation post-processed" if result["postprocessed"] else ""
    yield f"\n{result['samples']:,} samples, seed {result['seed']}{processed}"
    if len(a) == len(b) == 1:
        yield "tested across sentences only: one run on each side says nothing about seeds"
    else:
        single = "; a single run is taken to have no seed" if 1 in (len(a), len(b)) else ""
        yield f"tested across sentences and seeds ({len(a)} of A, {len(b)} of B){single}"
    yield f"signature {result['signature']}"
