"""Collins's parser: counting its events, and parsing within what a plain PCFG finds likely."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from treebench.data.trees.tree import Bracket, Sentence, Tree
from treebench.parsers.supervised.base import SupervisedParser, TrainingData
from treebench.parsers.supervised.counts import Counts, count_productions
from treebench.parsers.supervised.grammars.collins.chart import Allowed, Chart
from treebench.parsers.supervised.grammars.collins.model import LEVELS, RARE, Model, TaggedSentence
from treebench.parsers.supervised.grammars.collins.trees import Phrase, prepared
from treebench.parsers.supervised.grammars.markov import MarkovGrammar
from treebench.support.options import Count, Positive, Share

_PRUNING_VERTICAL = 2


@dataclass
class Collins(SupervisedParser):
    version: Literal[1, 2, 3]
    min_count: Count
    smoothing: Positive
    pruning: Share
    margin: Positive

    model_title = "Collins"
    needs_heads = True
    decoding_options = frozenset({"smoothing", "pruning", "margin"})

    def _learn(self, data: TrainingData) -> dict[str, Counts]:
        frequency = Counter(word for tree in data.trees for word in tree.words)
        counts = {kind: Counts() for kind in LEVELS}
        plain = []
        for annotated, tree in zip(data.annotated, data.trees, strict=True):
            root = prepared(annotated, data.heads, self.version)
            words = [word if frequency[word] >= self.min_count else RARE for word in tree.words]
            for kind, context, outcome in TaggedSentence(words, tree.tags).events(root):
                counts[kind][*context, outcome] += 1
            brackets = [(phrase.start, phrase.end, phrase.label) for phrase in root.phrases()]
            plain.append(Tree(tree.words, tree.tags, tuple(brackets)))
        return {**counts, "productions": count_productions(plain, _PRUNING_VERTICAL)}

    def _build(self, counts: dict[str, Counts]) -> None:
        self.model = Model(counts, self.smoothing)
        self._plain = MarkovGrammar(counts["productions"], _PRUNING_VERTICAL, 1, smoothing=1)

    def best(self, sentence: Sentence) -> tuple[Phrase, float] | None:
        """The model's own tree for tagged words, and its log probability."""
        allowed = None
        if self.pruning:
            likely = self._plain.likely(sentence.tags, self.pruning)
            if likely is None:
                return None
            allowed = Allowed(*likely)
        text = self.model.text(sentence.words, sentence.tags)
        return Chart(self.model, text, allowed, self.margin).best()

    def _brackets(self, sentences: Sequence[Sentence]) -> list[list[Bracket] | None]:
        results = map(self.best, self.runtime.track(sentences, "parsing"))
        return [result[0].brackets() if result else None for result in results]
