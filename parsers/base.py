"""The one interface of all parsers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar

from treebench.data.trees.tree import Sentence, Span, Tree
from treebench.store.record import ModelKind
from treebench.support.limits import MAX_PARSE_TOKENS
from treebench.support.options import Count, NonNegative, Positive, added, check_options

Item = TypeVar("Item")

TEACHERS = "teachers"
"""The key of `Sentence.data` under which a training sentence has each teacher's spans."""


@dataclass(frozen=True)
class TrainerOptions:
    """The `trainer` section of the config, which describes each option."""

    max_epochs: Count | None = None
    max_steps: Count | None = None
    max_minutes: Positive | None = None
    patience: Count | None = None
    precision: Literal["fp32", "tf32", "bf16"] = "fp32"
    checkpoint_minutes: NonNegative = 10
    deterministic: bool = added(False)
    keep_checkpoint: bool = added(True)
    tensorboard: bool = added(False)
    callback: str | None = added(None)
    dev_f1: bool = added(False)

    def __post_init__(self) -> None:
        check_options(self, "trainer.")


@dataclass(frozen=True)
class Runtime:
    """The settings that a run gives its parser, apart from the model's own options."""

    seed: int = 1
    device: str = "cpu"
    threads: int | None = None
    folder: Path | None = None
    """Where checkpoints and `history.jsonl` go. Without it nothing is written."""
    trainer: TrainerOptions = field(default_factory=TrainerOptions)
    progress: Callable[[Sequence[Any], object], Iterable[Any]] | None = None
    vocabulary: Sequence[str] = ()
    """Words to know beside the training set's, where a protocol fixes the vocabulary."""
    watch: Callable[[int, dict[str, float]], None] | None = None
    """Is told the step and its figures, after each step and epoch. An epoch's have an `epoch`."""

    def track(self, items: Sequence[Item], description: object) -> Iterable[Item]:
        """The items, with progress shown as they are used up. `str(description)` may change."""
        return self.progress(items, description) if self.progress else items


@dataclass(frozen=True)
class Training:
    """What training reports. It goes into `metrics.json`."""

    cpu_s: float
    """CPU seconds of parameter updates, without validation, saving or compilation."""
    sentences: int
    """The sentences trained on, counted again on every pass."""
    epochs: float = 1
    steps: int | None = None
    wall_s: float | None = None
    """Seconds by the clock. Only a parser that resumes must give them, summed over processes."""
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

    model_title: ClassVar[str | None] = None
    """Its name in tables. Without one, they show the `name` of its YAML file."""

    model_kind: ClassVar[ModelKind] = "unsupervised"

    revision: ClassVar[int] = 1
    """Raise it when a change to the code changes the trees that the same options and seed give.

    Runs of different revisions are stored apart, and never share a row.
    """

    wants_gpu: ClassVar[bool] = False
    """Whether it asks for a GPU on a cluster."""

    runs_per_gpu: ClassVar[int] = 1
    """How many runs at its default sizes fit on a GPU with 16 GB."""

    has_budget: ClassVar[bool] = False
    """Whether the `trainer` options apply to it."""

    takes_teachers: ClassVar[bool] = False
    """Whether it accepts `teacher=`, and reads `sentence.data["teachers"]` in training."""

    decoding_options: ClassVar[frozenset[str]] = frozenset()
    """The options that training never reads. Changing only these reuses a trained model."""

    token_limit: ClassVar[int] = MAX_PARSE_TOKENS
    """The longest sentence that it parses."""

    postprocessing: ClassVar[Literal["delete", "reparse", "built_in"]] = "delete"
    """How the parser gets a tree over the words alone, into which punctuation is put back.

    `delete`: take the marks out of its tree. `reparse`: parse again without them.
    `built_in`: `parse` does all of it, so there are only post-processed scores.
    """

    small_options: ClassVar[dict[str, Any]] = {}
    """Options that make it quick to train, for the contract tests that every model inherits."""

    runtime: Runtime = Runtime()
    """The run sets this before it calls any method."""

    def __init_subclass__(cls, **arguments: Any) -> None:
        super().__init_subclass__(**arguments)
        # A variant is not to be tabled under the name of the model that it extends.
        if "model_title" not in vars(cls):
            cls.model_title = None

    @abstractmethod
    def train(self, train: Sequence[Sentence], dev: Sequence[Sentence]) -> Training | None:
        """Learn from the sentences. If no `Training` is returned, the call is timed as one pass."""

    @abstractmethod
    def parse(self, sentences: Sequence[Sentence]) -> list[Tree]:
        """One tree for each sentence, in order, over all its tokens. See `Sentence.tree`."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write what was learnt into an existing folder."""

    @abstractmethod
    def load(self, folder: Path) -> None:
        """Read what `save` wrote into a new parser that has the same options."""

    def revision_on(self, train: Sequence[Sentence], test: Sequence[Sentence]) -> int:
        """The earliest revision that gives today's trees on this data. Its stored runs still count.

        Override it if the change that raised `revision` matters only for some data.
        """
        return self.revision

    def perplexity(self, sentences: Sequence[Sentence]) -> float | None:
        """The perplexity per word. Language models override this, which makes them tunable."""
        return None

    def recorded_perplexity(self, sentences: Sequence[Sentence]) -> float | None:
        """The test perplexity that a run records. Override it if `perplexity` costs too much."""
        return self.perplexity(sentences)

    @classmethod
    def is_language_model(cls) -> bool:
        return cls.perplexity is not Parser.perplexity

    @classmethod
    def tuning_objective(cls) -> str | None:
        """The figure of `Training.dev` that tuning minimises. None if it cannot be tuned."""
        return "perplexity" if cls.is_language_model() else None

    # What a model has to show beside its trees: an item for each sentence, or None if it lacks it.

    def sentence_log_probabilities(self, sentences: Sequence[Sentence]) -> list[float] | None:
        """log p(sentence) in nats, or minus infinity if the model cannot generate the sentence."""
        return None

    def word_surprisals(self, sentences: Sequence[Sentence]) -> list[list[float]] | None:
        """−log p(word | the words before it) for each word, in nats."""
        return None

    def span_marginals(self, sentences: Sequence[Sentence]) -> list[dict[Span, float]] | None:
        """The probability of being a constituent, for every span of two words or more."""
        return None

    def syntactic_distances(self, sentences: Sequence[Sentence]) -> list[list[float]] | None:
        """For each word, the number that its decoder splits by."""
        return None

    def induced_trees(self, sentences: Sequence[Sentence]) -> list[Tree] | None:
        """The trees of `parse`, labelled with the model's own categories."""
        return None

    @property
    def needs_tags(self) -> bool:
        """Whether it reads part-of-speech tags, so that plain text will not do."""
        return False

    @property
    def uses_seed(self) -> bool:
        """Whether another seed can give other trees. If not, a table needs only one run."""
        return True
