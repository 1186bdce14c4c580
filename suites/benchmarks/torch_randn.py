"""Prints PyTorch's version, and the elements per second of `randn` on one thread of the CPU.

Usage: torch_randn.py ELEMENTS
"""

import statistics
import sys
import time

import torch

torch.set_num_threads(1)
out = torch.zeros(int(sys.argv[1]))
times = []
for _ in range(51):
    start = time.process_time()
    torch.randn(out.shape, out=out)
    times.append(time.process_time() - start)
print(torch.__version__, out.numel() / statistics.median(times))
