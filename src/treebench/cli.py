"""The `treebench` command. A subcommand is imported only when it is called, to start quickly."""

import importlib
import io
import keyword
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TextIO

from treebench.support.console import show_log
from treebench.support.errors import TreebenchError

COMMANDS = {
    "induce": "learn from your own text, and write a tree for each of its sentences",
    "run": "train, parse and score; with -m, a grid or a tuning run",
    "prepare": "write a treebank's train, dev and test files",
    "parse": "parse text with a finished run",
    "evaluate": "score a finished run on dev, with another decoder, or on another treebank",
    "grammar": "show the rules, words and samples of a run's induced grammar",
    "import": "turn another program's trees into runs",
    "score": "score predicted trees against gold trees",
    "evalb": "a replacement for EVALB",
    "compare": "test whether one system is really better than another",
    "ensemble": "average the trees of several systems",
    "reproduce": "run all that a published table, or the open benchmark, needs",
    "status": "show what is finished, running, waiting or failed",
    "doctor": "check the neural models on this machine or on Slurm, and time them",
    "tables": "tabulate a folder of runs",
    "worth": "say how many labelled trees each unsupervised parser is worth",
    "report": "write an HTML report on a folder of runs",
    "draw": "draw trees as SVG, PDF, PNG or LaTeX",
}


def main(arguments: Sequence[str] | None = None) -> int:
    for name in "stdout", "stderr":
        if getattr(sys, name) is None:  # The shell has closed it.
            setattr(sys, name, open(os.devnull, "w"))  # noqa: PTH123, SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Trees are UTF-8 whatever the locale, and a path that is not keeps its bytes.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        try:
            return _dispatch(*(sys.argv[1:] if arguments is None else arguments))
        finally:
            sys.stdout.flush()
    except TreebenchError as error:
        return _fail(str(error))
    except BrokenPipeError:
        # The reader has had enough, as `head` does.
        _give_up_on(sys.stdout)
        return 141
    except OSError as error:
        _give_up_on(sys.stdout)
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        return _fail("out of memory")
    except KeyboardInterrupt:
        return _fail("interrupted", 130)


def _dispatch(name: str = "--help", *rest: str) -> int:
    if name in ("-h", "--help"):
        print("usage: treebench COMMAND [--help] …\n")
        print("\n".join(f"  {command:11}{purpose}" for command, purpose in COMMANDS.items()))
        return 0
    if name == "--version":
        from importlib.metadata import version

        print("treebench", version("treebench"))
        return 0
    if name not in COMMANDS:
        raise TreebenchError(f"there is no command {name!r}; choose from: {', '.join(COMMANDS)}")
    show_log()
    # A user's own parser may lie in the working directory. Last, so that it shadows nothing.
    sys.path.append("")
    module = f"{name}_" if keyword.iskeyword(name) else name
    status: int = importlib.import_module(f"treebench.commands.{module}").main(list(rest))
    return status


def _give_up_on(stream: TextIO) -> None:
    """Silence a stream that cannot be written to, or Python would complain again on exit."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _fail(message: str, status: int = 1) -> int:
    with suppress(OSError):
        print(f"treebench: {message}", file=sys.stderr)
    _give_up_on(sys.stderr)
    return status
