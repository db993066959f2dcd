"""The protocols: how treebanks are prepared, and how predictions are counted."""

from collections.abc import Callable
from dataclasses import dataclass

from treebench.data.vocabulary import NUMBER, mask_digits, mask_floats, mask_numbers
from treebench.support.errors import TreebenchError


@dataclass(frozen=True)
class Protocol:
    """Named rules. No code asks which protocol it has, only what a rule says.

    The defaults are what Li et al. (2020) describe.
    """

    name: str
    collapses_predictions: bool = True
    """A prediction's repeated and one-word spans are not counted, nor left by post-processing."""

    # Which tokens stay.
    uses_corrections: bool = True
    """The keys in `dataset.corrected` replace the treebank's own."""
    penn_marks: tuple[str, ...] = ()
    """Further tags that are punctuation in a treebank with the Penn Treebank's punctuation tags."""
    penn_words: tuple[str, ...] = ()
    """Tags and labels that such a treebank would remove, but that stay."""
    keeps_bare_punctuation: bool = False
    """A tree of nothing but marks stays in a setting with punctuation."""

    # The shape of gold trees.
    label_ends: str = "-_=;{"
    """A label is cut at the first of these."""
    keeps_annotation: bool = False
    """Phrases keep their function tags, and unary chains stay."""
    keeps_tags: bool = True
    """A collapsed chain over one word has the word's tag, and not the top label."""
    repeats_script_faults: bool = False
    """The slips of Li et al.'s scripts are made again. Each is described where it is made."""

    # Words.
    normalise: Callable[[str], str] = mask_numbers
    """From a token as it is spelt to the word that a parser sees, if the vocabulary has it."""
    standing_words: tuple[str, ...] = (NUMBER,)
    """The words that are in every vocabulary, seen or not."""
    writes_parser_words: bool = True
    """Prepared files show the words as a parser sees them. If not, they are only lower-cased."""
    min_count: int = 2
    keeps_rare_words_at: int | None = None
    """The length limit at which `min_count` does not apply."""
    vocabulary_size: int | None = None
    vocabulary_length: int | None = None
    """Words are counted in training sentences up to this long. None: up to the setting's limit."""

    # Lengths.
    default_max_length: int = 10
    """The limit on training sentences when no setting is named."""
    min_train_length: int = 1
    limits_dev: bool = True


CORRECTED = Protocol("corrected")
ACL2020 = Protocol(
    "acl2020",
    collapses_predictions=False,
    uses_corrections=False,
    keeps_bare_punctuation=True,
    label_ends="-_=",
    keeps_tags=False,
    repeats_script_faults=True,
    normalise=mask_floats,
    keeps_rare_words_at=10,
)
KIM2019 = Protocol(
    "kim2019",
    penn_marks=("$",),
    penn_words=("SYM", "LS", "LST"),
    keeps_annotation=True,
    normalise=mask_digits,
    standing_words=(),
    writes_parser_words=False,
    min_count=1,
    vocabulary_size=10_000,
    vocabulary_length=150,
    default_max_length=40,
    min_train_length=2,
    limits_dev=False,
)

PROTOCOLS = {protocol.name: protocol for protocol in (ACL2020, CORRECTED, KIM2019)}


def find_protocol(name: object) -> Protocol:
    """The protocol of that name. A `Protocol` is returned as it is."""
    if isinstance(name, Protocol):
        return name
    if not isinstance(name, str) or name not in PROTOCOLS:
        raise TreebenchError(f"protocol must be one of {', '.join(PROTOCOLS)}, not {name!r}")
    return PROTOCOLS[name]
