"""The one exception of this package that users are meant to see, and wording for messages."""

from pathlib import Path


class SweepError(Exception):
    """A fault in a sweep or in one of its jobs. The message is one line and names the cause."""


def one_line(message: object) -> str:
    return " ".join(str(message).split())


def shown(path: Path) -> str:
    """A path as short as the working directory allows."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
