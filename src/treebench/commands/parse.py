"""`treebench parse`: one line of output for each line of text."""

import argparse
import json
import logging
import math
import sys
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from treebench.data.text import split_line, untokenised_sign
from treebench.experiment.inspection import Inspection, Lacking
from treebench.experiment.trained import Tokens, TrainedParser
from treebench.support.errors import TreebenchError
from treebench.support.files import STDIN, place, read_lines

log = logging.getLogger(__name__)

_LINES_AT_ONCE = 5000

_FIELDS: dict[str, Callable[[Inspection], Sequence[object]]] = {
    "log_probability": lambda seen: list(map(_in_json, seen.log_probabilities())),
    "surprisals": lambda seen: [list(map(_in_json, row)) for row in seen.surprisals()],
    "distances": lambda seen: [list(map(_in_json, row)) for row in seen.distances()],
    "span_marginals": lambda seen: [
        [[*span, _in_json(value)] for span, value in sorted(each.items())]
        for each in seen.span_marginals()
    ],
    "induced_tree": lambda seen: list(map(str, seen.induced_trees())),
}


def main(arguments: list[str]) -> int:
    given = _options().parse_intermixed_args(arguments)
    if given.fields is not None and given.format != "json":
        raise TreebenchError("--fields takes effect only with --format json; add it")
    if unknown := set(given.fields or ()) - _FIELDS.keys():
        raise TreebenchError(
            f"there is no field {min(unknown)!r}; choose from: {', '.join(_FIELDS)}"
        )
    trained = TrainedParser(
        given.run, trust=given.trust, device=given.device, threads=given.threads
    )
    limit, needs_tags = trained.parser.token_limit, trained.parser.needs_tags

    lines = read_lines(given.file, given.encoding)
    is_typed = given.file == STDIN and sys.stdin.isatty()
    status, has_warned = 0, False
    while chunk := list(islice(lines, 1 if is_typed else _LINES_AT_ONCE)):
        sentences: dict[int, Tokens] = {}
        for number, line in chunk:
            where = place(given.file, number)
            words, tags = split_line(line, tagged=needs_tags, place=where)
            if len(words) > limit:
                message = "%s: left empty, as its %d tokens are past the limit of %d"
                log.warning(message, where, len(words), limit)
                status = 1
            elif words:
                sentences[number] = words, tags if needs_tags else None
        if not has_warned and (sign := untokenised_sign([w for w, _ in sentences.values()])):
            message = "the text looks untokenised, as in %r; put spaces around punctuation"
            log.warning(message, sign)
            has_warned = True
        output = dict(zip(sentences, _output(trained, [*sentences.values()], given), strict=True))
        empty = json.dumps({"words": [], "tree": None}) if given.format == "json" else ""
        print(*(output.get(number, empty) for number, _ in chunk), sep="\n", flush=True)
    return status


def _options() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(
        "treebench parse",
        description="Parse tokenised text, one sentence a line. A model on tags takes word/TAG.",
        epilog="example: echo 'The dog slept .' | treebench parse RUN_DIR",
    )
    add = options.add_argument
    add("run", metavar="RUN_DIR", type=Path, help="a finished run")
    add("file", metavar="FILE", type=Path, nargs="?", default=STDIN, help="default: standard input")
    add("--format", choices=("brackets", "json"), default="brackets", type=str.lower)
    add(
        "--fields",
        metavar="NAME,…",
        type=lambda text: text.lower().replace(",", " ").split(),
        help=f"for json, among {', '.join(_FIELDS)}; default: all that the model has",
    )
    add("--postprocess", action="store_true", help="attach punctuation by rule")
    add("--encoding", default="utf-8", help="of the text (default: utf-8)")
    add("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    add("--threads", type=int, help="default: as many as there are cores")
    add("--trust", metavar="CLASS", help="your own parser's class, to import")
    return options


def _output(
    trained: TrainedParser, sentences: list[Tokens], given: argparse.Namespace
) -> list[str]:
    trees = trained.parse(sentences, postprocessed=given.postprocess)
    if given.format != "json" or not sentences:
        return list(map(str, trees))
    lines: list[dict[str, Any]] = [
        {"words": words, "tree": str(tree)}
        for (words, _), tree in zip(sentences, trees, strict=True)
    ]
    inspection = Inspection(trained, sentences)
    for field in _FIELDS if given.fields is None else given.fields:
        try:
            values = _FIELDS[field](inspection)
        except Lacking:
            if given.fields is not None:
                raise
            continue
        for line, value in zip(lines, values, strict=True):
            line[field] = value
    return [json.dumps(line, ensure_ascii=False) for line in lines]


def _in_json(value: float | None) -> float | None:
    """JSON has no infinity."""
    return value if value is not None and math.isfinite(value) else None
