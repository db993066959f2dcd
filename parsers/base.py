"""The one interface of all parsers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar

from treebench.data.options import check_range, check_types
from treebench.data.tree import Sentence, Tree

Item = TypeVar("Item")


@dataclass(frozen=True)
class TrainerOptions:
    """The `trainer` section of the config, which describes each option."""

    max_epochs: int | None = None
    max_steps: int | None = None
    max_minutes: float | None = None
    patience: int | None = None
    precision: Literal["fp32", "bf16"] = "fp32"
    checkpoint_minutes: float = 10

    def __post_init__(self) -> None:
        check_types(self, "trainer.")
        check_range(self, "trainer.", "max_epochs max_steps max_minutes patience", above=0)
        check_range(self, "trainer.", "checkpoint_minutes", at_least=0)


@dataclass(frozen=True)
class Runtime:
    """What a run lends its parser, apart from the model's own options."""

    seed: int = 1
    device: str = "cpu"
    threads: int | None = None
    folder: Path | None = None
    """Where checkpoints and `history.jsonl` go. Without it nothing is written."""
    trainer: TrainerOptions = field(default_factory=TrainerOptions)
    progress: Callable[[Sequence[Any], str], Iterable[Any]] | None = None

    def track(self, items: Sequence[Item], description: str) -> Iterable[Item]:
        """The items, with progress shown as they are used up."""
        return self.progress(items, description) if self.progress else items


@dataclass(frozen=True)
class Training:
    """What training reports. It goes into `metrics.json`."""

    cpu_s: float
    """Parameter updates only: no validation, saving or compilation."""
    sentences: int
    """Counted again on every pass."""
    epochs: float = 1
    steps: int | None = None
    wall_s: float | None = None
    """Needed only from a parser that resumes, as it adds up over several processes."""
    stopped_by: str = "schedule"
    budget_cut: bool = False
    """Whether a limit ended training before the model's own schedule did."""
    dev: dict[str, float] = field(default_factory=dict)
    """Figures of the model that was kept, with `perplexity` if it is a language model."""
    notes: dict[str, Any] = field(default_factory=dict)


class Parser(ABC):
    """Learns from sentences, and gives each sentence a tree.

    The constructor takes the keys of the model's YAML file, and should do no slow work.
    """

    neural: ClassVar[bool] = False
    """Whether it asks for a GPU on a cluster, and the `trainer` options apply to it."""

    postprocessing: ClassVar[Literal["delete", "reparse", "built_in"]] = "delete"
    """How it comes by a tree over the words alone, into which punctuation is then put back.

    `delete`: take the marks out of its tree. `reparse`: parse again without them.
    `built_in`: `parse` does all of it, so there are only post-processed scores.
    """

    small_options: ClassVar[dict[str, Any]] = {}
    """Options that make it quick to train, for the contract tests that every model inherits."""

    runtime: Runtime = Runtime()
    """Set by the run before it calls any method."""

    @abstractmethod
    def train(self, train: Sequence[Sentence], dev: Sequence[Sentence]) -> Training | None:
        """Learn. If nothing is reported, the whole call is timed as one pass."""

    @abstractmethod
    def parse(self, sentences: Sequence[Sentence]) -> list[Tree]:
        """One tree for each sentence, in order, over all its tokens. See `Sentence.tree`."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write what was learnt into an existing folder."""

    @abstractmethod
    def load(self, folder: Path) -> None:
        """Read what `save` wrote into a new parser that has the same options."""

    def perplexity(self, sentences: Sequence[Sentence]) -> float | None:
        """Language models override this, which makes them tunable."""
        return None

    @classmethod
    def is_language_model(cls) -> bool:
        return cls.perplexity is not Parser.perplexity

    @property
    def needs_tags(self) -> bool:
        """Whether it reads part-of-speech tags, so that plain text will not do."""
        return False

    @property
    def uses_seed(self) -> bool:
        """Whether another seed can give other trees. If not, a table needs only one run."""
        return True
