"""What ggml's host code works out for many of its kernels."""

import numpy as np


def divisor(value):
    """The `uint3` that turns a division into a multiplication and a shift."""
    shift = (value - 1).bit_length()
    return tuple(np.uint32([2**32 * (2**shift - value) // value + 1, shift, value]))


ONE = divisor(1)
