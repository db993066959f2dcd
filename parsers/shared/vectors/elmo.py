"""ELMo's character CNN (Peters et al., NAACL 2018), the part of it that sees no context."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from treebench.parsers.shared.neural.faults import is_out_of_memory
from treebench.parsers.shared.vectors.source import Matrix, Source, optional_module
from treebench.support.errors import TreebenchError, complaint

_SENTENCE_MARKS = {"<S>": [256], "</S>": [257]}
_WORD_START, _WORD_END, _PADDING = 258, 259, 260
_ACTIVATIONS = {"relu": torch.relu, "tanh": torch.tanh}
_WORDS_AT_ONCE = 128


def elmo_source(weights: Path) -> Source:
    """NAME_weights.hdf5 goes with NAME_options.json, or else with options.json, in its folder."""
    named = weights.with_name(f"{weights.stem.removesuffix('weights')}options.json")
    options = named if named.exists() else weights.with_name("options.json")
    if not options.exists():
        raise TreebenchError(f"{weights}: ELMo also needs {named.name} or options.json beside it")
    return Source([weights, options], partial(_embed, weights, options))


def _embed(weights: Path, options: Path, words: Sequence[str]) -> Matrix:
    h5py = optional_module("h5py")
    try:
        settings = json.loads(options.read_bytes())["char_cnn"]
        with h5py.File(weights, "r") as file:
            network = _CharacterCNN(file, settings)
        starts = range(0, len(words), _WORDS_AT_ONCE)
        vectors = torch.cat([network(words[start : start + _WORDS_AT_ONCE]) for start in starts])
    except (OSError, LookupError, TypeError, ValueError, RuntimeError) as error:
        if is_out_of_memory(error):
            raise
        raise TreebenchError(
            f"{weights}: cannot be read as ELMo's weights, with {options.name} ({complaint(error)})"
        ) from None
    # ELMo's lowest layer is this vector twice, once for each direction of its LSTM.
    return vectors.repeat(1, 2).numpy()


class _CharacterCNN:
    def __init__(self, file: Any, settings: dict[str, Any]) -> None:
        def read(name: str) -> Tensor:
            return torch.tensor(file[name][()], dtype=torch.float32)

        def layer(group: str, name: str) -> tuple[Tensor, Tensor]:
            return read(f"{group}/W_{name}"), read(f"{group}/b_{name}")

        self.length: int = settings["max_characters_per_token"]
        self.activation = _ACTIVATIONS[settings["activation"]]
        self.characters = read("char_embed")
        self.filters = [layer("CNN", f"cnn_{index}") for index in range(len(settings["filters"]))]
        self.highways = [
            (layer(f"CNN_high_{index}", "carry"), layer(f"CNN_high_{index}", "transform"))
            for index in range(settings["n_highway"])
        ]
        self.projection = layer("CNN_proj", "proj")

    def __call__(self, words: Sequence[str]) -> Tensor:
        """[word, projection]"""
        ids = torch.tensor([self._spell(word) for word in words])
        characters = self.characters[ids].mT  # [word, channel, position]
        maxima = [
            functional.conv1d(characters, weight[0].permute(2, 1, 0), bias).amax(-1)
            for weight, bias in self.filters
        ]
        features = self.activation(torch.cat(maxima, -1))
        for carry, transform in self.highways:
            # Despite its name, the carry gate is the share of the transformed features.
            gate = _affine(features, carry).sigmoid()
            features = features.lerp(_affine(features, transform).relu(), gate)
        return _affine(features, self.projection)

    def _spell(self, word: str) -> list[int]:
        spelling = _SENTENCE_MARKS.get(word) or word.encode()[: self.length - 2]
        return [_WORD_START, *spelling, _WORD_END] + [_PADDING] * (self.length - 2 - len(spelling))


def _affine(rows: Tensor, layer: tuple[Tensor, Tensor]) -> Tensor:
    weight, bias = layer
    return torch.addmm(bias, rows, weight)
