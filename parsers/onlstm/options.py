"""ON-LSTM's options. `conf/model/onlstm.yaml` describes them."""

from dataclasses import dataclass
from typing import Literal

from treebench.parsers.shared.charts.distances import Decoder
from treebench.support.errors import TreebenchError
from treebench.support.options import Count, NonNegative, Positive, Share, check_options


@dataclass(eq=False)
class Options:
    decoder: Decoder
    distance_layer: Count
    embedding: Count
    hidden: Count
    layers: Count
    chunk: Count
    word_dropout: Share
    input_dropout: Share
    hidden_dropout: Share
    output_dropout: Share
    weight_dropout: Share
    activation_penalty: NonNegative
    change_penalty: NonNegative
    optimiser: Literal["sgd", "adam"]
    lr: Positive
    weight_decay: NonNegative
    clip: Positive
    batch_size: Count

    def __post_init__(self) -> None:
        check_options(self, "model.")
        for name, size in ("embedding", self.embedding), ("hidden", self.hidden):
            # The last chunk is never written, so a layer of one chunk would stay at zero.
            if size % self.chunk or size == self.chunk:
                raise TreebenchError(
                    f"model.{name} must be two or more whole chunks of model.chunk={self.chunk} "
                    f"units, not {size}"
                )
        if self.distance_layer > self.layers:
            raise TreebenchError(
                f"model.distance_layer must be at most model.layers={self.layers}, "
                f"not {self.distance_layer}"
            )
        if self.optimiser == "adam" and self.lr >= 1:
            raise TreebenchError(
                f"model.optimiser=adam needs a rate of its own, such as model.lr=0.003, "
                f"not {self.lr}"
            )
