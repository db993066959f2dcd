"""Search spaces, and their map to the unit cube, where every dimension has the same scale."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from treebench.support.errors import TreebenchError, one_line
from treebench.support.options import check_options

Options = dict[str, Any]


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool = False
    step: int | None = None

    width = 1
    """How many axes of the cube it takes."""

    def __post_init__(self) -> None:
        check_options(self, "")
        if self.low >= self.high:
            raise ValueError("low must be less than high")
        if self.log and self.low <= 0:
            raise ValueError("a log scale needs low above 0")
        if self.step is not None:
            if any(type(each) is not int for each in (self.low, self.high, self.step)):
                raise ValueError("with a step, low, high and step must be whole numbers")
            if self.step < 1 or (self.high - self.low) % self.step:
                raise ValueError("step must be positive and divide the distance from low to high")

    def examples(self) -> list[Any]:
        """Enough values to show whether an option accepts them all."""
        if self.step:
            return [self.low, self.low + self.step, self.high]
        return [float(self.low), float(self.high)]

    def few_values(self) -> list[Any]:
        """All its values, if they are so few that the gaps between them matter."""
        values = range(int(self.low), int(self.high) + 1, self.step) if self.step else []
        return list(values) if len(values) <= 20 else []

    def encode(self, value: Any) -> list[float]:
        if type(value) not in (int, float):
            return [0.5]
        start, end = self._ends()
        inside = min(max(value, self.low), self.high)
        return [((math.log(inside) if self.log else inside) - start) / (end - start)]

    def decode(self, point: Sequence[float]) -> Any:
        start, end = self._ends()
        value = start + float(point[0]) * (end - start)
        value = math.exp(value) if self.log else value
        if self.step:
            value = self.low + self.step * round((value - self.low) / self.step)
            return min(max(value, self.low), self.high)
        # Four digits are enough for any option, and can be read and typed.
        return float(min(max(float(f"{value:.4g}"), self.low), self.high))

    def _ends(self) -> tuple[float, float]:
        # Without half a step of margin, rounding would give the first and last value half a share.
        margin = (self.step or 0) / 2
        if self.log:
            return math.log(max(self.low - margin, self.low / 2)), math.log(self.high + margin)
        return self.low - margin, self.high + margin


@dataclass(frozen=True)
class Choice:
    """A categorical dimension. Each choice has its own axis, so none lies between two others."""

    choices: list[Any]

    def __post_init__(self) -> None:
        if not isinstance(self.choices, list) or len(self.choices) < 2:
            raise ValueError("choices must be a list of two or more values")

    @property
    def width(self) -> int:
        return len(self.choices)

    def examples(self) -> list[Any]:
        return self.choices

    def few_values(self) -> list[Any]:
        return self.choices

    def encode(self, value: Any) -> list[float]:
        return [float(value == choice) for choice in self.choices]

    def decode(self, point: Sequence[float]) -> Any:
        return self.choices[max(range(self.width), key=lambda axis: point[axis])]


@dataclass(frozen=True)
class Space:
    dimensions: Mapping[str, Range | Choice]

    @classmethod
    def read(cls, path: Path) -> "Space":
        try:
            # Unlike PyYAML, OmegaConf takes 1e-4 for a number and refuses a repeated key.
            content = OmegaConf.to_container(OmegaConf.load(path))
        except (OSError, UnicodeError, yaml.YAMLError, OmegaConfBaseException) as error:
            cause = getattr(error, "strerror", None) or one_line(error)
            raise TreebenchError(f"{path}: cannot read this search space: {cause}") from None
        if not isinstance(content, dict) or not content:
            raise TreebenchError(f"{path}: expected lines such as `lr: {{low: 0.1, high: 1.0}}`")
        dimensions = {}
        # The names are sorted, so that the order of lines does not change the search.
        for name in sorted(content, key=str):
            try:
                dimensions[str(name)] = _dimension(content[name])
            except (TreebenchError, ValueError) as error:
                raise TreebenchError(f"{path}: {name!s}: {error}") from None
        return cls(dimensions)

    @property
    def width(self) -> int:
        return sum(dimension.width for dimension in self.dimensions.values())

    def encode(self, options: Options) -> list[float]:
        return [x for name, each in self.dimensions.items() for x in each.encode(options[name])]

    def decode(self, point: Sequence[float]) -> Options:
        options, start = {}, 0
        for name, dimension in self.dimensions.items():
            options[name] = dimension.decode(point[start : start + dimension.width])
            start += dimension.width
        return options


def _dimension(fields: Any) -> Range | Choice:
    keys = set(fields) if isinstance(fields, dict) else set()
    if keys == {"choices"}:
        return Choice(**fields)
    if {"low", "high"} <= keys <= {"low", "high", "log", "step"}:
        return Range(**fields)
    raise ValueError(
        f"expected low and high, perhaps with log and step, or else choices; found {fields!r}"
    )
