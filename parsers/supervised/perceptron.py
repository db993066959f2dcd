"""An averaged perceptron that scores the moves of a transition system.

A feature is a template filled with a state's atoms, such as its next word and its top label. It is
hashed to a place in one long vector, where its weights for all the moves follow each other.
"""

import random
import zlib
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence, Sized
from functools import lru_cache
from typing import Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from treebench.parsers.shared.compiled import cached
from treebench.parsers.shared.storage import Arrays
from treebench.parsers.supervised.beam import (
    MOVE,
    PREVIOUS,
    Ints,
    Scores,
    Store,
    System,
    batches,
    search,
)

Item = TypeVar("Item", bound=Sized)

_MOST_PLACES = 1 << 25
_LARGEST_BATCH = 32


@lru_cache(maxsize=1 << 17)
def atom(text: str) -> int:
    """A number for any text, so that no vocabulary is needed."""
    return zlib.crc32(text.encode(errors="replace")) >> 1


def compile_templates(templates: str, atoms: Sequence[str]) -> Ints:
    """From `s0c+q0w s0c` to the atoms' numbers, with -1 where there are no more: (template, 4)."""
    numbers = [[atoms.index(name) for name in each.split("+")] for each in templates.split()]
    return np.array([[*each, -1, -1, -1][:4] for each in numbers])


class Perceptron:
    def __init__(self, templates: Ints, moves: int, places: int) -> None:
        self.templates, self.moves, self.places = templates, moves, places
        self.weights = np.zeros(places + moves, np.float32)
        self.reach = np.zeros(places, np.uint16)
        """For a feature's place, how many of the first moves it has weights for. That is few or
        none for most, if the commonest moves come first."""

    @classmethod
    def sized_for(cls, templates: Ints, moves: int, steps: int) -> Self:
        """A perceptron so large that few weights collide on a training set of `steps` moves."""
        return cls(
            templates, moves, min(1 << (4 * steps * len(templates)).bit_length(), _MOST_PLACES)
        )

    @classmethod
    def from_arrays(cls, templates: Ints, name: str, arrays: Arrays) -> Self:
        perceptron = cls(templates, *arrays[f"{name}.sizes"].tolist())
        perceptron.weights[arrays[f"{name}.places"]] = arrays[f"{name}.weights"]
        perceptron.reach[arrays[f"{name}.features"]] = arrays[f"{name}.reach"]
        return perceptron

    def arrays(self, name: str) -> Arrays:
        used, features = (np.flatnonzero(a).astype(np.int32) for a in (self.weights, self.reach))
        return {
            f"{name}.sizes": np.array([self.moves, self.places]),
            f"{name}.features": features,
            f"{name}.reach": self.reach[features],
            f"{name}.places": used,
            f"{name}.weights": self.weights[used],
        }

    def features(self, atoms: Ints) -> Ints:
        """Hash the atoms (state, atom) into features (state, template)."""
        features = np.empty((len(atoms), len(self.templates)), np.int64)
        _hash(np.ascontiguousarray(atoms, np.int64), self.templates, self.places - 1, features)
        return features

    def add_scores(self, atoms: Ints, scores: Scores) -> Scores:
        features = self.features(atoms)
        _add_weights(self.weights, features, self.reach[features], scores)
        return scores


class ClassifiedSystem(System):
    """A system in which every move ends a stage, and is scored by a perceptron."""

    def __init__(self, sentences: Sequence[Sized], perceptron: Perceptron) -> None:
        super().__init__(sentences)
        self.perceptron = perceptron
        self.advancing = perceptron.moves

    @abstractmethod
    def atoms(self, rows: Ints, states: Ints) -> Ints:
        """The atoms of each state: (state, atom)."""

    def bans(self, rows: Ints, states: Ints) -> Scores:
        """Minus infinity for the illegal moves, and 0 for the others: (state, move)."""
        return np.zeros((len(states), self.advancing), np.float32)

    def scores(self, rows: Ints, states: Ints) -> Scores:
        return self.perceptron.add_scores(self.atoms(rows, states), self.bans(rows, states))


class Learner(Generic[Item]):
    """Trains with the beam, and updates where the right derivation is furthest behind the best.

    That is the max-violation update of Huang, Fayong and Guo (2012).
    """

    def __init__(
        self,
        perceptron: Perceptron,
        system: Callable[[Sequence[Item]], ClassifiedSystem],
        sentences: Sequence[Item],
        derivations: Sequence[Sequence[int]],
        width: int,
        seed: int,
    ) -> None:
        self._perceptron, self._system, self._sentences = perceptron, system, sentences
        self._moves = [np.array(moves) for moves in derivations]
        self._width, self._random = width, random.Random(seed)
        self._atoms = list(self._right_atoms())
        self._updates = 0
        # Each change times the number of updates before it, from which the average follows.
        self._late = np.zeros(len(perceptron.weights), np.float32)

    def epoch(self) -> int:
        """Make one pass over the data, and return how many sentences were parsed wrongly."""
        order = self._random.sample(range(len(self._sentences)), len(self._sentences))
        # Batches are quicker, but a few sentences must still give enough updates.
        size = min(max(len(order) // 16, 1), _LARGEST_BATCH)
        chosen = []
        for first in range(0, len(order), 8 * size):
            # A batch takes as many steps as its longest sentence.
            alike = sorted(order[first : first + 8 * size], key=lambda n: len(self._moves[n]))
            chosen += [alike[start : start + size] for start in range(0, len(alike), size)]
        self._random.shuffle(chosen)
        return sum(map(self._update, chosen))

    def averaged(self) -> Perceptron:
        live = self._perceptron
        average = Perceptron(live.templates, live.moves, live.places)
        changed = np.flatnonzero(self._late.astype(np.bool_) | live.weights.astype(np.bool_))
        average.weights[changed] = live.weights[changed] - self._late[changed] / self._updates
        average.reach = live.reach.copy()
        return average

    def _right_atoms(self) -> Iterator[NDArray[np.int32]]:
        """For each sentence, the atoms along its right derivation: (step, atom)."""
        done = 0
        for batch in batches(self._sentences, 1):
            system = self._system(batch)
            store = Store(system)
            moves, is_step = _padded(self._moves[done : done + len(batch)])
            states = np.tile(store.first, (len(moves), 1))  # (step, sentence)
            for step in range(1, len(moves)):
                going = is_step[step]
                states[step, going] = store.advance(states[step - 1, going], moves[step - 1, going])
            atoms = system.atoms(store.rows, states.T[is_step.T]).astype(np.int32)
            yield from np.split(atoms, np.cumsum(system.stages)[:-1])
            done += len(batch)

    def _update(self, numbers: Sequence[int]) -> int:
        perceptron = self._perceptron
        system = self._system([self._sentences[number] for number in numbers])
        found = search(system, self._width)
        moves, is_step = _padded([self._moves[number] for number in numbers])
        steps, sentences = np.arange(len(moves))[:, None], np.arange(len(numbers))

        # The features along the right derivations, sentence after sentence: (step, template).
        right = perceptron.features(np.concatenate([self._atoms[number] for number in numbers]))
        right_moves = moves.T[is_step.T][:, None]
        weights = perceptron.weights[right + right_moves] * (right_moves < perceptron.reach[right])
        right_scores = np.zeros(moves.shape)
        right_scores.T[is_step.T] = weights.sum(axis=1)
        lead = found.scores - right_scores.cumsum(axis=0)
        last = len(moves) - 1 - lead[::-1].argmax(axis=0)

        paths = found.store.paths(found.best[last, sentences])
        path = paths[np.maximum(last - steps, 0), sentences]  # (step, sentence)
        rows = found.store.rows
        is_wrong = np.logical_or.accumulate(rows[path, MOVE] != moves) & (steps <= last)
        wrong = perceptron.features(system.atoms(rows, rows[path[is_wrong], PREVIOUS]))
        missed = is_wrong.T[is_step.T]
        self._change(right[missed], right_moves[missed], 1)
        self._change(wrong, rows[path[is_wrong], MOVE][:, None], -1)
        self._updates += 1
        return int(is_wrong.any(axis=0).sum())

    def _change(self, features: Ints, moves: Ints, change: int) -> None:
        places = (features + moves).ravel()
        reach = np.broadcast_to(moves + 1, features.shape).astype(np.uint16)
        np.maximum.at(self._perceptron.reach, features.ravel(), reach.ravel())
        np.add.at(self._perceptron.weights, places, np.float32(change))
        np.add.at(self._late, places, np.float32(change * self._updates))


def _padded(derivations: Sequence[Ints]) -> tuple[Ints, NDArray[np.bool_]]:
    """The moves, and which of them are real: (step, sentence)."""
    lengths = np.array([len(moves) for moves in derivations])
    is_step = np.arange(lengths.max())[:, None] < lengths
    moves = np.zeros(is_step.shape, np.int64)
    moves.T[is_step.T] = np.concatenate(derivations)
    return moves, is_step


@cached()
def _hash(atoms: Ints, templates: Ints, mask: int, features: Ints) -> None:
    for state in range(len(atoms)):
        for template in range(len(templates)):
            value = (template + 1) * 0x1B03738712FAD5C9
            for part in range(4):
                if templates[template, part] < 0:
                    break
                value = (value ^ atoms[state, templates[template, part]]) * 0x2545F4914F6CDD1D
                value ^= value >> 29
            features[state, template] = value & mask


@cached()
def _add_weights(
    weights: Scores, features: Ints, reach: NDArray[np.uint16], scores: Scores
) -> None:
    # Neighbouring states share most of their features, whose weights are then still in the cache.
    for state in range(len(features)):
        for template in range(features.shape[1]):
            first = np.uint64(features[state, template])
            for move in range(np.uint64(min(reach[state, template], scores.shape[1]))):
                scores[state, move] += weights[first + move]
