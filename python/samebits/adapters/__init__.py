"""Adapters for `samebits.check`. Each imports its framework only when it is made."""

from samebits.adapters._paddle import Paddle
from samebits.adapters._pytorch import PyTorch

__all__ = ["Paddle", "PyTorch"]
