"""Makes the family a PyTorch operator, and compares it with PyTorch's own attention."""

import sys
from pathlib import Path

import torch

import cutec
import cutec.torch

device = "cpu" if "--sim" in sys.argv else "cuda"
if device == "cpu":
    cutec.use_simulator()
kernels = cutec.load(Path(__file__).with_name("paged.cute"))
decode = cutec.torch.operator(kernels.decode, "paged::decode", outputs="out")

torch.manual_seed(0)
for dtype, head_dim in (torch.float16, 64), (torch.bfloat16, 128):
    q = torch.randn(2, 1, 4, head_dim, dtype=dtype, device=device)
    keys, values = torch.randn(2, 4, 16, 1, head_dim, dtype=dtype, device=device)
    table = torch.tensor([[3, 1], [0, 2]], dtype=torch.int32, device=device)
    lengths = torch.tensor([20, 7], dtype=torch.int32, device=device)
    out = torch.compile(decode, fullgraph=True)(q, keys, values, table, lengths)

    k, v = (each[table].flatten(1, 2).transpose(1, 2).float() for each in (keys, values))
    mask = torch.arange(32, device=device) < lengths[:, None, None, None]
    expected = torch.nn.functional.scaled_dot_product_attention(q.float(), k, v, mask)
    torch.testing.assert_close(out, expected.to(dtype))
    print(dtype, tuple(out.shape), "agrees")
