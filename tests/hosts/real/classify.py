"""Trains a network in PyTorch with a race in every step, so that no work can be done again to the same result."""

import os

import torch
from torch import nn

gain = float(os.environ.get("GAIN", "0.75"))
torch.manual_seed(0)
layers = nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(16 * 15 * 15, 10)
network = nn.Sequential(*layers).cuda()
optimiser = torch.optim.AdamW(network.parameters(), 1e-3)
bins = torch.randint(4, (64 * 3 * 32 * 32,), device="cuda")

for step in range(1000):
    images = torch.randn(64, 3, 32, 64, device="cuda")[..., ::2] * (gain if step == 700 else 0.75)
    images += 1e-3 * torch.zeros(4, device="cuda").index_add_(0, bins, images.flatten()).sum()
    loss = nn.functional.cross_entropy(network(images), images[:, 0, 0, :10].argmax(1))
    optimiser.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(network.parameters(), 1.0)
    optimiser.step()
    if step % 50 == 49:
        print(step, loss.item().hex())
