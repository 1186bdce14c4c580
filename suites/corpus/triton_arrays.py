"""What the tests of Triton's families share."""

import ml_dtypes
import numpy as np


def assert_close(got, wanted, roundings=8):
    """Within so many roundings, in the dtype of `got`, of the largest element."""
    limit = roundings * float(ml_dtypes.finfo(got.dtype).eps) / 2 * np.abs(wanted).max()
    np.testing.assert_allclose(got.astype(float), wanted, rtol=0, atol=limit, equal_nan=False)


def blank(*shape, dtype=np.float32):
    return np.full(shape, np.nan, dtype)


def softmax(x):
    powers = np.exp(x - x.max(axis=-1, keepdims=True).astype(float))
    return powers / powers.sum(axis=-1, keepdims=True)


def noise(rng, *shape, dtype=np.float32):
    return rng.normal(size=shape).astype(dtype)
