"""PRPN's options. `conf/model/prpn.yaml` describes them."""

from dataclasses import dataclass

from treebench.parsers.shared.charts.distances import Decoder
from treebench.support.errors import TreebenchError
from treebench.support.options import Count, Natural, NonNegative, Positive, Share, check_options


@dataclass(eq=False)
class Options:
    decoder: Decoder
    embedding: Count
    hidden: Count
    layers: Count
    memory: Count
    lookback: Natural
    resolution: Positive
    hard_gates: bool
    tied: bool
    residual_blocks: Natural
    dropout: Share
    inner_dropout: Share
    recurrent_dropout: Share
    lr: Positive
    weight_decay: NonNegative
    clip: Positive
    batch_size: Count

    def __post_init__(self) -> None:
        check_options(self, "model.")
        if self.hidden % 2:
            raise TreebenchError(f"model.hidden must be even, not {self.hidden}")
