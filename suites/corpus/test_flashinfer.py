"""FlashInfer's norms, activation and attention, in f16."""

import numpy as np

from suites.corpus import expected, known_races
from suites.corpus.expected import EPSILON, F16, assert_close, noise, unwritten, wide

MAIN, ATTENTION = "flashinfer/flashinfer", "flashinfer/flashinfer_attention"
TOKENS, HIDDEN, WARPS = 3, 1024, 4
HEADS, KV_HEADS, SIZE = 4, 2, 64


def halves(rng, *shape):
    return noise(rng, *shape, dtype=np.float16)


def test_rms_norm(corpus, rng):
    x, gain = halves(rng, TOKENS, HIDDEN), halves(rng, HIDDEN)
    y = unwritten(*x.shape, dtype=np.float16)
    corpus.cuda(MAIN, "RMSNormKernel<8, half>").launch(
        x, gain, y, *[HIDDEN] * 3, 0.0, EPSILON, grid=TOKENS, block=(32, WARPS), shared=4 * WARPS
    )
    assert_close(y, expected.rms_norm(x) * gain, F16)


def test_residual_and_rms_norm(corpus, rng):
    x, residual, gain = *halves(rng, 2, TOKENS, HIDDEN), halves(rng, HIDDEN)
    total = wide(x) + residual
    corpus.cuda(MAIN, "FusedAddRMSNormKernel<8, half>").launch(
        *(x, residual, gain, *[HIDDEN] * 3, 0.0, EPSILON),
        grid=TOKENS,
        block=(32, WARPS),
        shared=4 * (WARPS + HIDDEN),
    )
    assert_close(residual, total, F16)
    assert_close(x, expected.rms_norm(total) * gain, F16)


def test_rms_norm_of_heads(corpus, rng):
    x, gain = halves(rng, TOKENS, HEADS, SIZE), halves(rng, SIZE)
    y = unwritten(*x.shape, dtype=np.float16)
    corpus.cuda(MAIN, "QKRMSNormKernel<8, half>").launch(
        *(x, gain, y, SIZE, TOKENS, HEADS, *[HEADS * SIZE, SIZE] * 2, 0.0, EPSILON),
        grid=2,
        block=(32, WARPS),
    )
    assert_close(y, expected.rms_norm(x) * gain, F16)


def test_silu_and_mul(corpus, rng):
    x, y = halves(rng, TOKENS, 2, HIDDEN), unwritten(TOKENS, HIDDEN, dtype=np.float16)
    kernel = corpus.cuda(MAIN, "act_and_mul_kernel<half, silu, 8>")
    kernel.launch(y, x, HIDDEN, grid=TOKENS, block=HIDDEN // 8)
    assert_close(y, expected.silu(x[:, 0]) * x[:, 1], F16)


# No window and no cap on the scores, their scale, and no rope.
PLAIN_SCORES = (np.int32(-1), *np.float32([0, SIZE**-0.5, 1, 1]))
Q_STRIDES, KV_STRIDES = (HEADS * SIZE, SIZE), (KV_HEADS * SIZE, SIZE)


def test_decode(corpus, rng):
    keys = 70
    q, (k, v) = halves(rng, 1, HEADS, SIZE), halves(rng, 2, keys, KV_HEADS, SIZE)
    output = unwritten(*q.shape, dtype=np.float16)
    sizes = np.uint32([keys, HEADS, KV_HEADS, *Q_STRIDES, *KV_STRIDES])
    corpus.cuda(ATTENTION, "SingleDecodeWithKVCacheKernel<...>").launch(
        (q, k, v, output, None, None, *sizes, *PLAIN_SCORES, np.uint32(keys)),
        grid=(1, KV_HEADS),
        block=(8, 2, 8),
        shared=2 * 2 * 16 * SIZE * 2 + 2 * 16 * 4,
    )
    assert_close(output, expected.attention(q, k, v), F16)


def test_prefill_on_tensor_cores(corpus, rng):
    queries, keys = 30, 200
    q, (k, v) = halves(rng, queries, HEADS, SIZE), halves(rng, 2, keys, KV_HEADS, SIZE)
    output = unwritten(*q.shape, dtype=np.float16)
    division_by_two = np.uint32([2, 0, 0, 1, 2])
    sizes = np.uint32([queries, keys, HEADS, KV_HEADS, *Q_STRIDES, *KV_STRIDES * 2, SIZE])
    corpus.cuda(ATTENTION, "SinglePrefillWithKVCacheKernel<...>").launch(
        (q, k, v, None, output, None, None, *division_by_two, *sizes, *PLAIN_SCORES, np.uint32(0)),
        grid=(1, 1, KV_HEADS),
        block=(32, 4),
        shared=2 * SIZE * (64 + 2 * 128) + 64,
        known_race=known_races.FLASHINFER_PREFILL,
    )
    # The probabilities are rounded to f16 too.
    assert_close(output, expected.attention(q, k, v, expected.causal_mask(queries, keys)), 2 * F16)
