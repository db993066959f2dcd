"""Gradient descent for all neural models, on the shared training loop."""

import dataclasses
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.optim.swa_utils import get_swa_multi_avg_fn

from treebench.data.trees.tree import Sentence
from treebench.parsers.base import Training
from treebench.parsers.shared.neural.device import choose_device, evaluating, float32_as
from treebench.parsers.shared.neural.model import Loss, Trainable
from treebench.parsers.shared.neural.state import (
    optimiser_state,
    set_optimiser_state,
    set_weights,
    weights_of,
)
from treebench.parsers.shared.storage import Arrays
from treebench.parsers.shared.training.loop import Loop
from treebench.parsers.shared.training.progress import History, Position, Progress, Sums


class Trainer(Loop[Sequence[Sentence]]):
    """Trains a model in place. A step waits for the device once, and uploads nothing itself."""

    cure_for_divergence = "try a lower learning rate"

    def __init__(self, model: Trainable) -> None:
        super().__init__(model.runtime, model.epochs)
        self.model = model
        self.device = choose_device(model.runtime.device)
        self.clipped = model.optimisers()
        self.optimisers = [each.optimiser for each in self.clipped]
        self.initial_rates = [group["lr"] for group in self._groups()]
        self.best: Arrays = {}
        self.mean: dict[str, Tensor] = {}
        """The running mean of each parameter, if the model averages them."""
        self._set_aside: Arrays = {}
        """The latest weights, while the network holds their mean."""

    def fit(
        self, train: Sequence[Sentence], dev: Sequence[Sentence], notes: dict[str, Any]
    ) -> Training:
        """Train to the end, and leave the model with the weights that did best on `dev`."""
        self.train, self.dev = train, dev
        training = self.run()
        set_weights(self.model.network, self.best)
        return dataclasses.replace(training, notes=training.notes | notes)

    def batches(self, epoch: int, rng: random.Random) -> list[list[Sentence]]:
        scale = self.model.rate_scale(self.progress.history)
        for group, rate in zip(self._groups(), self.initial_rates, strict=True):
            group["lr"] = rate * scale
        batches = self.model.batches(self.train, epoch, rng)
        return [[self.train[index] for index in indices] for indices in batches]

    def update(self, batch: Sequence[Sentence], position: Position, seed: int) -> Sums:
        torch.manual_seed(seed)
        self.model.network.train()
        losses = self.differentiate(batch, position)
        parameters = [_parameters(optimiser) for optimiser in self.optimisers]
        norms = [
            self._norm([each.grad for each in group if each.grad is not None])
            for group in parameters
        ]
        objectives = [loss.objective for loss in losses]
        sums = [total for loss in losses for total, _ in loss.figures.values()]
        # The step's one wait for the device.
        values = iter(torch.stack([*objectives, *norms, *sums]).tolist())
        self.check_finite("loss", sum(next(values) for _ in objectives))
        for clipped, group, norm in zip(self.clipped, parameters, norms, strict=True):
            self.check_finite("gradient", size := next(values))
            if size > clipped.max_norm:
                torch.nn.utils.clip_grads_with_norm_(group, clipped.max_norm, norm)
        for optimiser in self.optimisers:
            optimiser.step()
        self._update_mean()
        figures: dict[str, tuple[float, float]] = {}
        for loss in losses:
            for name, (_, count) in loss.figures.items():
                old_total, old_count = figures.get(name, (0.0, 0.0))
                figures[name] = (old_total + next(values), old_count + count)
        return figures

    def differentiate(self, batch: Sequence[Sentence], position: Position) -> list[Loss]:
        """Leave the batch's gradient in the parameters. The losses come back detached."""
        self.model.network.zero_grad()
        detached = []
        with float32_as("tf32" if self.runtime.trainer.precision == "tf32" else "ieee"):
            for loss in self._losses(batch, position):
                loss.objective.backward()
                figures = {
                    name: (total.detach().float(), count)
                    for name, (total, count) in loss.figures.items()
                }
                detached.append(Loss(loss.objective.detach().float(), figures))
        return detached

    def validate(self) -> dict[str, float]:
        # An update can ruin the weights a step before the loss shows it.
        self._check_weights()
        torch.manual_seed(self.runtime.seed)
        with self.as_validated(), evaluating(self.model.network):
            return self.model.validate(self.dev)

    def keep_as_best(self) -> None:
        with self.as_validated():
            self.best = self._copy_weights()

    def schedule(self, history: History) -> dict[str, Any]:
        return {"rate_scale": self.model.rate_scale(history)}

    def is_done(self, history: History) -> bool:
        return self.model.is_done(history)

    def can_extend(self, progress: Progress) -> bool:
        return self.model.extensible and super().can_extend(progress)

    def state(self) -> Arrays:
        self._check_weights()
        # If the latest weights are the best, they are saved only once.
        is_at_its_best = not (self.progress.batch or self.progress.epochs_since_best or self.mean)
        parts = {
            "network": self._set_aside or weights_of(self.model.network),
            "best": {} if is_at_its_best else self.best,
            "mean": {name: value.cpu().numpy() for name, value in self.mean.items()},
            "optimiser": optimiser_state(self.optimisers),
        }
        return {f"{part}/{name}": value for part in parts for name, value in parts[part].items()}

    def restore(self, arrays: Arrays) -> None:
        parts: dict[str, Arrays] = {"network": {}, "best": {}, "mean": {}, "optimiser": {}}
        for key, value in arrays.items():
            part, _, name = key.partition("/")
            parts[part][name] = value
        set_weights(self.model.network, parts["network"])
        set_optimiser_state(self.optimisers, parts["optimiser"])
        self.best = parts["best"] or parts["network"]
        self.mean = {
            name: torch.tensor(value, device=self.device) for name, value in parts["mean"].items()
        }

    def _update_mean(self) -> None:
        history = self.progress.history
        if (start := self.model.averaging_start(history)) is None:
            self.mean = {}
            return
        latest = {name: each.detach() for name, each in self.model.network.named_parameters()}
        if earlier := self.progress.steps - (history[start - 1]["steps"] if start else 0):
            means = [self.mean[name] for name in latest]
            get_swa_multi_avg_fn()(means, list(latest.values()), earlier)
        else:
            self.mean = {name: value.clone() for name, value in latest.items()}

    @contextmanager
    def as_validated(self) -> Iterator[None]:
        if not self.mean:
            yield
            return
        self._set_aside = self._copy_weights()
        for name, parameter in self.model.network.named_parameters():
            parameter.detach().copy_(self.mean[name])
        yield
        set_weights(self.model.network, self._set_aside)
        self._set_aside = {}

    def _copy_weights(self) -> Arrays:
        return {name: value.copy() for name, value in weights_of(self.model.network).items()}

    def _losses(self, batch: Sequence[Sentence], position: Position) -> Iterator[Loss]:
        """The model's losses, each computed under autocast. Their backward passes must not be."""
        pieces = self.model.losses(batch, position)
        is_bf16 = self.runtime.trainer.precision == "bf16"
        while True:
            with torch.autocast(self.device.type, torch.bfloat16, enabled=is_bf16):
                loss = next(pieces, None)
            if loss is None:
                return
            yield loss

    def _groups(self) -> list[dict[str, Any]]:
        return [group for optimiser in self.optimisers for group in optimiser.param_groups]

    def _check_weights(self) -> None:
        weights = [parameter.detach() for parameter in self.model.network.parameters()]
        self.check_finite("norm of the weights", self._norm(weights).item())

    def _norm(self, tensors: Sequence[Tensor]) -> Tensor:
        if not tensors:
            return torch.zeros((), device=self.device)
        if self.device.type == "cuda":
            return torch.nn.utils.get_total_norm(tensors)
        # On a CPU a dot product is several times faster than torch's own norm.
        flat = [tensor.reshape(-1) for tensor in tensors]
        squares = [torch.zeros(()), *(values @ values for values in flat)]
        return torch.stack(squares).sum().sqrt().double()


def _parameters(optimiser: torch.optim.Optimizer) -> list[Tensor]:
    return [parameter for group in optimiser.param_groups for parameter in group["params"]]
