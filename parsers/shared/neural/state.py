"""A network and its optimisers as the named arrays of a saved model or a checkpoint."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from treebench.parsers.shared.neural.faults import is_gpu_fault, is_out_of_memory
from treebench.parsers.shared.storage import Arrays


def weights_of(network: nn.Module) -> Arrays:
    """The network's weights as arrays. On a CPU they share their memory with the network."""
    return {name: value.cpu().numpy() for name, value in network.state_dict().items()}


def set_weights(network: nn.Module, weights: Arrays) -> None:
    """Load the weights. Raises ValueError if they do not fit the network."""
    try:
        network.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})
    except RuntimeError as error:
        if is_out_of_memory(error) or is_gpu_fault(error):
            raise
        raise ValueError(error) from None


def optimiser_state(optimisers: Sequence[Optimizer]) -> Arrays:
    """The optimisers' state, named by optimiser, parameter number and kind of state."""
    return {
        f"{number}/{parameter}/{name}": value.detach().cpu().numpy()
        for number, optimiser in enumerate(optimisers)
        for parameter, state in optimiser.state_dict()["state"].items()
        for name, value in state.items()
        if value is not None
    }


def set_optimiser_state(optimisers: Sequence[Optimizer], arrays: Arrays) -> None:
    """Load the optimisers' state. Raises ValueError if it does not fit the parameters."""
    states: list[dict[int, dict[str, Tensor]]] = [{} for _ in optimisers]
    for key, value in arrays.items():
        number, parameter, name = key.split("/")
        # A copy is aligned as torch's own tensors are, so that it is rounded as they are.
        states[int(number)].setdefault(int(parameter), {})[name] = torch.from_numpy(value).clone()
    for optimiser, state in zip(optimisers, states, strict=True):
        optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
        # torch does not check this, and its fused kernels would write past a tensor's end.
        for weights, loaded in optimiser.state.items():
            for name in "exp_avg", "exp_avg_sq", "momentum_buffer":
                if (
                    not isinstance(weights, Tensor)
                    or loaded.get(name, weights).shape != weights.shape
                ):
                    raise ValueError(f"the optimiser's {name} does not fit its parameter")
