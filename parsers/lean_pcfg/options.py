"""The options of `lean_pcfg`. `conf/model/lean_pcfg.yaml` describes them."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from treebench.parsers.lean_pcfg.simd import TILE
from treebench.parsers.shared.direction import Choice
from treebench.support.options import Count

Symbols = Annotated[int, Field(ge=TILE, le=20 * TILE, multiple_of=TILE)]
Rate = Annotated[float, Field(gt=0, lt=1)]


@dataclass(eq=False)
class Options:
    direction: Choice
    lean: Annotated[float, Field(ge=0, le=5)]
    grammars: Annotated[int, Field(ge=1, le=256)]
    nonterminals: Symbols
    preterminals: Symbols
    epochs: Count
    batch_size: Count
    rule_rate: Rate
    word_rate: Rate
    smoothing: Annotated[float, Field(ge=1e-6, le=1e3)]
    min_count: Count
