"""Liger's Triton kernels, unedited, against NumPy in double precision."""

import ml_dtypes
import numpy as np
import pytest
import triton.language as tl

from suites.corpus.expected import BF16, F32, assert_close, noise, softmax, unwritten, wide

ROWS, COLUMNS, BLOCK = 3, 1000, 1024


def slope(function, x):
    """The derivative, by a complex step, which loses no digits."""
    return function(x + 1e-30j).imag / 1e-30


def silu(x):
    return x / (1 + np.exp(-x))


def gelu(x):
    return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def test_softmax(corpus, rng):
    x, y = noise(rng, ROWS, COLUMNS), unwritten(ROWS, COLUMNS)
    kernel = corpus.triton("liger", "softmax.py", "_softmax_single_block_forward_kernel")
    kernel.launch(y, COLUMNS, x, COLUMNS, COLUMNS, BLOCK, grid=ROWS)
    assert_close(y, softmax(x))


def test_softmax_backward(corpus, rng):
    y, dy = softmax(noise(rng, ROWS, COLUMNS)).astype(np.float32), noise(rng, ROWS, COLUMNS)
    dx = unwritten(ROWS, COLUMNS)
    kernel = corpus.triton("liger", "softmax.py", "_softmax_single_block_backward_kernel")
    kernel.launch(dy, COLUMNS, y, COLUMNS, dx, COLUMNS, COLUMNS, BLOCK, grid=ROWS)
    assert_close(dx, y * (dy - (wide(dy) * y).sum(axis=1, keepdims=True)))


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(np.float32, F32), (ml_dtypes.bfloat16, 2 * BF16)]
)
def test_rms_norm(corpus, rng, dtype, tolerance):
    x, weight = noise(rng, ROWS, COLUMNS, dtype=dtype), noise(rng, COLUMNS, dtype=dtype)
    y, rstd = unwritten(ROWS, COLUMNS, dtype=dtype), unwritten(ROWS, 1)
    corpus.triton("liger", "rms_norm.py", "_rms_norm_forward_kernel").launch(
        *(y, COLUMNS, x, COLUMNS, weight, 1, rstd, 1, COLUMNS),
        eps=1e-3,
        offset=0.0,
        casting_mode=0,
        elementwise_affine=True,
        BLOCK_SIZE=BLOCK,
        grid=ROWS,
    )
    x = wide(x)
    wanted_rstd = ((x**2).mean(axis=1, keepdims=True) + 1e-3) ** -0.5
    assert_close(rstd, wanted_rstd)
    # The normalised row is rounded to its dtype before it is weighted.
    assert_close(y, x * wanted_rstd * wide(weight), tolerance)


def test_rms_norm_backward(corpus, rng):
    x, weight, dy = noise(rng, ROWS, COLUMNS), noise(rng, COLUMNS), noise(rng, ROWS, COLUMNS)
    rstd = (x**2).mean(axis=1, keepdims=True) ** -0.5
    dx, dw = unwritten(ROWS, COLUMNS), unwritten(2, COLUMNS)
    corpus.triton("liger", "rms_norm.py", "_rms_norm_backward_kernel").launch(
        *(dy, COLUMNS, dx, COLUMNS, x, COLUMNS, tl.float32, weight, 1, rstd, 1, dw, COLUMNS),
        n_rows=ROWS,
        n_cols=COLUMNS,
        offset=0.0,
        rows_per_program=2,
        casting_mode=0,
        elementwise_affine=True,
        BLOCK_SIZE=BLOCK,
        grid=2,
    )
    normed, scaled = wide(x) * rstd, wide(dy) * weight
    assert_close(dx, rstd * (scaled - normed * (scaled * normed).mean(axis=1, keepdims=True)))
    assert_close(dw.sum(axis=0), (dy * normed).sum(axis=0))


def test_layer_norm(corpus, rng):
    x, weight, bias = noise(rng, ROWS, COLUMNS) + 1, noise(rng, COLUMNS), noise(rng, COLUMNS)
    y, mean, rstd = unwritten(ROWS, COLUMNS), unwritten(ROWS, 1), unwritten(ROWS, 1)
    corpus.triton("liger", "layer_norm.py", "_layer_norm_forward_kernel").launch(
        *(y, COLUMNS, x, COLUMNS, weight, 1, bias, 1, mean, 1, rstd, 1, COLUMNS, 1e-3, BLOCK),
        grid=ROWS,
    )
    x = wide(x)
    assert_close(mean, x.mean(axis=1, keepdims=True))
    assert_close(rstd, (x.var(axis=1, keepdims=True) + 1e-3) ** -0.5)
    assert_close(y, (x - mean) * rstd * weight + bias)


def test_layer_norm_backward(corpus, rng):
    x, weight, dy = noise(rng, ROWS, COLUMNS) + 1, noise(rng, COLUMNS), noise(rng, ROWS, COLUMNS)
    mean, rstd = x.mean(axis=1, keepdims=True), x.var(axis=1, keepdims=True) ** -0.5
    dx, dw, db = unwritten(ROWS, COLUMNS), unwritten(2, COLUMNS), unwritten(2, COLUMNS)
    corpus.triton("liger", "layer_norm.py", "_layer_norm_backward_kernel").launch(
        *(x, COLUMNS, weight, mean, 1, rstd, 1, dx, COLUMNS, dw, COLUMNS, db, COLUMNS, dy, COLUMNS),
        n_rows=ROWS,
        n_cols=COLUMNS,
        rows_per_program=2,
        BLOCK_SIZE=BLOCK,
        grid=2,
    )
    normed, scaled = (wide(x) - mean) * rstd, wide(dy) * weight
    along = normed * (scaled * normed).mean(axis=1, keepdims=True)
    assert_close(dx, rstd * (scaled - along - scaled.mean(axis=1, keepdims=True)))
    assert_close(dw.sum(axis=0), (dy * normed).sum(axis=0))
    assert_close(db.sum(axis=0), wide(dy).sum(axis=0))


GATES = pytest.mark.parametrize(
    ("file", "stem", "gate", "multiplier"),
    [("swiglu.py", "_swiglu", silu, [1.0]), ("geglu.py", "_geglu_tanh", gelu, [])],
    ids=["swiglu", "geglu"],
)


@GATES
def test_gated_unit(corpus, rng, file, stem, gate, multiplier):
    a, b, c = noise(rng, ROWS, COLUMNS), noise(rng, ROWS, COLUMNS), unwritten(ROWS, COLUMNS)
    kernel = corpus.triton("liger", file, f"{stem}_forward_kernel")
    kernel.launch(a, b, c, COLUMNS, *multiplier, COLUMNS, BLOCK, grid=ROWS)
    assert_close(c, gate(wide(a)) * b)


@GATES
def test_gated_unit_backward(corpus, rng, file, stem, gate, multiplier):
    a, b, dc = noise(rng, ROWS, COLUMNS), noise(rng, ROWS, COLUMNS), noise(rng, ROWS, COLUMNS)
    da, db = a.copy(), b.copy()
    kernel = corpus.triton("liger", file, f"{stem}_backward_kernel")
    kernel.launch(dc, da, db, COLUMNS, *multiplier, COLUMNS, BLOCK, grid=ROWS)
    assert_close(da, slope(gate, wide(a)) * b * dc)
    assert_close(db, gate(wide(a)) * dc)


@pytest.mark.parametrize("heads", [4, 2])
def test_rope_on_two_views_of_one_array(corpus, rng, heads):
    """Half of each of two heads of keys makes a tile of 64, and a block has 128 threads."""
    length, width = 5, 64
    qkv, angles = noise(rng, 2, length, 4 + 2 * heads, width), noise(rng, length, 1, width // 2)
    before, cos, sin = wide(qkv), np.cos(angles), np.sin(angles)
    stride, end = qkv[0, 0].size, 4 + heads
    corpus.triton("liger", "rope.py", "_triton_rope").launch(
        *(qkv[:, :, :4], stride, qkv[:, :, 4:end], stride, cos, width // 2, sin, width // 2),
        **dict(sl=length, bs=2, cos_bs=1, n_qh=4, pad_n_qh=4, n_kh=heads, pad_n_kh=heads),
        **dict(hd=width, pad_hd=width, rd=width, pad_rd=width, BLOCK_SIZE=4),
        grid=2 * length,
    )
    real, imaginary = np.split(before[:, :, :end], 2, axis=-1)
    turned = (real + 1j * imaginary) * (cos + 1j * sin)
    assert_close(qkv[:, :, :end], np.concatenate([turned.real, turned.imag], axis=-1))
    assert (qkv[:, :, end:] == before[:, :, end:]).all()


def test_cross_entropy(corpus, rng):
    logits, labels = noise(rng, ROWS, COLUMNS), np.int64([7, -100, 999])
    gradient, loss = logits.copy(), np.zeros(ROWS, np.float32)
    corpus.triton("liger", "cross_entropy.py", "liger_cross_entropy_kernel").launch(
        *(gradient, COLUMNS, labels, 1, None, loss, None, 1, None, 0, None, 0, COLUMNS),
        **dict(n_non_ignore=2, sum_non_ignore_weight=2, weight_sum=0.0, ignore_index=-100),
        **dict(lse_square_scale=0.0, label_smoothing=0.1, reduction="mean", softcap=None),
        **dict(RETURN_Z_LOSS=False, RETURN_TOKEN_ACCURACY=False, RETURN_PREDICTED_TOKENS=False),
        **dict(BLOCK_SIZE=512, HAS_WEIGHT=False, HAS_SOFTCAPPING=False, HAS_GRADIENTS=True),
        grid=ROWS,
    )
    target = 0.9 * (labels[:, None] == np.arange(COLUMNS)) + 0.1 / COLUMNS
    share = (labels >= 0) / 2
    assert_close(loss, -(target * np.log(softmax(logits))).sum(axis=1) * share)
    assert_close(gradient, (softmax(logits) - target) * share[:, None])


def test_kl_divergence(corpus, rng):
    predicted = np.log(softmax(noise(rng, ROWS, COLUMNS))).astype(np.float32)
    target, loss = softmax(noise(rng, ROWS, COLUMNS)).astype(np.float32), unwritten(ROWS)
    corpus.triton("liger", "kl_div.py", "_kldiv_kernel_forward").launch(
        predicted, COLUMNS, target, COLUMNS, loss, 1, COLUMNS, 1e-10, 512, reduction=3, grid=ROWS
    )
    assert_close(loss, (target * (np.log(wide(target)) - predicted)).sum(axis=1))


def test_kl_divergence_backward(corpus, rng):
    target, gradient = noise(rng, ROWS, COLUMNS), unwritten(ROWS, COLUMNS)
    corpus.triton("liger", "kl_div.py", "_kldiv_kernel_backward").launch(
        target, COLUMNS, gradient, COLUMNS, COLUMNS, 512, log_target=True, grid=ROWS
    )
    assert_close(gradient, -np.exp(wide(target)))


def test_dynamic_tanh_with_its_autotuner(corpus, rng):
    x, alpha, gamma, beta = (
        noise(rng, ROWS, COLUMNS),
        noise(rng, 1),
        noise(rng, COLUMNS),
        noise(rng, COLUMNS),
    )
    y = unwritten(ROWS, COLUMNS)
    corpus.triton("liger", "dyt.py", "_dyt_fwd_kernel").launch(
        *(x, y, alpha, gamma, beta, True, COLUMNS),
        grid=lambda at: (ROWS, -(-COLUMNS // at["BLOCK_N"])),
    )
    assert_close(y, np.tanh(alpha * wide(x)) * gamma + beta)
