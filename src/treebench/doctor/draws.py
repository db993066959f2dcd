"""The same random numbers on any device."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

_IN_PLACE = {"bernoulli_", "exponential_", "normal_", "random_", "uniform_"}
_OF_A_TENSOR = {"bernoulli", "multinomial", "rand_like", "randint_like", "randn_like"}
_OF_A_SIZE = {"rand", "randint", "randn", "randperm"}


class DrawsOnHost(TorchFunctionMode):
    """Within it torch's usual random functions use the CPU's generator, wherever the result goes.

    A GPU's generator gives other numbers from the same seed.
    """

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        name, options = getattr(func, "__name__", ""), kwargs or {}
        if func is torch.nn.functional.dropout:
            ones = torch.ones(args[0].shape, dtype=args[0].dtype)
            return args[0] * func(ones, **options).to(args[0].device)
        if name in _OF_A_SIZE:
            return func(*args, **options | {"device": "cpu"}).to(options.get("device") or "cpu")
        if name in _IN_PLACE | _OF_A_TENSOR and args:
            on_host = (_on_host(each) if isinstance(each, Tensor) else each for each in args)
            drawn = func(*on_host, **options)
            return args[0].copy_(drawn) if name in _IN_PLACE else drawn.to(args[0].device)
        return func(*args, **options)


def _on_host(tensor: Tensor) -> Tensor:
    # Numbers are drawn in the order of memory, which must then be the same for both devices.
    return tensor.detach().cpu().contiguous()
