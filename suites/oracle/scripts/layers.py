"""Prints how far each op and its gradient are from the CPU's, relative to the largest element."""

import json

import torch
from torch.nn import functional

OPS = {
    "sum": lambda x: x.sum(),
    "row sum": lambda x: x.sum(1),
    "softmax": lambda x: x.softmax(1),
    "log_softmax": lambda x: x.log_softmax(1),
    "vector norm": lambda x: x.norm(dim=1),
    "layer norm": lambda x: functional.layer_norm(x, x.shape[1:]),
    "rms norm": lambda x: functional.rms_norm(x, x.shape[1:]),
    "group norm": lambda x: functional.group_norm(x, 4),
    "sort": lambda x: x.sort(1).values,
    "long sort": lambda x: x.flatten().sort().values,
}


def forward_and_backward(op, device):
    torch.manual_seed(0)
    x = torch.randn(24, 300).to(device).requires_grad_()
    y = op(x)
    y.backward(torch.randn(y.shape).to(device))
    return y.detach().cpu(), x.grad.cpu()


def errors(op):
    pairs = zip(forward_and_backward(op, "cuda"), forward_and_backward(op, "cpu"), strict=True)
    return [float((got - wanted).abs().max() / wanted.abs().max()) for got, wanted in pairs]


print(json.dumps({name: errors(op) for name, op in OPS.items()}))
