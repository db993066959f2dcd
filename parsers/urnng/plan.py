"""From trees to the indices with which the generative model scores them all at once.

The trees are known before the model runs, so the stack is played through here, on the host, with
numbers in place of vectors. What remains for the device is two graphs: of nodes, and of entries.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from treebench.data.tree import Span
from treebench.data.vocabulary import Vocabulary
from treebench.parsers.urnng.recurrence import Level

_SHIFT, _REDUCE = -1, 1

Merge = Literal["nothing", "samples", "everything"]
"""Which equal subtrees and equal stacks are computed only once, and so share their dropout.

"samples" merges those at one place in one sentence. No tree holds two of them, so each tree's
dropout is distributed as if nothing were merged. "everything" is exact only without dropout.
"""


@dataclass(frozen=True)
class Plan:
    leaves: Tensor
    """[leaf] word ids. The leaves are the first nodes."""
    node_levels: list[Level]
    """The other nodes, by height."""
    entry_nodes: Tensor
    """[entry] the node that each stack entry holds."""
    entry_levels: list[Level]
    """The entries, by depth, after one given row: the zero state beneath every stack."""
    word_contexts: Tensor
    """[context] the entries from which a word is predicted."""
    word_rows: Tensor
    """[tree, word] the context of each word."""
    words: Tensor
    """[tree, word]"""
    action_contexts: Tensor
    """[tree, action] the top entry before each action."""
    action_signs: Tensor
    """[tree, action] 1 for a reduce, −1 for a shift, and 0 for a shift that had no alternative."""

    @classmethod
    def of(
        cls,
        sentences: Sequence[Sequence[int]],
        trees: Sequence[Sequence[Span]],
        device: torch.device,
        *,
        with_end: bool,
        merge: Merge,
    ) -> Self:
        """For sentences of one length, and equally many trees of each, sentence by sentence.

        `with_end` adds the shift of `</s>` and a last reduce.
        """
        nodes, entries = _Graph(merge != "nothing"), _Graph(merge != "nothing")
        nothing = entries.add((0, 0), 0)
        samples = len(trees) // len(sentences)
        places = len(sentences[0]) + 2

        def leaf(word: int, sentence: int, place: int) -> int:
            return nodes.add((word, sentence * places + place if merge == "samples" else 0), 0)

        starts = [leaf(Vocabulary.START_ID, sentence, 0) for sentence in range(len(sentences))]
        all_words, contexts, signs = [], [], []
        for number, spans in enumerate(trees):
            sentence, shifts = number // samples, 0
            words = list(sentences[sentence])
            if with_end:
                words.append(Vocabulary.END_ID)
                spans = [*spans, (0, len(words))]
            all_words.append(words)
            actions = _actions(words, spans)
            start = starts[sentence]
            stack = [(start, entries.add((nothing, start), 1))]
            for done, word in enumerate(actions, 1):
                contexts.append(stack[-1][1])
                signs.append(_REDUCE if word is None else _SHIFT if len(stack) > 2 else 0)
                if done == len(actions):
                    break  # nothing is predicted from the last state
                if word is None:
                    right, left = stack.pop()[0], stack.pop()[0]
                    height = 1 + max(nodes.levels[right], nodes.levels[left])
                    node = nodes.add((right, left), height)
                else:
                    shifts += 1
                    node = leaf(word, sentence, shifts)
                stack.append((node, entries.add((stack[-1][1], node), len(stack) + 1)))

        node_keys, node_rows, (leaves, *node_sizes) = nodes.by_level()
        entry_keys, entry_rows, (_, *entry_sizes) = entries.by_level()
        action_contexts = entry_rows[contexts] - 1
        word_contexts, word_rows = np.unique(
            action_contexts[np.array(signs) != _REDUCE], return_inverse=True
        )
        return cls(
            leaves=torch.tensor(node_keys[:leaves, 0], device=device),
            node_levels=Level.all_of(node_rows[node_keys[leaves:]], node_sizes, device),
            entry_nodes=torch.tensor(node_rows[entry_keys[1:, 1]], device=device),
            entry_levels=Level.all_of(entry_rows[entry_keys[1:, :1]], entry_sizes, device),
            word_contexts=torch.tensor(word_contexts, device=device),
            word_rows=torch.tensor(word_rows, device=device).view(len(trees), -1),
            words=torch.tensor(all_words, device=device),
            action_contexts=torch.tensor(action_contexts, device=device).view(len(trees), -1),
            action_signs=torch.tensor(signs, device=device).view(len(trees), -1),
        )


def _actions(words: Sequence[int], spans: Sequence[Span]) -> list[int | None]:
    """The word of each shift, and None for each reduce."""
    closing = Counter(end for _, end in spans)
    actions: list[int | None] = []
    for end, word in enumerate(words, 1):
        actions += [word, *[None] * closing[end]]
    return actions


class _Graph:
    """Numbered items, each with a level and a key that says what it is made from."""

    def __init__(self, merge: bool) -> None:
        self.merge = merge
        self.keys: list[tuple[int, int]] = []
        self.levels: list[int] = []
        self.numbers: dict[tuple[tuple[int, int], int], int] = {}

    def add(self, key: tuple[int, int], level: int) -> int:
        new = len(self.keys)
        number = self.numbers.setdefault((key, level), new) if self.merge else new
        if number == new:
            self.keys.append(key)
            self.levels.append(level)
        return number

    def by_level(self) -> tuple[NDArray[np.int64], NDArray[np.int64], list[int]]:
        """The keys sorted by level, each item's place among them, and the size of each level."""
        order = np.argsort(self.levels, kind="stable")
        return np.array(self.keys)[order], np.argsort(order), np.bincount(self.levels).tolist()
