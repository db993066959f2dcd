"""A trie of frontiers: the strings of tags and open sites along the bottom of fragments.

A frontier is known by a number. Its key is its prefix's number · `base` + its last symbol, and a
hash table leads from keys to numbers.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from treebench.parsers.shared.compiled import inlined, kernel

Integers = NDArray[np.int64]

SITE, UNKNOWN_TAG, FIRST_TAG = range(3)
"""Symbols. A site stands for two tags or more."""

UNSEEN, EMPTY, FIRST_FRONTIER = range(3)
"""Numbers. `UNSEEN` is any frontier that training did not meet, and `EMPTY` the trie's root."""


class Frontiers(NamedTuple):
    base: int
    keys: Integers
    """The key of each frontier. New frontiers are added for as long as there is room here."""
    used: Integers
    """One number, which compiled code can change: how many of the keys are in use."""
    slots: NDArray[np.int32]
    """The hash table. At least half its slots are `UNSEEN`, so that every search ends soon."""

    @classmethod
    def of(cls, base: int, keys: Integers, room: int = 0) -> Self:
        """A trie with these keys from `FIRST_FRONTIER` on, and room for so many more."""
        all_keys = np.pad(keys, (FIRST_FRONTIER, room))
        slots = np.zeros(1 << (2 * len(all_keys)).bit_length(), np.int32)
        frontiers = cls(base, all_keys, np.array([FIRST_FRONTIER + len(keys)]), slots)
        _fill_slots(frontiers)
        return frontiers

    def known(self) -> Integers:
        return self.keys[FIRST_FRONTIER : self.used[0]]

    def is_full(self) -> bool:
        return bool(self.used[0] == len(self.keys))

    def sizes(self) -> Integers:
        """[number]: how many symbols it has."""
        prefixes = self.keys // self.base
        sizes, reached = np.zeros(len(prefixes), np.int64), np.arange(len(prefixes))
        while (is_longer := reached >= FIRST_FRONTIER).any():
            sizes += is_longer
            reached = prefixes[reached]
        return sizes


@inlined
def _slot_of(frontiers: Frontiers, key: int) -> int:
    mask = len(frontiers.slots) - 1
    slot = (key * 0x1E3779B97F4A7C15 >> 30) & mask
    while frontiers.slots[slot] != UNSEEN and frontiers.keys[frontiers.slots[slot]] != key:
        slot = (slot + 1) & mask
    return slot


@inlined
def extended(frontiers: Frontiers, prefix: int, symbol: int) -> int:
    """The number of a frontier with one more symbol."""
    key = prefix * frontiers.base + symbol
    slot, count = _slot_of(frontiers, key), frontiers.used[0]
    if frontiers.slots[slot] == UNSEEN and count < len(frontiers.keys):
        frontiers.keys[count], frontiers.slots[slot] = key, count
        frontiers.used[0] += 1
    return int(frontiers.slots[slot])


@kernel
def _fill_slots(frontiers: Frontiers) -> None:
    for number in range(FIRST_FRONTIER, frontiers.used[0]):
        frontiers.slots[_slot_of(frontiers, frontiers.keys[number])] = number
