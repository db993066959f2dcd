"""Classes of words from text alone, which stand in for tags where no gold tag may be used."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from treebench.data.trees.tree import Sentence

_CLASSES = 48
_CONTEXT_WORDS = 200
_ITERATIONS = 15


def word_classes(sentences: Sequence[Sentence]) -> dict[str, str]:
    """K-means on each word's neighbours (as by Schütze 1995), from the commonest words as seeds."""
    frequency = Counter(word for sentence in sentences for word in sentence.words)
    rank = {word: number for number, (word, _) in enumerate(frequency.most_common())}
    text = np.array([rank.get(word, -1) for s in sentences for word in (*s.words, "")])

    # All rarer neighbours share one column, and the end of a sentence has the last.
    neighbours = np.minimum(text, _CONTEXT_WORDS)
    counts = np.zeros((len(rank), 2, _CONTEXT_WORDS + 2), np.float32)  # (word, side, neighbour)
    for side, step in enumerate((1, -1)):
        np.add.at(counts[:, side], (text[text >= 0], np.roll(neighbours, step)[text >= 0]), 1)
    vectors = np.sqrt(counts / counts.sum(axis=2, keepdims=True)).reshape(len(rank), -1)
    weighted = vectors * counts[:, 0].sum(axis=1, keepdims=True)

    centres = vectors[:_CLASSES].copy()
    for _ in range(_ITERATIONS):
        classes = (vectors @ centres.T).argmax(axis=1)
        for number in np.unique(classes):
            total = weighted[classes == number].sum(axis=0)
            centres[number] = total / np.linalg.norm(total)
    return {word: f"C{classes[number]}" for word, number in rank.items()}
