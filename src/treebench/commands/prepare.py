"""`treebench prepare`: a treebank's prepared files, for use with any other tool."""

import argparse

from treebench.commands.shared.options import add_config_dir
from treebench.config import compose
from treebench.config.overrides import search_path
from treebench.data.prepare.export import export
from treebench.support.errors import TreebenchError


def main(arguments: list[str]) -> int:
    options = argparse.ArgumentParser(
        "treebench prepare",
        description="Write DIR/train, DIR/dev and DIR/test, one tree a line.",
        epilog="example: treebench prepare dataset=ktb setting=len40_punct out=DIR",
    )
    options.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="as in treebench run")
    add_config_dir(options)
    given = options.parse_intermixed_args(arguments)
    config = compose([*given.overrides, *search_path(given.config_dir)])
    if not config.general.out:
        raise TreebenchError("say where the files should go, with out=DIR")
    export(config.corpus(), config.treebank, config.folder, force=config.general.force)
    print(f"wrote train, dev and test in {config.folder}")
    return 0
