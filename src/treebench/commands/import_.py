"""`treebench import`: another program's trees become runs, one for each file."""

import argparse
import re
from functools import reduce
from operator import or_
from pathlib import Path

from treebench.commands.shared.inputs import add_reading_options, check_one_stdin, read_predictions
from treebench.commands.shared.options import add_config_dir
from treebench.commands.shared.summary import summary
from treebench.config.overrides import last_value, parse_value, prepare_overrides, search_path
from treebench.experiment import importing
from treebench.experiment.prediction import HeldOut
from treebench.support.errors import TreebenchError


def main(arguments: list[str]) -> int:
    given = _options().parse_intermixed_args(arguments)
    files, name, overrides = _split_arguments(given.arguments)
    configs = importing.import_configs(
        name, [*overrides, *search_path(given.config_dir)], len(files)
    )
    first = configs[0]
    corpus = first.corpus()
    held_out = HeldOut.of(first, corpus)
    if not held_out.gold:
        raise TreebenchError(f"{first.treebank.name} has no test trees to score against")
    marks = corpus.punctuation_tags if first.setting.punctuation else None

    # Every file is checked before any is imported, so that a row never has half its seeds.
    systems = [
        read_predictions(path, held_out.gold, first.protocol, marks, given) for path in files
    ]
    made_from = reduce(or_, (each.made_from for each in systems))
    configs = [importing.of_kind(config, made_from.kind) for config in configs]
    predictions = [importing.predictions_of(each.raw, each.postprocessed) for each in systems]
    if last_value(overrides, "seed") is None:
        importing.check_no_stale_seed(configs[-1])
    for config, each in zip(configs, predictions, strict=True):
        importing.check_no_other_trees(config, each)
    summaries = [
        summary(importing.import_trees(config, held_out, each), config.folder)
        for config, each in zip(configs, predictions, strict=True)
    ]
    print("\n\n".join(summaries))
    return 0


def _options() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(
        "treebench import",
        usage="%(prog)s PRED [PRED …] name=NAME [KEY=VALUE …] [options]",
        description="Turn files of predicted trees for a test set into runs. "
        "The files are seeds 1, 2, … of one row.",
        epilog="example: treebench import seed1.txt seed2.txt name=Theirs data=ptb_kim2019",
    )
    options.add_argument(
        "arguments",
        nargs="+",
        metavar="PRED or KEY=VALUE",
        help="any file that treebench score takes; name=; the keys that choose the data; "
        "runs=, force=true, and seed= for the first file",
    )
    add_config_dir(options)
    add_reading_options(options)
    return options


def _split_arguments(arguments: list[str]) -> tuple[list[Path], str, list[str]]:
    """The files, the name and the other overrides. A file may be called `lr=0.1.txt`."""
    files, name, overrides = [], "", []
    for argument in arguments:
        if not re.match(r"\+*[\w.]+=", argument) or Path(argument).exists():
            files.append(Path(argument))
        elif argument.startswith("name="):
            name = str(parse_value(*prepare_overrides([argument])) or "").strip()
        else:
            overrides.append(argument)
    if not files:
        raise TreebenchError("name at least one file of predicted trees")
    if not name:
        raise TreebenchError("say what the tables should call these trees, with name=NAME")
    _check_files(files)
    return files, name, overrides


def _check_files(files: list[Path]) -> None:
    check_one_stdin(files)
    if len({path.resolve() for path in files}) < len(files):
        raise TreebenchError("a file is named twice, and would pass for two seeds")
