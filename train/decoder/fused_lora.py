"""A LoRA layer that adds its update inside the matrix products.

peft scales and adds full-size activations in separate passes, which on a CPU takes a third more memory.
"""

from functools import partial
from typing import Any

import torch
from peft.tuners.lora import Linear as LoraLinear
from torch import Tensor, nn
from torch.nn.functional import linear


class _FusedLora(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, a: Tensor, b: Tensor, scale: float) -> Tensor:
        low_rank = linear(x, a).mul_(scale)
        ctx.save_for_backward(x, weight, a, b, low_rank)
        ctx.scale = scale
        return linear(x, weight, bias).addmm_(low_rank, b.T)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (d_output,) = gradients
        x, weight, a, b, low_rank = ctx.saved_tensors
        d_low_rank = (d_output @ b).mul_(ctx.scale)
        d_x = (d_output @ weight).addmm_(d_low_rank, a) if ctx.needs_input_grad[0] else None
        return d_x, None, None, d_low_rank.T @ x, d_output.T @ low_rank, None


def _forward(layer: Any, x: Tensor) -> Any:
    base, dtype = layer.base_layer, layer.base_layer.weight.dtype
    a, b = layer.lora_A.default.weight.to(dtype), layer.lora_B.default.weight.to(dtype)
    rows = x.flatten(0, -2).to(dtype)
    output = _FusedLora.apply(rows, base.weight, base.bias, a, b, layer.scaling["default"])  # type: ignore[no-untyped-call]
    return output.unflatten(0, x.shape[:-1])


def fuse_lora(model: nn.Module) -> None:
    """Fuse every LoRA layer that has an unquantised base and no dropout. The others stay with peft."""
    for layer in model.modules():
        is_plain = type(layer) is LoraLinear and type(layer.base_layer) is nn.Linear
        if is_plain and isinstance(layer.lora_dropout["default"], nn.Identity):  # type: ignore[index]
            layer.forward = partial(_forward, layer)
