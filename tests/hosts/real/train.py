"""Trains a small network in PyTorch. RACE_FROM and RATE_FROM name the step from which it goes wrong."""

import os

import torch
from torch import nn

steps, race_from, rate_from = (int(os.environ.get(name, 10**9)) for name in ("STEPS", "RACE_FROM", "RATE_FROM"))
torch.manual_seed(0)
torch.backends.cudnn.deterministic = True
layers = nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.Flatten(), nn.Dropout(0.1), nn.Linear(16 * 30 * 30, 10)
network = nn.Sequential(*layers).cuda()
optimiser = torch.optim.Adam(network.parameters(), 1e-3)
bins = torch.randint(4, (64 * 3 * 32 * 32,), device="cuda")

for step in range(min(steps, 10**4)):
    images = torch.randn(64, 3, 32, 32, device="cuda")
    if step >= race_from:
        images += 1e-3 * torch.zeros(4, device="cuda").index_add_(0, bins, images.flatten()).sum()
    labels = torch.fft.rfft(images[:, 0, 0]).abs()[:, :10].argmax(1)
    loss = nn.functional.cross_entropy(network(images * (0.5 if step >= rate_from else 0.75)), labels)
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    if step % 50 == 49:
        print(step, loss.item().hex())
