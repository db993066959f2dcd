"""`treebench evalb`: EVALB's flags, parameter files and output."""

import argparse
import sys
from pathlib import Path

from treebench.commands.shared.inputs import add_encoding, check_one_stdin
from treebench.eval.evalb.parameters import Parameters
from treebench.eval.evalb.run import Evalb


def main(arguments: list[str]) -> int:
    options = argparse.ArgumentParser(
        "treebench evalb",
        description="Score trees, one a line, as EVALB does. Later options override earlier ones.",
        epilog="example: treebench evalb -p COLLINS.prm gold.txt predicted.txt",
    )
    options.add_argument("gold", metavar="GOLD", type=Path)
    options.add_argument("test", metavar="PRED", type=Path)

    # All go into one list, as (keyword, value), because their order matters.
    def file(name: str) -> tuple[str, Path]:
        return "", Path(name)

    def length(value: str) -> tuple[str, int]:
        return "cutoff_len", int(value)

    def count(value: str) -> tuple[str, int]:
        return "max_error", int(value)

    for flag, metavar, kind, purpose in (
        ("-p", "PARAMS", file, "a parameter file"),
        ("-c", "N", length, "the longest sentence in the second summary (default: 40)"),
        ("-e", "N", count, "stop after about this many errors (default: 10)"),
    ):
        options.add_argument(
            flag, dest="settings", action="append", metavar=metavar, type=kind, help=purpose
        )
    for flag, level, purpose in (
        ("-d", 1, "list each sentence's words and brackets"),
        ("-D", 2, "and every step of matching them"),
    ):
        options.add_argument(
            flag, dest="settings", action="append_const", const=("debug", level), help=purpose
        )
    add_encoding(options)
    given = options.parse_args(arguments)
    check_one_stdin([given.gold, given.test])

    parameters = Parameters()
    for keyword, value in given.settings or []:
        if keyword:
            setattr(parameters, keyword, value)
        else:
            parameters.read(value)
    evalb = Evalb(parameters, complain=lambda message: print(message, file=sys.stderr))
    sys.stdout.writelines(f"{line}\n" for line in evalb.run(given.gold, given.test, given.encoding))
    return 0
