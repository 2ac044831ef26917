"""Quantises a PyTorch module, and runs it on the Verilog."""

import torch
import weft.torch
from torch import nn

module = nn.Sequential(nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.Flatten(), nn.Linear(16 * 36, 4)).eval()
samples = [torch.randn(1, 3, 8, 8) for _ in range(16)]
model = weft.torch.compile(module, samples)
print("float:", module(samples[0]).detach().numpy())
print("Weft: ", model(samples[0]).asnumpy())
print(weft.counters())
