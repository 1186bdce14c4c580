"""vLLM's CUDA kernels, in the 16-bit types that it serves with."""

import numpy as np
from ml_dtypes import bfloat16

from suites.corpus import expected
from suites.corpus.expected import BF16, EPSILON, F16, assert_close, noise, unwritten, wide

TOKENS, HIDDEN = 3, 1024


def test_rms_norm(corpus, rng):
    x, gain = noise(rng, TOKENS, HIDDEN, dtype=bfloat16), noise(rng, HIDDEN, dtype=bfloat16)
    y = unwritten(*x.shape, dtype=bfloat16)
    corpus.cuda("vllm/layernorm_kernels", "rms_norm_kernel<BFloat16, 8, 2, true>").launch(
        y, x, HIDDEN, 0, 0, 0, 0, gain, 0, EPSILON, TOKENS, HIDDEN, grid=TOKENS, block=HIDDEN // 8
    )
    assert_close(y, expected.rms_norm(x) * wide(gain), BF16)


def test_residual_and_rms_norm(corpus, rng):
    x, residual = noise(rng, 2, TOKENS, HIDDEN, dtype=bfloat16)
    gain, total = noise(rng, HIDDEN, dtype=bfloat16), x + residual
    corpus.cuda("vllm/layernorm_kernels", "fused_add_rms_norm_kernel<BFloat16, 8, true>").launch(
        x, HIDDEN, residual, gain, EPSILON, TOKENS, HIDDEN, HIDDEN, grid=TOKENS, block=HIDDEN
    )
    np.testing.assert_array_equal(wide(residual), wide(total))
    assert_close(x, expected.rms_norm(total) * wide(gain), BF16)


def test_rope(corpus, rng):
    positions, size = np.int64([5, 0, 31]), 64
    q, k = (noise(rng, TOKENS, heads, size, dtype=bfloat16) for heads in (4, 2))
    turned = [expected.rope(x, positions, in_halves=True) for x in (q, k)]
    angles = expected.rope_angles(range(32), size)
    table = np.hstack([np.cos(angles), np.sin(angles)]).astype(np.float32)
    kernel = corpus.cuda(
        "vllm/pos_encoding_kernels", "rotary_embedding_kernel<BFloat16, float, true>"
    )
    kernel.launch(
        *(positions, q, k, table, size, 4 * size, 2 * size, size, 4, 2, size, 0, False),
        grid=TOKENS,
        block=128,
    )
    assert_close(np.hstack([q, k]), np.hstack(turned), BF16)


def test_silu_and_mul(corpus, rng):
    x, y = noise(rng, TOKENS, 2, HIDDEN, dtype=bfloat16), unwritten(TOKENS, HIDDEN, dtype=bfloat16)
    name = "act_and_mul_kernel<c10::BFloat16, ...::silu_kernel<..., true, true, false, false>"
    corpus.cuda("vllm/activation_kernels", name).launch(
        y, x, HIDDEN, 0.0, 1.0, 0.0, grid=TOKENS, block=HIDDEN // 8
    )
    # The gate is rounded to bf16 too.
    assert_close(y, expected.silu(x[:, 0]) * wide(x[:, 1]), 2 * BF16)


def test_merging_attention(corpus, rng):
    tokens, heads, size = 10, 4, 64
    parts, log_sums = (
        noise(rng, 2, tokens, heads, size, dtype=bfloat16),
        noise(rng, 2, heads, tokens),
    )
    merged, log_sum = unwritten(tokens, heads, size, dtype=bfloat16), unwritten(heads, tokens)
    name = "merge_attn_states_kernel<nv_bfloat16, nv_bfloat16, 128, false>"
    corpus.cuda("vllm/merge_attn_states", name).launch(
        *(merged, log_sum, parts[0], log_sums[0], parts[1], log_sums[1]),
        *(tokens, heads, size, size, size, *[tokens, 1] * 3, tokens, None),
        grid=3,
        block=128,
    )
    shares = expected.softmax(log_sums.T)
    assert_close(merged, np.einsum("thp,pthe->the", shares, wide(parts)), BF16)
    assert_close(log_sum, np.logaddexp(*wide(log_sums)))


def quantised(corpus, name, x, *outputs):
    levels = np.zeros(x.shape, np.int8)
    kernel = corpus.cuda("vllm/scaled_quant", name)
    kernel.launch(x, levels, *outputs, x.shape[1], grid=len(x), block=256)
    return levels


def test_int8_with_a_scale(corpus, rng):
    x, scales = noise(rng, TOKENS, 4096, dtype=np.float16), unwritten(TOKENS, 1)
    levels = quantised(corpus, "dynamic_scaled_int8_quant_kernel<Half, float>", x, scales)
    assert_close(scales, np.abs(wide(x)).max(1, keepdims=True) / 127)
    assert np.abs(levels - wide(x) / scales).max() < 0.501


def test_int8_with_a_scale_and_a_zero(corpus, rng):
    x = noise(rng, TOKENS, 4096, dtype=np.float16) + np.float16(1)
    scales, zeros = unwritten(TOKENS, 1), unwritten(TOKENS, 1, dtype=np.int32)
    name = "dynamic_scaled_int8_azp_quant_kernel<Half, float, int>"
    levels = quantised(corpus, name, x, scales, zeros)
    assert_close(scales, np.ptp(wide(x), axis=1, keepdims=True) / 255)
    np.testing.assert_array_equal(zeros, np.rint(-128 - wide(x).min(1, keepdims=True) / scales))
    assert np.abs(levels - zeros - wide(x) / scales).max() < 0.501


def packed(levels):
    """AWQ keeps eight columns in a word, the even ones first."""
    nibbles = levels.reshape(len(levels), -1, 4, 2).swapaxes(-1, -2).reshape(len(levels), -1, 8)
    return (nibbles << np.arange(0, 32, 4)).sum(-1).astype(np.uint32)


def test_product_with_awq_weights(corpus, rng):
    tokens, depth, width, group, splits = 20, 128, 128, 64, 2
    levels, zeros = (
        rng.integers(16, size=(depth, width)),
        rng.integers(16, size=(depth // group, width)),
    )
    scales = (2.0 ** rng.integers(-3, 1, zeros.shape)).astype(np.float16)
    x, parts = (
        noise(rng, tokens, depth, dtype=np.float16),
        unwritten(splits, tokens, width, dtype="f2"),
    )
    corpus.cuda("vllm/gemm_kernels", "gemm_forward_4bit_cuda_m16nXk32<128>").launch(
        *(group, splits, x, packed(levels), scales, packed(zeros), tokens, depth, width, parts),
        grid=2 * splits,
        block=(32, 2),
    )
    weights = (levels - zeros.repeat(group, 0)) * wide(scales).repeat(group, 0)
    # Each part is rounded to f16, and may be larger than the sum.
    assert_close(wide(parts).sum(0), x @ weights, 4 * F16)
