"""ggml's products of quantised weights with activations, which it first quantises to 8 bits."""

import numpy as np
import pytest

from suites.corpus.expected import F16, assert_close, noise, unwritten, wide
from suites.corpus.ggml import ONE, divisor

CORE, PRODUCTS = "ggml/ggml_core", "ggml/ggml_products"
Q4_0, Q8_0 = 2, 8  # in `enum ggml_type`
GROUP = 32  # elements with one scale
NOT_FUSED = bytes(80)
ONE_CHANNEL = (ONE, 0, 0, 0)


def weights(rng, kind, *shape):
    """Random weights as ggml stores them, and their values."""
    *rows, depth = shape
    scales = rng.uniform(0.5, 2, (*rows, depth // GROUP, 1)).astype(np.float16)
    bound = 8 if kind == Q4_0 else 128
    levels = rng.integers(-bound, bound, (*rows, depth // GROUP, GROUP), dtype=np.int8)
    codes = levels.view(np.uint8)
    if kind == Q4_0:
        codes = (codes[..., :16] + 8) | (codes[..., 16:] + 8) << 4
    return np.concatenate([scales.view(np.uint8), codes], -1), (wide(scales) * levels).reshape(
        shape
    )


def activations(rng, count, depth):
    """Quantising keeps these exactly, so that the product's tolerance can be tight."""
    levels = rng.integers(-127, 128, (count, depth // GROUP, GROUP))
    levels[..., 0] = 127
    levels = rng.permuted(levels, axis=-1)
    scales = 2.0 ** rng.integers(-7, -4, (count, depth // GROUP, 1))
    return (levels * scales).reshape(count, depth).astype(np.float32)


def quantised_for_vectors(corpus, x):
    count, depth = x.shape
    groups = np.zeros(
        (count, depth // GROUP), [("scale", "f2"), ("sum", "f2"), ("levels", "i1", 32)]
    )
    corpus.cuda(CORE, "quantize_q8_1").launch(
        x, groups, depth, depth, 0, 0, depth, count, ONE, grid=(depth // 256, count), block=256
    )
    return groups


def test_quantising(corpus, rng):
    x = noise(rng, 2, 512)
    groups = quantised_for_vectors(corpus, x)
    scales = np.abs(wide(x)).reshape(2, -1, GROUP).max(-1) / 127
    assert_close(groups["scale"], scales, F16)
    assert np.abs(groups["levels"] - x.reshape(2, -1, GROUP) / scales[..., None]).max() < 0.501


@pytest.mark.parametrize("kind", [Q4_0, Q8_0])
def test_with_two_vectors(corpus, rng, kind):
    rows, depth = 6, 2048
    (stored, values), x = weights(rng, kind, rows, depth), activations(rng, 2, depth)
    y = unwritten(2, rows)
    corpus.cuda(PRODUCTS, f"mul_mat_vec_q<{kind}, 2, false, false, false>").launch(
        *(stored, quantised_for_vectors(corpus, x), None, NOT_FUSED, y, depth, ONE),
        *(depth // GROUP, depth // GROUP, rows, *ONE_CHANNEL, *ONE_CHANNEL, 0),
        grid=rows // 2,
        block=(32, 4),
    )
    assert_close(y, x @ values.T)


def test_with_experts(corpus, rng):
    rows, depth, groups = 4, 512, 512 // GROUP
    experts = np.int32([[2, 0], [1, 2], [0, 1]])  # by token
    tokens, chosen = experts.shape
    (stored, values), x = weights(rng, Q4_0, 3, rows, depth), activations(rng, tokens, depth)
    y = unwritten(tokens, chosen, rows)
    corpus.cuda(PRODUCTS, f"mul_mat_vec_q_moe<{Q4_0}, 2, false>").launch(
        *(stored, quantised_for_vectors(corpus, x), experts, NOT_FUSED, y, depth, ONE, rows),
        *(groups, groups, chosen * rows, rows * groups, 0, rows, tokens, chosen),
        grid=(rows // 2, chosen),
        block=(32, tokens),
    )
    assert_close(y, np.einsum("td,tcrd->tcr", x, values[experts]))


@pytest.mark.parametrize("kind", [Q4_0, Q8_0])
def test_on_tensor_cores(corpus, rng, kind):
    """Three blocks share two tiles of 128 rows, so a second kernel adds up their parts."""
    rows, depth, count, blocks = 256, 768, 16, 3
    (stored, values), x = weights(rng, kind, rows, depth), activations(rng, count, depth)

    # A block loads whole multiples of its size, so ggml pads the activations.
    quantised = np.zeros((depth // 128 + 1, count, 144), np.uint8)
    corpus.cuda(CORE, f"quantize_mmq_q8_1<{int(kind == Q4_0)}, false>").launch(
        x, None, quantised, depth, depth, 0, 0, depth, count, 1, 0, grid=(count, 2), block=128
    )

    y, parts = unwritten(count, rows), unwritten(blocks, count, 128)
    sizes = (divisor(depth // GROUP), rows, count)
    corpus.cuda(PRODUCTS, f"mul_mat_q<{kind}, 16, false, 30, false, false>").launch(
        *(stored, None, quantised, None, None, y, parts, None, np.int32(0), 0.0, None, None),
        *(*sizes, depth // GROUP, count, rows, ONE, *ONE_CHANNEL, ONE, *ONE_CHANNEL, ONE),
        grid=blocks,
        block=(32, 8),
        shared=4 * count + 4 * 128 * 76 + 3072,
    )
    corpus.cuda(PRODUCTS, f"mul_mat_q_stream_k_fixup<{kind}, 16, false, 30>").launch(
        None, None, y, parts, *sizes, rows, ONE, 0, ONE, 0, ONE, grid=(blocks, 4), block=(32, 4)
    )
    assert_close(y, x @ values.T)
