"""Prints a bf16 multinomial of equal weights, and the quotients by which it ranks them."""

import json

import torch

weights = torch.ones(4, 200, dtype=torch.bfloat16, device="cuda")
torch.manual_seed(0)
categories = torch.multinomial(weights, 30)
torch.manual_seed(0)
quotients = weights / torch.empty_like(weights).exponential_()
print(json.dumps([categories.tolist(), quotients.tolist()]))
