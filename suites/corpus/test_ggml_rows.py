"""ggml's kernels that work on rows: norms, softmax, rope and reductions."""

import numpy as np
import pytest

from suites.corpus import expected
from suites.corpus.expected import EPSILON, F32, assert_close, noise, unwritten, wide
from suites.corpus.ggml import ONE, divisor

CORE = "ggml/ggml_core"

# A grid with fewer channels than the tensor makes each block use its shared memory twice.
CHANNELS, ROWS, COLUMNS = 2, 2, 1100
SIZES = (COLUMNS, CHANNELS, 1)
STRIDES = (COLUMNS, ROWS * COLUMNS, CHANNELS * ROWS * COLUMNS)


@pytest.fixture
def x(rng):
    return noise(rng, CHANNELS, ROWS, COLUMNS) + np.float32(0.5)


def test_layer_norm(corpus, rng, x):
    gain, bias, y = noise(rng, COLUMNS), noise(rng, COLUMNS), unwritten(*x.shape)
    corpus.cuda(CORE, "norm_f32<256, true, true>").launch(
        x, y, *SIZES, *STRIDES, EPSILON, gain, bias, grid=ROWS, block=256, shared=256
    )
    assert_close(y, expected.layer_norm(x) * gain + bias)


def test_rms_norm(corpus, rng, x):
    gain, y = noise(rng, COLUMNS), unwritten(*x.shape)
    multiplied = (gain, 0, 0, 0, divisor(COLUMNS), ONE, ONE, ONE)
    not_added = (None, 0, 0, 0, ONE, ONE, ONE, ONE)
    kernel = corpus.cuda(CORE, "rms_norm_f32<float, 512, 1, true, true, false, false, float>")
    kernel.launch(
        *(x, y, *SIZES, *STRIDES, EPSILON, *multiplied, *not_added, 1.0),
        grid=ROWS,
        block=512,
        shared=128,
    )
    assert_close(y, expected.rms_norm(x) * gain)


def test_l2_norm(corpus, x):
    y = unwritten(*x.shape)
    corpus.cuda(CORE, "l2_norm_f32<1024>").launch(
        x, y, *SIZES, *STRIDES, EPSILON, grid=ROWS, block=1024, shared=128
    )
    assert_close(y, x / np.linalg.norm(wide(x), axis=-1, keepdims=True))


def test_group_norm(corpus, x):
    y = unwritten(*x.shape)
    corpus.cuda(CORE, "group_norm_f32<1024>").launch(
        x, y, ROWS * COLUMNS, x.size, EPSILON, grid=CHANNELS, block=1024, shared=256
    )
    assert_close(y, expected.layer_norm(x.reshape(CHANNELS, -1)).reshape(x.shape))


def test_rms_norm_backward(corpus, rng, x):
    dy, dx = noise(rng, *x.shape), unwritten(*x.shape)
    corpus.cuda(CORE, "rms_norm_back_f32<1024>").launch(
        dy, x, dx, COLUMNS, EPSILON, grid=CHANNELS * ROWS, block=1024
    )
    y = expected.rms_norm(x)
    assert_close(dx, (dy - y * (dy * y).mean(-1, keepdims=True)) * y / x)


def softmax_parameters(heads, rows, columns, scale):
    sizes = np.int64([columns, heads * rows, rows, columns, rows, heads, 1])
    mask_layout = np.int64([4 * columns, 0, 0, 1, 1])
    return (np.int64(heads), np.uint32(heads), *sizes, *mask_layout, *np.float32([scale, 0, 1, 1]))


def test_softmax(corpus, rng):
    x, y = noise(rng, 2, 3, 256), unwritten(2, 3, 256)
    mask = expected.causal_mask(3, 256).astype(np.float32)
    corpus.cuda(CORE, "soft_max_f32<true, 256, 256, float>").launch(
        x, mask, None, y, softmax_parameters(*x.shape, 2), grid=(3, 2), block=256, shared=4 * 288
    )
    assert_close(y, expected.softmax(2 * x + mask))


def test_softmax_over_the_whole_grid(corpus, rng):
    x, y = noise(rng, 1, 2, 3000), unwritten(1, 2, 3000)
    maxima, sums = unwritten(4), unwritten(4)
    corpus.cuda(CORE, "soft_max_f32_parallelize_cols<0>").launch(
        x, y, maxima, sums, softmax_parameters(*x.shape, 1), grid=4, block=256, cooperative=True
    )
    assert_close(y, expected.softmax(x))


def test_softmax_backward(corpus, rng):
    dy, dx = noise(rng, 3, 100), unwritten(3, 100)
    y = expected.softmax(noise(rng, 3, 100)).astype(np.float32)
    corpus.cuda(CORE, "soft_max_back_f32").launch(dy, y, dx, 100, 2.0, grid=3, block=32)
    assert_close(dx, 2 * y * (dy - (wide(dy) * y).sum(-1, keepdims=True)))


def test_cross_entropy(corpus, rng):
    logits, losses = noise(rng, 3, 100), unwritten(3)
    labels = expected.softmax(3 * noise(rng, 3, 100)).astype(np.float32)
    corpus.cuda(CORE, "cross_entropy_loss_f32<true>").launch(
        logits, labels, losses, 100, 3, grid=3, block=32, shared=400
    )
    assert_close(losses, -(labels * np.log(expected.softmax(logits))).sum(-1) / 3)


POSITIONS = np.int32([0, 7, 30])
HEADS, HEAD_SIZE = 2, 128
HEAD_STRIDES = (HEAD_SIZE, HEADS * HEAD_SIZE, len(POSITIONS) * HEADS * HEAD_SIZE)
PLAIN_ROPE = (POSITIONS, 1.0, 0.0, 1.0, tuple(np.float32([0, 0])), 10000 ** (-2 / HEAD_SIZE))
PLAIN_ROPE += (None, None, 0)

# An angle is up to 30 times a power of a rounded base, so its error is 30 times an f32 result's.
FAST_ANGLES = 30 * F32


@pytest.mark.parametrize("name", ["rope_norm", "rope_neox"])
def test_rope(corpus, rng, name):
    x = noise(rng, len(POSITIONS), HEADS, HEAD_SIZE)
    y = unwritten(*x.shape)
    layout = (*x.shape[::-1], *HEAD_STRIDES, *HEAD_STRIDES, HEAD_SIZE, 0)
    corpus.cuda(CORE, f"{name}<true, false, float, float>").launch(
        x, y, *layout, *PLAIN_ROPE, False, grid=len(POSITIONS) * HEADS, block=(1, 256)
    )
    assert_close(y, expected.rope(x, POSITIONS, in_halves=name == "rope_neox"), FAST_ANGLES)


def test_rms_norm_and_rope(corpus, rng):
    x, gain = noise(rng, len(POSITIONS), HEADS, HEAD_SIZE), noise(rng, HEAD_SIZE)
    y = unwritten(*x.shape)
    layout = (HEAD_SIZE, len(POSITIONS), 1, *HEAD_STRIDES, *HEAD_STRIDES)
    norm = (EPSILON, gain, 0, 0, 0, divisor(HEAD_SIZE), ONE, ONE, ONE)
    corpus.cuda(CORE, "rms_norm_mul_rope_f32<256, false, float>").launch(
        x, y, *layout, *norm, HEAD_SIZE, *PLAIN_ROPE, True, grid=HEADS, block=256, shared=128
    )
    assert_close(
        y, expected.rope(expected.rms_norm(x) * gain, POSITIONS, in_halves=True), FAST_ANGLES
    )


def test_argmax(corpus, x):
    found = unwritten(CHANNELS, ROWS, dtype=np.int32)
    corpus.cuda(CORE, "argmax_f32").launch(x, found, COLUMNS, grid=found.size, block=1024)
    np.testing.assert_array_equal(found, x.argmax(-1))


def test_sums(corpus, x):
    sums = unwritten(CHANNELS, ROWS)
    kernel = corpus.cuda(CORE, "reduce_rows_f32<false>")
    kernel.launch(x, sums, COLUMNS, grid=sums.size, block=512)
    assert_close(sums, wide(x).sum(-1))


def test_swiglu(corpus, rng, x):
    gate, y = noise(rng, *x.shape), unwritten(*x.shape)
    corpus.cuda(CORE, "unary_gated_op_kernel<op_silu, float>").launch(
        x, gate, y, x.size, COLUMNS, COLUMNS, COLUMNS, grid=-(-x.size // 256), block=256
    )
    assert_close(y, expected.silu(x) * gate)


def test_adamw(corpus, rng):
    weights, gradient, mean = (noise(rng, 600) for _ in range(3))
    square = noise(rng, 600) ** 2
    rate, decay = 0.1, 0.5
    new_mean = 0.9 * wide(mean) + 0.1 * gradient
    new_square = 0.99 * wide(square) + 0.01 * gradient**2
    stepped = weights * (1 - rate * decay) - rate * 2 * new_mean / np.sqrt(3 * new_square)
    settings = np.float32([rate, 0.9, 0.99, 0, decay, 2, 3])
    corpus.cuda(CORE, "opt_step_adamw_f32").launch(
        weights, gradient, mean, square, settings, 600, grid=3, block=256
    )
    assert_close(np.stack([weights, mean, square]), [stepped, new_mean, new_square])
