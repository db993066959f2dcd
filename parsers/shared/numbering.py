"""Numbers for words and events. They start at 1, which leaves 0 for what training never saw."""

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int32]
Keys = NDArray[np.int64]

UNSEEN = 0


def numbers_of(keys: Keys, known: Keys) -> Keys:
    """One more than each key's index in the sorted `known`, or `UNSEEN`."""
    places = np.searchsorted(known, keys).clip(max=len(known) - 1)
    return np.where(known[places] == keys, places + 1, UNSEEN)
