"""The tree with the most votes of a transformer's heads. Nothing is trained."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from treebench.data.trees.tree import Sentence, Span, Tree
from treebench.parsers.base import Parser, Training
from treebench.parsers.shared.charts.over_words import best_tree, over_tokens
from treebench.parsers.shared.pretrained.spans import AttentionReader
from treebench.parsers.shared.storage import open_model, save_model
from treebench.support.options import check_options


@dataclass(eq=False)
class Attention(Parser):
    """Its option is described in `conf/model/attention.yaml`."""

    transformer: str

    model_title = "Attention"
    model_kind = "pretrained"

    def __post_init__(self) -> None:
        check_options(self, "model.")

    def train(self, train: Sequence[Sentence], dev: Sequence[Sentence]) -> Training:
        self.reader = AttentionReader(self.transformer, self.runtime)
        return Training(cpu_s=0, sentences=0, epochs=0)

    def parse(self, sentences: Sequence[Sentence]) -> list[Tree]:
        pairs = zip(sentences, self.reader.of(sentences), strict=True)
        return [best_tree(sentence, figures.votes) for sentence, figures in pairs]

    def span_marginals(self, sentences: Sequence[Sentence]) -> list[dict[Span, float]]:
        """The share of heads whose tree has the span."""
        pairs = zip(sentences, self.reader.of(sentences), strict=True)
        return [over_tokens(sentence, figures.votes) for sentence, figures in pairs]

    def save(self, folder: Path) -> None:
        save_model(folder, self.reader.facts(), {})

    def load(self, folder: Path) -> None:
        with open_model(folder) as (facts, _):
            self.reader = AttentionReader.saved(self.transformer, self.runtime, facts)

    @property
    def uses_seed(self) -> bool:
        return False
