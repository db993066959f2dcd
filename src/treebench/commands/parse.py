"""`treebench parse`: one line of output for each sentence."""

import argparse
import json
import logging
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from treebench.commands.shared.options import add_model_options, add_text_options
from treebench.data.text import TextSentence, read_text, sentences_in
from treebench.experiment.inspection import Inspection, Unsupported
from treebench.experiment.trained import Tokens, TrainedParser
from treebench.support.errors import TreebenchError
from treebench.support.files import STDIN, place, read_lines

log = logging.getLogger(__name__)

_SENTENCES_AT_ONCE = 5000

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
    empty = json.dumps({"words": [], "tree": None}) if given.format == "json" else ""
    status = 0
    for batch in _batches(given, tagged=needs_tags):
        sentences: dict[int, Tokens] = {}
        for index, (line, words, tags) in enumerate(batch):
            if len(words) > limit:
                message = "%s: left empty, as its %d tokens are past the limit of %d"
                log.warning(message, place(given.file, line), len(words), limit)
                status = 1
            elif words:
                sentences[index] = words, tags if needs_tags else None
        output = dict(zip(sentences, _output(trained, [*sentences.values()], given), strict=True))
        for index in range(len(batch)):
            print(output.get(index, empty))
        sys.stdout.flush()
    return status


def _batches(given: argparse.Namespace, *, tagged: bool) -> Iterator[list[TextSentence]]:
    """The sentences in batches. A line that is typed at a terminal is answered at once."""
    if given.file == STDIN and sys.stdin.isatty():
        for line in read_lines(STDIN, given.encoding):
            yield list(sentences_in([line], STDIN, given.text_format, tagged=tagged))
        return
    sentences = read_text(given.file, given.encoding, given.text_format, tagged=tagged)
    while batch := list(islice(sentences, _SENTENCES_AT_ONCE)):
        yield batch


def _options() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(
        "treebench parse",
        description="Parse running text, tokenised lines, CoNLL-U, or the words of trees, and "
        "print a tree a line. A model on tags needs them in the input, as in word/TAG.",
        epilog="example: echo 'The dog slept.' | treebench parse RUN_DIR",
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
    add_text_options(options)
    add_model_options(options)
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
        except Unsupported:
            if given.fields is not None:
                raise
            continue
        for line, value in zip(lines, values, strict=True):
            line[field] = value
    return [json.dumps(line, ensure_ascii=False) for line in lines]


def _in_json(value: float | None) -> float | None:
    """JSON has no infinity."""
    return value if value is not None and math.isfinite(value) else None
