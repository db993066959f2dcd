"""The `treebench` command. A subcommand is imported only when it is called, to start quickly."""

import importlib
import io
import os
import sys
from collections.abc import Sequence

from treebench.console import show_log
from treebench.data.errors import TreebenchError
from treebench.sweeps.errors import SweepError

COMMANDS = {
    "run": "train, parse and score; with -m, a grid or a tuning run",
    "prepare": "write a treebank's train, dev and test files",
    "parse": "parse tokenised text with a finished run",
    "score": "score predicted trees against gold trees",
    "evalb": "a replacement for EVALB",
    "compare": "test whether one system is really better than another",
    "ensemble": "average the trees of several systems",
    "reproduce": "regenerate a table of Li et al. (2020)",
    "status": "show what is finished, running, waiting or failed",
    "tables": "tabulate a folder of runs",
    "report": "write an HTML report on a folder of runs",
}


def main(arguments: Sequence[str] | None = None) -> int:
    name, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if name in ("-h", "--help"):
        print("usage: treebench COMMAND [--help] …\n")
        print("\n".join(f"  {command:11}{purpose}" for command, purpose in COMMANDS.items()))
        return 0
    if name == "--version":
        from importlib.metadata import version

        print("treebench", version("treebench"))
        return 0
    show_log()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Trees are UTF-8 whatever the locale.
    # A user's own parser may lie in the working directory. Last, so that it shadows nothing.
    sys.path.append("")
    try:
        if name not in COMMANDS:
            raise TreebenchError(
                f"there is no command {name!r}; choose from: {', '.join(COMMANDS)}"
            )
        status: int = importlib.import_module(f"treebench.commands.{name}").main(rest)
        sys.stdout.flush()
    except (TreebenchError, SweepError) as error:
        return _fail(str(error))
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Python would complain again when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    return status


def _fail(message: str, status: int = 1) -> int:
    print(f"treebench: {message}", file=sys.stderr)
    return status
