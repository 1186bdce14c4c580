"""Runs CUDA and Triton kernels on NumPy arrays or CPU tensors, with a named GPU's bits.

The emulator runs them, and no GPU is used. docs/reference/python-kernels.md is the manual.
"""

from samebits._native import KernelFault, NotModelled, RaceFault
from samebits.kernels._cuda import CudaKernel, load
from samebits.kernels._invariance import NotInvariant
from samebits.kernels._kernel import Kernel
from samebits.kernels._report import Report
from samebits.kernels._setting import Setting
from samebits.kernels._triton import TritonKernel, emulate_triton, from_triton

__all__ = [
    "CudaKernel",
    "Kernel",
    "KernelFault",
    "NotInvariant",
    "NotModelled",
    "RaceFault",
    "Report",
    "Setting",
    "TritonKernel",
    "emulate_triton",
    "from_triton",
    "load",
]
