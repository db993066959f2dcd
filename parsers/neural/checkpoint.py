"""A run's whole training state, in one file that is replaced atomically."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from treebench.data.errors import TreebenchError
from treebench.data.files import atomic, check_format

FORMAT = 1

Weights = dict[str, Tensor]


@dataclass
class Progress:
    """Data order and random state follow from the seed and these counters."""

    batch: int = 0
    """Batches done in the current epoch."""
    steps: int = 0
    sentences: int = 0
    cpu_s: float = 0
    wall_s: float = 0
    figures: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Sums and counts over the current epoch."""
    history: list[dict[str, Any]] = field(default_factory=list)
    stopped_by: str | None = None


def copy_weights(network: nn.Module) -> Weights:
    return {
        name: value.detach().to("cpu", copy=True) for name, value in network.state_dict().items()
    }


def save_checkpoint(
    path: Path, network: nn.Module, optimisers: list[Optimizer], best: Weights, progress: Progress
) -> None:
    tensors = {f"network/{name}": value for name, value in copy_weights(network).items()}
    tensors |= {f"best/{name}": value for name, value in best.items()}
    for number, optimiser in enumerate(optimisers):
        for parameter, state in optimiser.state_dict()["state"].items():
            for name, value in state.items():
                if value is not None:
                    tensors[f"optimiser/{number}/{parameter}/{name}"] = value.cpu()
    facts = json.dumps({"format": FORMAT, "progress": asdict(progress)})
    with atomic(path) as partial:
        contiguous = {name: value.contiguous() for name, value in tensors.items()}
        save_file(contiguous, partial, metadata={"treebench": facts})


def load_checkpoint(
    path: Path, network: nn.Module, optimisers: list[Optimizer]
) -> tuple[Weights, Progress]:
    """Restore the network and optimisers, and return the best weights so far and the progress."""
    parts: dict[str, Weights] = {"network": {}, "best": {}, "optimiser": {}}
    try:
        with safe_open(path, "pt") as file:
            facts = json.loads(file.metadata()["treebench"])
            check_format(path, facts.get("format"), FORMAT)
            for key in file.keys():  # noqa: SIM118 (it is not a dict)
                part, _, name = key.partition("/")
                parts[part][name] = file.get_tensor(key).clone()
        network.load_state_dict(parts["network"])
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError):
        raise TreebenchError(
            f"{path}: the checkpoint is damaged, or from another model; delete it to start again"
        ) from None
    saved = [optimiser.state_dict() for optimiser in optimisers]
    for key, value in parts["optimiser"].items():
        number, parameter, name = key.split("/")
        saved[int(number)]["state"].setdefault(int(parameter), {})[name] = value
    for optimiser, state in zip(optimisers, saved, strict=True):
        optimiser.load_state_dict(state)
    return parts["best"], Progress(**facts["progress"])
