"""The most probable derivation.

Maxima of sums are not matrix products, and tensors of all the sums would not fit in a cache.
So this is a compiled loop on the host, which gets a batch's grammars in one transfer.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray
from torch import Tensor

from treebench.parsers.pcfg.decoding import Node
from treebench.parsers.pcfg.inside import DenseRules
from treebench.parsers.shared.compiled import cached

Scores = NDArray[np.floating]


def best_derivations(rules: DenseRules, words: Tensor) -> list[list[Node]]:
    """Each sentence's nodes, preterminals included. Ties go to the leftmost split."""
    sentences = len(words)
    roots = rules.root.cpu().expand(sentences, -1).numpy()
    binary = rules.floored().log_().permute(0, 3, 1, 2).contiguous()
    binary = binary.cpu().expand(sentences, -1, -1, -1)
    # Taking a constant from each word changes no choice, and keeps long sums precise.
    words = (words - words.amax(2, keepdim=True)).contiguous().cpu()
    return [_derive(*each) for each in zip(roots, binary.numpy(), words.numpy(), strict=True)]


def _derive(root: Scores, rules: Scores, words: Scores) -> list[Node]:
    """One sentence's best derivation. `rules` has log probabilities [right, parent, left]."""
    length, nonterminals = len(words), len(root)
    best = np.full((length + 1, nonterminals, length), -np.inf, words.dtype)
    _fill(best, rules, words)

    def child(start: int, end: int) -> tuple[Scores, slice]:
        if end - start == 1:
            return words[start], slice(nonterminals, None)
        return best[end, :, start], slice(0, nonterminals)

    nodes = []
    waiting = [(0, length, int((root + best[length, :, 0]).argmax()))]
    while waiting:
        start, end, parent = node = waiting.pop()
        nodes.append(node)
        if end - start == 1:
            continue
        choices = []
        for split in range(start + 1, end):
            (left, lefts), (right, rights) = child(start, split), child(split, end)
            scores = rules[rights, parent, lefts] + right[:, None] + left
            choice = int(scores.argmax())
            choices.append((scores.item(choice), split, *divmod(choice, len(left))))
        _, split, right_symbol, left_symbol = max(choices, key=lambda choice: choice[0])
        waiting += [(split, end, right_symbol), (start, split, left_symbol)]
    return nodes


@cached()
def _fill(best: Scores, rules: Scores, words: Scores) -> None:
    """Fill `best` [end, parent, start] with the score of each span's best derivation.

    A finished span is offered, as right child, to all the spans that end where it does. That
    leaves inner loops which are long and free of dependencies, so they vectorise.
    """
    length = len(words)
    symbols, nonterminals, _ = rules.shape
    by_right = rules.reshape(symbols, -1)
    completed = np.empty(nonterminals * symbols, words.dtype)
    # [parent, left]: the best score of a rule together with this right child.
    by_left = completed.reshape(nonterminals, symbols)
    for end in range(2, length + 1):
        for split in range(end - 1, 0, -1):
            completed[:] = -np.inf
            if split == end - 1:
                for right in range(nonterminals, symbols):
                    _improve(
                        completed,
                        by_right[right],
                        words[split, right - nonterminals],
                        len(completed),
                    )
            else:
                for right in range(nonterminals):
                    _improve(completed, by_right[right], best[end, right, split], len(completed))
            for parent in range(nonterminals):
                score = best[end, parent, split - 1]
                for left in range(nonterminals, symbols):
                    word = words[split - 1, left - nonterminals]
                    score = max(score, by_left[parent, left] + word)
                best[end, parent, split - 1] = score
                for left in range(nonterminals):
                    _improve(
                        best[end, parent],
                        best[split, left],
                        by_left[parent, left],
                        split - 1,
                    )


@njit(inline="always")
def _improve(best: Scores, scores: Scores, bonus: np.floating, count: int) -> None:
    for i in range(count):
        best[i] = max(best[i], scores[i] + bonus)
