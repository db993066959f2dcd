"""From trees to the indices with which the generative model scores them all at once.

The trees are known before the model runs, so the stack is played through here, on the host, with
numbers in place of vectors. What remains for the device is two graphs: of nodes, and of entries.

Trees over equally many words take equally many actions, so they are all played side by side.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from treebench.data.trees.tree import Span
from treebench.data.vocabulary import Vocabulary
from treebench.parsers.urnng.recurrence import Graph

Numbers = NDArray[np.int64]

Merge = Literal["nothing", "samples", "everything"]
"""Which equal subtrees and equal stacks are computed only once, and so share their dropout.

"samples" merges those at one place in one sentence. No tree holds two of them, so each tree's
dropout is distributed as if nothing were merged. "everything" is exact only without dropout.
"""


@dataclass(frozen=True)
class Plan:
    leaves: Tensor
    """[leaf] word ids. The leaves are the first nodes."""
    nodes: Graph
    """The other nodes, by height."""
    entry_nodes: Tensor
    """[entry] the node that each stack entry holds."""
    entries: Graph
    """The entries, by depth, after one given row: the zero state beneath every stack."""
    word_contexts: Tensor
    """[prediction] the entry from which a word is predicted."""
    words: Tensor
    """[prediction] that word."""
    word_rows: Tensor
    """[tree, word] the prediction of each word."""
    action_contexts: Tensor
    """[tree, action] the top entry before each action."""
    action_signs: Tensor
    """[tree, action] 1 for a reduce, −1 for a shift, and 0 for a shift that had no alternative."""

    @classmethod
    def of(
        cls,
        sentences: Sequence[Sequence[int]],
        trees: Sequence[Sequence[Span]],
        *,
        with_end: bool,
        merge: Merge,
    ) -> Self:
        """The plan for sentences of one length, with equally many trees each, sentence by sentence.

        `with_end` adds the shift of `</s>` and a last reduce.
        """
        end = [Vocabulary.END_ID] if with_end else []
        tokens = np.array([[Vocabulary.START_ID, *words, *end] for words in sentences])
        is_reduce = _reduces(trees, len(sentences[0]), with_end)  # [tree, step]
        # Each step's last shifted token, as an index into the flattened `tokens`.
        first_places = np.arange(0, tokens.size, tokens.shape[1]).repeat(len(trees) // len(tokens))
        places = first_places[:, None] + (~is_reduce).cumsum(1) - 1
        words = tokens.ravel()[places]

        # Nothing is predicted from what the last step pushes.
        pushes = _Pushes.of(is_reduce[:, :-1])
        leaf_keys = (words if merge == "everything" else places)[:, :-1].copy()
        if merge == "nothing":  # Only <s> is shared, by the trees of one sentence.
            leaf_keys[:, 1:] = (
                tokens.size + np.arange(leaf_keys.size).reshape(len(trees), -1)[:, 1:]
            )
        node_rows, leaves, nodes = _number_nodes(pushes, leaf_keys.ravel(), merge != "nothing")
        entry_rows, kept, entries = _number_entries(pushes, node_rows, merge != "nothing")

        contexts, is_shift = entry_rows.reshape(len(trees), -1) - 1, ~is_reduce[:, 1:]
        has_choice = pushes.depths.reshape(len(trees), -1) > 2
        word_contexts, shifted = contexts[is_shift], words[:, 1:][is_shift]
        _, first, word_rows = np.unique(
            _joined(word_contexts, shifted), return_index=True, return_inverse=True
        )
        return cls(
            leaves=torch.from_numpy(words[:, :-1].ravel()[leaves]),
            nodes=nodes,
            entry_nodes=torch.from_numpy(node_rows[kept]),
            entries=entries,
            word_contexts=torch.from_numpy(word_contexts[first]),
            words=torch.from_numpy(shifted[first]),
            word_rows=torch.from_numpy(word_rows.reshape(len(trees), -1)),
            action_contexts=torch.from_numpy(contexts),
            action_signs=torch.from_numpy(np.where(is_shift, -1, 1) * has_choice),
        )

    def upload(self, other: Numbers, device: torch.device) -> tuple[Self, Tensor]:
        """This plan and one more array on the device, in a single transfer."""
        fields = [
            {name: value for name, value in vars(part).items() if isinstance(value, Tensor)}
            for part in (self, self.nodes, self.entries)
        ]
        tensors = [*(value for each in fields for value in each.values()), torch.from_numpy(other)]
        joined = torch.cat([tensor.flatten() for tensor in tensors]).to(device)
        pieces = joined.split_with_sizes([tensor.numel() for tensor in tensors])
        moved = (piece.view(tensor.shape) for piece, tensor in zip(pieces, tensors, strict=True))
        parts: list[dict[str, Any]] = [{name: next(moved) for name in each} for each in fields]
        own, nodes, entries = parts
        own |= {"nodes": replace(self.nodes, **nodes), "entries": replace(self.entries, **entries)}
        return replace(self, **own), next(moved)


def _reduces(trees: Sequence[Sequence[Span]], length: int, with_end: bool) -> NDArray[np.bool_]:
    """[tree, step]: which steps are reduces. Step 0 shifts `<s>`, and the rest are the actions."""
    last = [length + 1] if with_end else []
    ends = np.sort(np.array([[end for _, end in spans] + last for spans in trees], np.int64))
    is_reduce = np.zeros((len(trees), 2 * (length + with_end)), np.bool_)
    # A reduce comes after <s>, the words up to its end, and the reduces before it.
    np.put_along_axis(is_reduce, 1 + ends + np.arange(ends.shape[1]), True, 1)
    return is_reduce


@dataclass(frozen=True)
class _Pushes:
    """Every step pushes an entry that holds a new node. The arrays are [tree × step]."""

    beneath: Numbers
    """The push that made the entry beneath it. At depth 1 there is none, and this is 0."""
    depths: Numbers
    heights: Numbers
    """The height of each push's node: 0 for a leaf."""

    @classmethod
    def of(cls, is_reduce: NDArray[np.bool_]) -> Self:
        trees, steps = is_reduce.shape
        beneath, heights = np.zeros((2, trees * steps), np.int64)
        for step in range(1, steps):
            right = np.arange(step - 1, trees * steps, steps)
            left, reduces = beneath[right], is_reduce[:, step]
            beneath[step::steps] = np.where(reduces, beneath[left], right)
            heights[step::steps] = reduces * (1 + np.maximum(heights[right], heights[left]))
        return cls(beneath, np.where(is_reduce, -1, 1).cumsum(1).ravel(), heights)


class _Numbering:
    """Gives pushes their rows, one level after another. Those with equal keys share a row."""

    def __init__(self, pushes: int, first_row: int) -> None:
        self.rows = np.zeros(pushes, np.int64)
        self.next_row = first_row

    def add(self, pushes: Numbers, keys: Numbers) -> Numbers:
        """For each new row, the place in `pushes` of the first that has it."""
        _, first, rows = np.unique(keys, return_index=True, return_inverse=True)
        self.rows[pushes] = self.next_row + rows
        self.next_row += len(first)
        return first


def _number_nodes(
    pushes: _Pushes, leaf_keys: Numbers, merge: bool
) -> tuple[Numbers, Numbers, Graph]:
    """The row of each push's node, a push for each leaf, and the graph of the other nodes."""
    numbering = _Numbering(len(pushes.heights), first_row=0)
    shifts = np.flatnonzero(pushes.heights == 0)
    leaves = shifts[numbering.add(shifts, leaf_keys[shifts])]
    levels = []
    for height in range(1, pushes.heights.max() + 1):
        level = np.flatnonzero(pushes.heights == height)
        right, left = numbering.rows[level - 1], numbering.rows[pushes.beneath[level - 1]]
        first = numbering.add(level, _joined(right, left) if merge else level)
        levels.append(np.stack([right[first], left[first]], 1))
    return numbering.rows, leaves, Graph.of(levels)


def _number_entries(
    pushes: _Pushes, node_rows: Numbers, merge: bool
) -> tuple[Numbers, Numbers, Graph]:
    """The row of each push's entry, a push for each entry, and their graph."""
    numbering = _Numbering(len(pushes.depths), first_row=1)
    kept, levels = [], []
    for depth in range(1, pushes.depths.max() + 1):
        level = np.flatnonzero(pushes.depths == depth)
        # No push has a row yet at depth 1, so those get row 0, the zero state.
        beneath = numbering.rows[pushes.beneath[level]]
        first = numbering.add(level, _joined(beneath, node_rows[level]) if merge else level)
        kept.append(level[first])
        levels.append(beneath[first, None])
    return numbering.rows, np.concatenate(kept), Graph.of(levels)


def _joined(one: Numbers, other: Numbers) -> Numbers:
    """One number for each pair."""
    return one << 32 | other
