"""The one exception that users are meant to see."""


class TreebenchError(Exception):
    """A fault in the input, the config or the run. The message is one line and names the cause."""


class DamagedFile(TreebenchError):
    """One of our files can be opened, is not from a later release, and yet makes no sense."""


def one_line(message: object) -> str:
    """Another program's message, fit to be part of one of ours."""
    return " ".join(str(message).split())


def complaint(error: Exception) -> str:
    """Another library's error with its class, short enough to be part of one of ours."""
    return one_line(f"{type(error).__name__}: {error}")[:300]
