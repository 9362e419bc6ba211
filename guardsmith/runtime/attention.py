"""One call of attention under an additive mask, in the kernel that suits the device and the model."""

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

# Not cuDNN's, which builds a graph for each new shape, and nearly every block of rows has its own.
GPU_KERNELS = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
# In bf16 on a CPU, plain products are twice as fast as the fused kernel. But they keep a weight for every pair.
FEWEST_KEYS, MOST_QUERIES = 128, 512


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    scale: float | None = None,
    dropout: float = 0.0,
    cap: float | None = None,
) -> Tensor:
    """From (batch, heads, tokens, size) to (batch, tokens, heads, size). `cap` is Gemma 2's soft cap on the scores."""
    on_cpu = query.device.type == "cpu"
    in_bf16_on_cpu = on_cpu and query.dtype == torch.bfloat16
    if cap or (in_bf16_on_cpu and key.shape[2] >= FEWEST_KEYS and query.shape[2] <= MOST_QUERIES):
        return _by_products(query, key, value, mask, scale, dropout, cap).transpose(1, 2)
    if on_cpu:
        return _on_cpu(query, key, value, mask, scale, dropout).transpose(1, 2)
    # The fused GPU kernels take a mask or grouped heads, not both.
    groups = query.shape[1] // key.shape[1]
    key, value = key.repeat_interleave(groups, dim=1), value.repeat_interleave(groups, dim=1)
    with sdpa_kernel(GPU_KERNELS):
        mixed = functional.scaled_dot_product_attention(query, key, value, mask, dropout, scale=scale)
    return mixed.transpose(1, 2)


def _by_products(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    scale: float | None,
    dropout: float,
    cap: float | None,
) -> Tensor:
    """Heads that share their keys are stacked, so that one product serves them all."""
    batch, heads, tokens, size = query.shape
    stacked = (batch, key.shape[1], heads // key.shape[1] * tokens, -1)
    scaled = query * (scale or size**-0.5)
    scores = (scaled.reshape(stacked) @ key.mT).view(batch, heads, tokens, -1)
    if cap:
        scores = torch.tanh(scores / cap) * cap
    if mask is not None:
        scores = scores + mask
    weights = functional.dropout(scores.softmax(-1).to(value.dtype), dropout)
    return (weights.view(stacked) @ value).view(batch, heads, tokens, -1)


def _on_cpu(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float | None, dropout: float
) -> Tensor:
    if query.requires_grad and query.dtype == torch.bfloat16:  # its gradient is several times as fast in fp32
        wide_mask = None if mask is None else mask.float()
        with torch.autocast("cpu", enabled=False):
            return _on_cpu(query.float(), key.float(), value.float(), wide_mask, scale, dropout).bfloat16()
    grouped = bool(query.shape[1] != key.shape[1])  # a tensor while an export is traced
    return functional.scaled_dot_product_attention(query, key, value, mask, dropout, scale=scale, enable_gqa=grouped)
