"""Whether the device's float32 is really float32."""

import torch
from torch import Tensor, nn

from treebench.parsers.base import Runtime
from treebench.parsers.shared.neural.device import choose_device, computing
from treebench.support.errors import TreebenchError

# Rounding to float32 costs these layers under 1e-6, and rounding to TF32 about 3e-4.
_TOLERANCE = 5e-5


def check_float32(runtime: Runtime) -> str:
    """Run each kind of layer that has a TF32 setting of its own, and compare it with float64."""
    errors = {}
    with computing(runtime), torch.no_grad():
        device, inputs = choose_device(runtime.device), torch.randn(64, 64, 64)
        layers = {
            "matrix product": nn.Linear(64, 64, bias=False),
            "convolution": nn.Conv1d(64, 64, 3, bias=False),
            "LSTM": nn.LSTM(64, 64, bias=False),
        }
        for name, layer in layers.items():
            exact = _output(layer.double(), inputs.double())
            found = _output(layer.float().to(device), inputs.to(device)).cpu()
            errors[name] = ((found - exact).norm() / exact.norm()).item()
    for name, error in errors.items():
        if not error < _TOLERANCE:
            raise TreebenchError(
                f"a float32 {name} is off by {error:.0e}, as if it had fewer bits; unset "
                "NVIDIA_TF32_OVERRIDE and TORCH_ALLOW_TF32_CUBLAS_OVERRIDE, or try another node"
            )
    return f"products, convolutions and LSTMs are within {max(errors.values()):.0e} of float64"


def _output(layer: nn.Module, inputs: Tensor) -> Tensor:
    output: Tensor = layer(inputs)[0] if isinstance(layer, nn.LSTM) else layer(inputs)
    return output
