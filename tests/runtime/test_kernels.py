import pytest
import torch
from torch import nn

from guardsmith.runtime.attention import FEWEST_KEYS, MOST_QUERIES, attention
from guardsmith.runtime.decoder.linear import OneDnnLinear, use_widest_instructions


@pytest.mark.parametrize(("queries", "keys"), [(20, 30), (20, FEWEST_KEYS), (MOST_QUERIES + 1, MOST_QUERIES + 9)])
@pytest.mark.parametrize("key_heads", [1, 2, 4])
def test_attention_in_bf16_is_that_in_fp32(queries, keys, key_heads):
    torch.manual_seed(0)
    inputs = [torch.randn(1, 4, queries, 16), torch.randn(1, key_heads, keys, 16), torch.randn(1, key_heads, keys, 16)]
    mask = torch.full((queries, keys), -torch.inf).triu(keys - queries + 1)
    results = []
    for dtype in (torch.float32, torch.bfloat16):
        own = [tensor.to(dtype).detach().requires_grad_() for tensor in inputs]
        mixed = attention(*own, mask.to(dtype), scale=0.3)
        mixed.float().square().sum().backward()
        results.append([mixed, *(tensor.grad for tensor in own)])
    for exact, rounded in zip(*results, strict=True):
        assert (rounded.float() - exact).norm() < 0.03 * exact.norm()


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch was built without oneDNN")
@pytest.mark.parametrize(("cpu", "kind"), [("AMD EPYC", OneDnnLinear), ("Intel Xeon", nn.Linear)])
@torch.inference_mode()
def test_projections_change_their_kernel_only_where_that_was_measured_to_gain(monkeypatch, cpu, kind):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"cpu_name": cpu, "avx512_f": True})
    model, rows = nn.Sequential(nn.Linear(8, 16), nn.Linear(16, 4, bias=False)), torch.randn(2, 9, 8)[:, ::2]
    before = model(rows)
    use_widest_instructions(model)
    assert type(model[0]) is kind
    torch.testing.assert_close(model(rows), before)
