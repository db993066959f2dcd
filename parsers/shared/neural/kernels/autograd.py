"""The base of every written-out backward pass."""

from typing import TYPE_CHECKING, Any

import torch


class Function(torch.autograd.Function):
    if TYPE_CHECKING:  # torch leaves this method untyped.

        @classmethod
        def apply(cls, *args: Any, **kwargs: Any) -> Any: ...
