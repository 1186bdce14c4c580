"""What the corpus's kernels should compute, in NumPy's f64, and arrays to launch them on."""

import numpy as np

EPSILON = 1e-5

# Tolerances. A kernel that computes in f32 and stores 16 bits has one rounding that counts.
F16, BF16 = 2**-11, 2**-8
# Sixteen roundings: the depth of a tree of sums, and approximate functions that are off by a few.
F32 = 16 * 2**-24


def noise(rng, *shape, dtype=np.float32):
    return rng.standard_normal(shape).astype(dtype)


def unwritten(*shape, dtype=np.float32):
    """An output, which fails any comparison until the kernel has stored all of it."""
    is_integer = np.issubdtype(dtype, np.integer)
    return np.full(shape, np.iinfo(dtype).max if is_integer else np.nan, dtype)


def wide(array):
    return np.asarray(array).astype(np.float64)


def assert_close(got, expected, tolerance=F32):
    """Each error is within `tolerance` of its element's size plus that of a typical element."""
    expected = wide(expected)
    typical = np.abs(expected).mean()
    assert np.isfinite(typical)
    assert typical > 0
    assert got.shape == expected.shape
    np.testing.assert_allclose(wide(got), expected, rtol=tolerance, atol=tolerance * typical)


def rms_norm(x):
    x = wide(x)
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + EPSILON)


def layer_norm(x):
    return rms_norm(wide(x) - wide(x).mean(-1, keepdims=True))


def softmax(x):
    powers = np.exp(wide(x) - wide(x).max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def silu(x):
    return wide(x) / (1 + np.exp(-wide(x)))


def rope_angles(positions, size):
    """By position and by pair of a head's elements."""
    return np.outer(positions, 10000.0 ** (-np.arange(0, size, 2) / size))


def rope(x, positions, *, in_halves):
    """x is by position, head and element. A pair is two neighbours, or one from each half."""
    size = x.shape[-1]
    first, second = np.s_[..., 0::2], np.s_[..., 1::2]
    if in_halves:
        first, second = np.s_[..., : size // 2], np.s_[..., size // 2 :]
    turned = (wide(x)[first] + 1j * wide(x)[second]) * np.exp(1j * rope_angles(positions, size))[
        :, None
    ]
    result = np.empty(x.shape)
    result[first], result[second] = turned.real, turned.imag
    return result


def causal_mask(queries, keys):
    """The queries are the last positions."""
    return np.triu(np.full((queries, keys), -np.inf), keys - queries + 1)


def attention(q, k, v, mask=0.0):
    """Each is by position, head and element. Neighbouring heads of q share one of k and v."""
    k, v = (np.repeat(wide(x), q.shape[1] // x.shape[1], axis=1) for x in (k, v))
    scores = np.einsum("qhe,khe->hqk", wide(q), k) / np.sqrt(q.shape[-1])
    return np.einsum("hqk,khe->qhe", softmax(scores + mask), v)
