"""Minimum Bayes risk (MBR) decoding: the tree with the greatest sum of span marginals."""

from torch import Tensor

from treebench.data.trees.tree import Span
from treebench.parsers.pcfg.rules import Marginals, Rules
from treebench.parsers.shared.charts.spans import best_trees, table_of

Node = tuple[int, int, int]
"""Start, end and symbol: the number of a preterminal over one word, or else of a nonterminal."""


def mbr_spans(marginals: Marginals) -> list[list[Span]]:
    """Each sentence's spans of two words or more. Ties go to the leftmost split."""
    sentences, size, _ = marginals.spans.shape
    return best_trees(marginals.spans, [size - 1] * sentences)


def mbr_nodes(rules: Rules, words: Tensor) -> list[list[Node]]:
    """The spans of `mbr_spans` and the words, each with its likeliest symbol."""
    length = words.shape[1]
    by_width = [rules.preterminal_marginals(words).argmax(2)]
    marginals = rules.marginals(words)
    by_width += [marginals.nonterminals(width).argmax(2) for width in range(2, length + 1)]
    leaves = [(start, start + 1) for start in range(length)]
    return [
        [(start, end, symbols.item(start, end)) for start, end in (*spans, *leaves)]
        for spans, symbols in zip(
            mbr_spans(marginals), table_of(by_width).cpu().numpy(), strict=True
        )
    ]
