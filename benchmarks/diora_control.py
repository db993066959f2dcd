"""Does DIORA learn from the context? Its dev loss, beside that of a control that sees none.

    python -m benchmarks.diora_control data=ktb_len10_nopunct model.embeddings=… [overrides]

The control has one learnt vector in place of every outside vector. It starts from the same
weights and meets the same batches and negatives. DIORA's run is made if it is not there already.
"""

import sys
from collections.abc import Sequence

from torch import Tensor

from treebench.config import RunConfig, compose
from treebench.data.prepare.corpus import prepare
from treebench.experiment import run
from treebench.parsers.diora import DIORA
from treebench.parsers.diora.network import Autoencoder
from treebench.support.errors import TreebenchError


class Blind(Autoencoder):
    def outside_vectors(self, vectors: Tensor) -> Tensor:
        return self.unit(self.root[None])[:, : self.size].expand(vectors.shape[:2].numel(), -1)


class Control(DIORA):
    def build(self) -> Autoencoder:
        sizes = self.hidden, self.vectors.dimension, len(self.vocabulary)
        return Blind(self.cell, *sizes, normalise=self.normalise)


def dev_losses(overrides: Sequence[str]) -> tuple[float, float]:
    """DIORA's and the control's, each at its best epoch."""
    config = compose(["model=diora", *overrides])
    if config.general.limit_eval:
        raise TreebenchError("the control is measured on the whole dev set; drop limit_eval")
    model = {**config.values["model"], "_target_": "benchmarks.diora_control.Control"}
    control = RunConfig({**config.values, "model": model}).build_parser()
    corpus = prepare(config.treebank, config.setting, config.general.protocol)
    return run(config).dev["loss"], control.train(corpus.train, corpus.dev).dev["loss"]


if __name__ == "__main__":
    try:
        print("dev loss: DIORA {:.4f}, control {:.4f}".format(*dev_losses(sys.argv[1:])))
    except TreebenchError as error:
        sys.exit(str(error))
