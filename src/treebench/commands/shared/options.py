"""The options that several commands take, each declared once."""

import argparse
from collections.abc import Callable
from pathlib import Path

from treebench.support.errors import TreebenchError


def whole_number(flag: str, least: int, most: int | None = None) -> Callable[[str], int]:
    """An argparse type for `flag` that refuses a number outside these bounds."""

    def integer(text: str) -> int:
        number = int(text)
        if number < least or (most is not None and number > most):
            bounds = f"at least {least}" if most is None else f"from {least} to {most:,}"
            raise TreebenchError(f"{flag} must be {bounds}, not {number}")
        return number

    return integer


def add_config_dir(options: argparse.ArgumentParser) -> None:
    options.add_argument("--config-dir", "-cd", type=Path, help="a folder of your own configs")


def add_trust(options: argparse.ArgumentParser) -> None:
    options.add_argument("--trust", metavar="CLASS", help="your own parser's class, to import")


def add_model_options(options: argparse.ArgumentParser) -> None:
    """Add the options with which a finished run's model is loaded."""
    options.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    options.add_argument("--threads", type=int, help="default: as many as there are cores")
    add_trust(options)


def add_text_options(options: argparse.ArgumentParser) -> None:
    """Add the options with which a user's text is read."""
    from treebench.data.text import TEXT_FORMATS  # Other commands are spared its libraries.

    options.add_argument(
        "--text-format",
        choices=TEXT_FORMATS,
        default="auto",
        type=str.lower,
        help="running text; lines, each one sentence; tokenised lines; tagged, as word/TAG; "
        "conllu; or trees (default: told from the text)",
    )
    options.add_argument("--encoding", default="utf-8", help="of the text (default: utf-8)")
