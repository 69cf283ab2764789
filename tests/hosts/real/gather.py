"""PyTorch's kernels over strides and lists, whose arguments are mostly stale bytes. The environment sets factors."""

import os

import torch

gain, late_gain, rate = (float(os.environ.get(name, "0.75")) for name in ("GAIN", "LATE_GAIN", "RATE"))
torch.manual_seed(0)
weights = [torch.randn(64, 64, device="cuda") for _ in range(3)]
table = torch.randn(1000, 64, device="cuda")
total = torch.zeros(64, 32, device="cuda")
for step in range(600):
    chosen = torch.randint(1000, (64 + step % 7,), device="cuda")
    rows = table[chosen][:64]
    total += rows[:, ::2] * (late_gain if step == 400 else gain)
    torch._foreach_add_(weights, [rows] * 3, alpha=rate if 300 <= step < 310 else 0.75)
    if step % 100 == 99:
        ranked = weights[1].t().sort().values.gather(1, chosen[:64, None] % 64)
        print(total.sum().item().hex(), ranked.max().item().hex())
