"""A model's own categories against the treebank's labels and tags."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from treebench.data.trees.tree import Span, Tree
from treebench.eval.diagnostics.recall import category

# These names have a space, so that they can be no treebank's labels.
WHOLE_SENTENCE, NO_CONSTITUENT = "whole sentence", "no constituent"


@dataclass(frozen=True)
class ManyToOne:
    """How often a node is labelled rightly if each symbol stands for its commonest gold label."""

    accuracy: float
    """The accuracy in percent."""
    baseline: float
    """The accuracy with one symbol for all nodes."""
    nodes: int


@dataclass
class Alignment:
    """What each induced symbol was used for."""

    labels: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """The gold labels of its nodes."""
    texts: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """The words under them."""

    @classmethod
    def of_phrases(cls, pairs: Iterable[tuple[Tree, Tree]]) -> Self:
        """Align the phrases of gold and induced trees. A chain of gold nodes has its top label."""
        alignment = cls()
        for gold, induced in pairs:
            labels: dict[Span, str] = {(0, len(gold)): WHOLE_SENTENCE}
            for start, end, label in gold.brackets:
                labels.setdefault((start, end), category(label))
            for start, end, symbol in induced.brackets:
                if end - start > 1:
                    alignment.labels[symbol][labels.get((start, end), NO_CONSTITUENT)] += 1
                    alignment.texts[symbol][" ".join(gold.words[start:end])] += 1
        return alignment

    @classmethod
    def of_words(cls, pairs: Iterable[tuple[Tree, Tree]]) -> Self:
        alignment = cls()
        for gold, induced in pairs:
            for word, tag, symbol in zip(gold.words, gold.tags, induced.tags, strict=True):
                alignment.labels[symbol][tag] += 1
                alignment.texts[symbol][word] += 1
        return alignment

    def commonest(self) -> list[str]:
        return sorted(self.labels, key=lambda symbol: -self.labels[symbol].total())

    def many_to_one(self) -> ManyToOne | None:
        """The accuracy over the nodes below the root that are gold constituents, if any."""
        best = 0
        together: Counter[str] = Counter()
        for labels in self.labels.values():
            scored = {
                label: count
                for label, count in labels.items()
                if label not in (WHOLE_SENTENCE, NO_CONSTITUENT)
            }
            best += max(scored.values(), default=0)
            together.update(scored)
        if not (nodes := together.total()):
            return None
        return ManyToOne(100 * best / nodes, 100 * max(together.values()) / nodes, nodes)
