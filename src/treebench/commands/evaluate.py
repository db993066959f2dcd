"""`treebench evaluate`: a finished run's model, scored again without training."""

import argparse
from pathlib import Path

from treebench.commands.shared.options import add_config_dir, add_trust
from treebench.commands.shared.summary import summary
from treebench.config.overrides import search_path
from treebench.experiment.evaluation import evaluate, evaluation_config


def main(arguments: list[str]) -> int:
    options = argparse.ArgumentParser(
        "treebench evaluate",
        description="Score a run's model on dev, with another decoder, or on another treebank. "
        "The result is a new run.",
        epilog="example: treebench evaluate RUN_DIR dataset=craft model.decoder=mbr",
    )
    options.add_argument("run", metavar="RUN_DIR", type=Path, help="a finished run")
    options.add_argument(
        "overrides",
        nargs="*",
        metavar="KEY=VALUE",
        help="split=dev, or keys of treebench run that do not affect training",
    )
    add_config_dir(options)
    add_trust(options)
    given = options.parse_intermixed_args(arguments)
    overrides = [*given.overrides, *search_path(given.config_dir)]
    config = evaluation_config(given.run, overrides, given.trust)
    print(summary(evaluate(given.run, config), config.folder))
    return 0
