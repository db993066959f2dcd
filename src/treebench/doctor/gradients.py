"""A model's gradient, checked against finite differences and against another device's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from treebench.data.trees.tree import Sentence
from treebench.doctor.draws import DrawsOnHost
from treebench.parsers.shared.neural.device import computing
from treebench.parsers.shared.neural.model import Position
from treebench.parsers.shared.neural.parser import NeuralParser
from treebench.parsers.shared.neural.state import set_weights, weights_of
from treebench.parsers.shared.neural.trainer import Trainer
from treebench.support.errors import TreebenchError

# By then URNNG's inference network is frozen. Its gradient is an estimate, which finite differences
# would not confirm.
_AFTER_ANY_WARM_UP = Position(epoch=1000, fraction=0)
_DIFFERENCE_TOLERANCE = 0.02
_ROUNDING = 1e-6
"""The rounding error of a float32 loss, as a share of that loss."""
_LOSS_TOLERANCE, _GRADIENT_TOLERANCE = 1e-4, 1e-2


@dataclass(frozen=True)
class Gradient:
    loss: float
    parts: dict[str, Tensor]
    """The gradient of each parameter that has one, on the host."""


def check_finite_differences(parser: NeuralParser[Any], batch: Sequence[Sentence]) -> None:
    """Move each parameter along its gradient, and check that the loss changes as predicted."""
    suspects = dict(parser.network.named_parameters())
    with computing(parser.runtime):
        # A kink or a changed sample can spoil one measurement. A wrong gradient spoils them all.
        for seed, longest in enumerate((1e-2, 3e-3, 1e-3)):
            gradient, faults = _gradient(parser, batch, _AFTER_ANY_WARM_UP, seed), {}
            for name, part in gradient.parts.items():
                if name in suspects and (predicted := part.norm().item()) != 0:
                    # A steep loss also curves sooner, so its step is shorter.
                    step = longest / max(1, predicted)
                    shift = part * (step / predicted)
                    measured = _central_difference(parser, batch, seed, suspects[name], shift) / (
                        2 * step
                    )
                    allowed = (
                        _DIFFERENCE_TOLERANCE * predicted + _ROUNDING * abs(gradient.loss) / step
                    )
                    if not abs(measured - predicted) <= allowed:
                        faults[name] = (
                            f"{predicted:.4g}, but finite differences give {measured:.4g}"
                        )
            suspects = {name: suspects[name] for name in faults}
            if not suspects:
                return
    name, fault = next(iter(faults.items()))
    raise TreebenchError(
        f"the gradient of {name} is {fault}; reinstall treebench and torch, or in a model of your "
        "own mend the backward pass (if it is an estimate on purpose, set exact_gradient = False)"
    )


def compare(on_gpu: NeuralParser[Any], on_cpu: NeuralParser[Any], batch: Sequence[Sentence]) -> str:
    """Give both the same weights and random numbers, and see that they compute the same."""
    for layer in *on_gpu.network.modules(), *on_cpu.network.modules():
        # Dropout masks can have other shapes on a GPU, and so cannot be made equal.
        if isinstance(layer, torch.nn.Dropout):
            layer.p = 0
    with computing(on_gpu.runtime):
        set_weights(on_cpu.network, weights_of(on_gpu.network))
    with computing(on_gpu.runtime), DrawsOnHost():
        found = _gradient(on_gpu, batch, Position(0, 0.5), seed=0)
        after = torch.cuda.get_rng_state(on_gpu.device)
        torch.manual_seed(0)
        if not torch.equal(after, torch.cuda.get_rng_state(on_gpu.device)):
            return "NOT compared with the CPU, which cannot draw the same random numbers"
    with computing(on_cpu.runtime), DrawsOnHost():
        expected = _gradient(on_cpu, batch, Position(0, 0.5), seed=0)

    cure = "try another node or another build of torch, and use device=cpu meanwhile"
    if not abs(found.loss - expected.loss) <= _LOSS_TOLERANCE * abs(expected.loss):
        raise TreebenchError(
            f"its loss is {found.loss:.6g} on the GPU and {expected.loss:.6g} on the CPU; {cure}"
        )
    # A part that is all but zero holds little else than rounding.
    floor = 1e-3 * sum(part.norm().item() ** 2 for part in expected.parts.values()) ** 0.5
    worst = 0.0
    for name in sorted(expected.parts.keys() | found.parts.keys()):
        right, other = (each.parts.get(name, torch.zeros(())) for each in (expected, found))
        error = (other - right).norm().item() / max(right.norm().item(), floor)
        if not error <= _GRADIENT_TOLERANCE:
            raise TreebenchError(
                f"the gradient of {name} on the GPU is {error:.0%} off the CPU's; {cure}"
            )
        worst = max(worst, error)
    return f"the GPU's is within {worst:.0e} of the CPU's"


def _gradient(
    parser: NeuralParser[Any], batch: Sequence[Sentence], position: Position, seed: int
) -> Gradient:
    trainer = Trainer(parser)
    parser.network.train()
    torch.manual_seed(seed)
    loss = sum(piece.objective.item() for piece in trainer.differentiate(batch, position))
    parameters = parser.network.named_parameters()
    return Gradient(loss, {name: p.grad.cpu() for name, p in parameters if p.grad is not None})


def _central_difference(
    parser: NeuralParser[Any],
    batch: Sequence[Sentence],
    seed: int,
    parameter: Tensor,
    shift: Tensor,
) -> float:
    """The loss at `parameter + shift`, less that at `parameter - shift`."""
    original, losses = parameter.detach().clone(), []
    for moved in original + shift, original - shift:
        parameter.detach().copy_(moved)
        torch.manual_seed(seed)
        pieces = parser.losses(batch, _AFTER_ANY_WARM_UP)
        losses.append(sum(piece.objective.item() for piece in pieces))
    parameter.detach().copy_(original)
    return losses[0] - losses[1]
