"""The one exception that users are meant to see."""


class TreebenchError(Exception):
    """A fault in the input, the config or the run. The message is one line and names the cause."""
