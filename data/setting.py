"""The `setting` section of the config: how long sentences may be, and whether they keep marks."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from treebench.support.limits import MAX_PARSE_TOKENS
from treebench.support.options import Count, added, check_options


@dataclass(frozen=True)
class Setting:
    max_length: Annotated[int, Field(ge=1, le=MAX_PARSE_TOKENS)]
    """The most tokens in a train sentence and, under most protocols, in a dev one."""
    punctuation: bool
    vocabulary_size: Count | None = added(None)
    """How many of the commonest words to keep. None leaves that to the protocol."""

    def __post_init__(self) -> None:
        check_options(self, "setting.")

    @property
    def name(self) -> str:
        return f"len{self.max_length}_{'punct' if self.punctuation else 'nopunct'}"
