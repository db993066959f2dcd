"""The options of `lean_pcfg`. `conf/model/lean_pcfg.yaml` describes them."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from treebench.parsers.lean_pcfg.simd import TILE, Singles
from treebench.parsers.shared.direction import Choice, Side
from treebench.support.options import Count

Symbols = Annotated[int, Field(ge=TILE, le=20 * TILE, multiple_of=TILE)]
Rate = Annotated[float, Field(gt=0, le=0.99)]

_TOWARDS_HEAD = 0.15
"""The share of `mark_penalty` that applies at the edge on the side of the heads."""


@dataclass(eq=False)
class Options:
    direction: Choice
    lean: Annotated[float, Field(ge=-5, le=5)]
    grammars: Annotated[int, Field(ge=1, le=256)]
    nonterminals: Symbols
    preterminals: Symbols
    epochs: Count
    batch_size: Annotated[int, Field(ge=1, le=1000)]
    rule_rate: Rate
    word_rate: Rate
    smoothing: Annotated[float, Field(ge=1e-6, le=1e3)]
    min_count: Count
    mark_penalty: Annotated[float, Field(ge=0, le=10)]

    def crossing(self, side: Side) -> Singles:
        """The factors for a span over a mark whose start, and whose end, is not at a mark."""
        shares = [_TOWARDS_HEAD, 1] if side == "right" else [1, _TOWARDS_HEAD]
        return np.array([math.exp(-self.mark_penalty * share) for share in shares], np.float32)
