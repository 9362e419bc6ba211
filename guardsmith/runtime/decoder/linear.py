"""A decoder's projections in fp32, for scoring on a CPU."""

import torch
from torch import Tensor, nn


class OneDnnLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        output: Tensor = torch.ops.mkldnn._linear_pointwise(input, self.weight, self.bias, "none", [], "")
        return output


def use_widest_instructions(model: nn.Module) -> None:
    """torch multiplies through MKL, which leaves AVX-512 unused on AMD's CPUs. oneDNN is twice as fast there."""
    cpu = torch.cpu.get_capabilities()
    if "AMD" in cpu.get("cpu_name", "") and cpu.get("avx512_f") and torch.backends.mkldnn.is_available():
        for module in model.modules():
            if type(module) is nn.Linear:
                module.__class__ = OneDnnLinear
