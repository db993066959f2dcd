"""`treebench grammar`: the rules that a run learnt, beside the treebank's labels."""

import argparse
import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from treebench.commands.shared.columns import aligned
from treebench.commands.shared.options import add_model_options, whole_number
from treebench.experiment.grammar import LONGEST_SAMPLE, describe_grammar
from treebench.experiment.trained import TrainedParser

log = logging.getLogger(__name__)

_PARTS = {"over_phrases": "phrase", "over_words": "word"}


def main(arguments: list[str]) -> int:
    given = _options().parse_intermixed_args(arguments)
    counts = {name: getattr(given, name) for name in ("symbols", "top", "samples", "sentences")}
    trained = TrainedParser(
        given.run, trust=given.trust, device=given.device, threads=given.threads
    )
    found = describe_grammar(given.run, trained, seed=given.seed, **counts)
    if (drawn := len(found["samples"])) < given.samples:
        message = "only %d of %d samples: nearly all derivations have more than %d words"
        log.warning(message, drawn, given.samples, LONGEST_SAMPLE)
    if given.format == "json":
        print(json.dumps(found, ensure_ascii=False))
    else:
        print(*_lines(found, given.top), sep="\n")
    return 0


def _options() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(
        "treebench grammar",
        description="Show an induced grammar: its likeliest rules and words, sentences drawn from "
        "it, and the gold labels that its symbols coincide with on the run's test set.",
        epilog="example: treebench grammar RUN_DIR --symbols 30 --samples 0",
    )
    add = options.add_argument
    add("run", metavar="RUN_DIR", type=Path, help="a finished run of a PCFG")
    for flag, default, bounds, purpose in (
        ("--symbols", 8, [0], "symbols to show over phrases, and as many over words (8)"),
        ("--top", 4, [1], "rules, words, labels and examples to show for each (4)"),
        ("--samples", 5, [0, 100_000], "sentences to draw (5)"),
        ("--sentences", None, [1], "parse only so many test sentences (all)"),
    ):
        add(flag, metavar="N", type=whole_number(flag, *bounds), default=default, help=purpose)
    add("--seed", metavar="N", type=int, default=1, help="for the samples (1)")
    add("--format", choices=("text", "json"), default="text", type=str.lower)
    add_model_options(options)
    return options


def _lines(found: dict[str, Any], top: int) -> Iterator[str]:
    yield f"{found['model']}: {found['symbols']:,} symbols and {found['words']:,} words"
    if found["sentences"]:
        yield f"Uses are counted in its trees for {found['sentences']:,} held-out sentences."
    else:
        yield "The run has no gold trees, so uses are counted in sentences drawn from the grammar."
    yield f"\nroot → {_choices(found['root'])}"
    for key, unit in _PARTS.items():
        symbols, in_use = found[key]["symbols"], found[key]["in_use"]
        if symbols:
            yield f"\nSymbols over {unit}s: the {len(symbols):,} commonest of {in_use:,} in use"
        for symbol in symbols:
            yield from _symbol(symbol, unit, top)
    if found["samples"]:
        yield "\nSamples"
        yield from ("  " + " ".join(sample["words"]) for sample in found["samples"])
    scored = {unit: each for key, unit in _PARTS.items() if (each := found[key]["many_to_one"])}
    if scored:
        rows = [
            [f"  {unit}s", each["accuracy"], each["baseline"], f"{each['nodes']:,}"]
            for unit, each in scored.items()
        ]
        yield from ("", *aligned([["Many-to-one", "accuracy", "with one symbol", "nodes"], *rows]))


def _symbol(symbol: dict[str, Any], unit: str, top: int) -> Iterator[str]:
    uses = symbol["uses"]
    shares = [f"{label} {count / uses:.0%}" for label, count in symbol["gold"].items()]
    heading = f"{symbol['symbol']:6}{uses:,} {unit if uses == 1 else unit + 's'}"
    yield f"{heading}: {', '.join(shares[:top])}" if shares else heading
    if unit == "phrase":
        yield f"      → {_choices(symbol['rules'])}"
        yield f"      as in: {' | '.join(symbol['examples'])}"
    else:
        yield f"      → {_choices(symbol['words'])}"


def _choices(choices: list[tuple[Any, ...]]) -> str:
    """A choice is one or two names, followed by a probability."""
    return " | ".join(f"{' '.join(names)} {probability:.2g}" for *names, probability in choices)
