"""Adds 2,000 values into 10 bins. With an argument, PyTorch is asked to be deterministic."""

import sys

import torch

torch.use_deterministic_algorithms(len(sys.argv) > 1)
torch.manual_seed(0)
values = torch.randn(2000, device="cuda")
bins = torch.randint(10, (2000,), device="cuda")
print(torch.zeros(10, device="cuda").index_add(0, bins, values).tolist())
