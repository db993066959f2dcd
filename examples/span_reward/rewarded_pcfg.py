"""A PCFG that is rewarded for the probability that it gives to certain spans, as in SemInfo.

Here the spans are the pairs of words that the training text repeats. Any list of spans will do.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from treebench.pcfg import SimplePCFG


@dataclass(eq=False)
class RewardedPCFG(SimplePCFG):
    reward: float
    warmup_steps: int

    def given_spans(self, train):
        """For each sentence, the spans to reward."""
        counts = Counter(pair for sentence in train for pair in pairwise(sentence.words))
        return [
            [(at, at + 2) for at, pair in enumerate(pairwise(sentence.words)) if counts[pair] > 2]
            for sentence in train
        ]

    def train(self, train, dev):
        pairs = zip(train, self.given_spans(train), strict=True)
        return super().train([sentence.attach(spans=spans) for sentence, spans in pairs], dev)

    def sentence_losses(self, grammar, sentences, position):
        given = self.span_table(sentences, [sentence.data["spans"] for sentence in sentences])
        expected = (grammar.posterior().marginals() * given).sum((1, 2))  # [sentence]
        weight = self.reward * min(1, position.step / self.warmup_steps)
        return super().sentence_losses(grammar, sentences, position) - weight * expected
