"""vLLM's Triton kernels, unedited, against NumPy in double precision."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

from suites.corpus.expected import BF16, F32, assert_close, noise, softmax, unwritten, wide

ROWS, COLUMNS, BLOCK = 3, 1500, 1024
INVARIANT = "vllm-triton", "model_executor/determinism/batch_invariant.py"
SMALL = {"A_LARGE": False, "B_LARGE": False, "C_LARGE": False}
TILES = {"BLOCK_SIZE_M": 64, "BLOCK_SIZE_N": 64, "BLOCK_SIZE_K": 32}

DTYPES = pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, F32), (bfloat16, BF16)])


def strides(*arrays):
    return [stride // array.itemsize for array in arrays for stride in array.strides]


@pytest.mark.parametrize("log", [False, True])
def test_softmax(corpus, rng, log):
    x, y = noise(rng, ROWS, COLUMNS), unwritten(ROWS, COLUMNS)
    kernel = corpus.triton(*INVARIANT, "_softmax_kernel")
    kernel.launch(x, y, *strides(x), COLUMNS, COLUMNS, BLOCK, LOG=log, grid=ROWS)
    assert_close(y, np.log(softmax(x)) if log else softmax(x))


def test_mean(corpus, rng):
    x, y = noise(rng, ROWS, COLUMNS, 2) + 1, unwritten(ROWS, 2)
    kernel = corpus.triton(*INVARIANT, "mean_kernel")
    kernel.launch(x, y, *strides(x, y), *x.shape, BLOCK, grid=y.size)
    assert_close(y, wide(x).mean(axis=1))


@DTYPES
def test_rms_norm(corpus, rng, dtype, tolerance):
    x, weight = noise(rng, ROWS, COLUMNS, dtype=dtype), noise(rng, COLUMNS, dtype=dtype)
    y = unwritten(ROWS, COLUMNS, dtype=dtype)
    kernel = corpus.triton(*INVARIANT, "_rms_norm_kernel")
    kernel.launch(x, weight, y, COLUMNS, COLUMNS, COLUMNS, 1e-3, BLOCK, True, grid=ROWS)
    x, weight = wide(x), wide(weight)
    assert_close(y, x * ((x**2).mean(axis=1, keepdims=True) + 1e-3) ** -0.5 * weight, tolerance)


def test_layer_norm(corpus, rng):
    x, weight, bias = noise(rng, ROWS, COLUMNS) + 1, noise(rng, COLUMNS), noise(rng, COLUMNS)
    y, mean, rstd = unwritten(ROWS, COLUMNS), unwritten(ROWS, 1), unwritten(ROWS, 1)
    kernel = corpus.triton(*INVARIANT, "_layer_norm_kernel")
    kernel.launch(x, weight, bias, y, mean, rstd, COLUMNS, 1e-3, BLOCK, True, True, grid=ROWS)
    x = wide(x)
    assert_close(mean, x.mean(axis=1, keepdims=True))
    assert_close(rstd, (x.var(axis=1, keepdims=True) + 1e-3) ** -0.5)
    assert_close(y, (x - mean) * rstd * weight + bias)


def test_fixed_order_sum(corpus, rng):
    parts, total = noise(rng, 4, COLUMNS, dtype=bfloat16), unwritten(COLUMNS, dtype=bfloat16)
    kernel = corpus.triton(*INVARIANT, "_fixed_order_sum_kernel")
    kernel.launch(parts, total, COLUMNS, COLUMNS, 4, BLOCK, False, grid=2)
    assert total.tobytes() == sum(parts.astype(np.float32)).astype(bfloat16).tobytes()


@pytest.mark.parametrize("gpu", ["a100", "h100-sxm"])
def test_persistent_matmul(corpus, rng, gpu):
    m, n, k = 70, 80, 112
    a, b = noise(rng, m, k, dtype=bfloat16), noise(rng, n, k, dtype=bfloat16).T
    bias, c = noise(rng, n, dtype=bfloat16), unwritten(m, n, dtype=bfloat16)
    # Three programs for four tiles, so that one of them goes round its loop again.
    corpus.triton(*INVARIANT, "matmul_kernel_persistent").launch(
        *(a, b, c, bias, m, n, k, *strides(a, b, c, bias)),
        **TILES | SMALL | {"GROUP_SIZE_M": 8, "NUM_SMS": 3, "HAS_BIAS": True},
        grid=3,
        gpu=gpu,
    )
    assert_close(c, wide(a) @ wide(b) + wide(bias), BF16)


def test_batched_matmul(corpus, rng):
    m, n, k = 40, 64, 112
    a, b = noise(rng, 2, m, k, dtype=bfloat16), noise(rng, 2, k, n, dtype=bfloat16)
    c = unwritten(2, m, n, dtype=bfloat16)
    corpus.triton(*INVARIANT, "bmm_kernel").launch(
        a, b, c, 2, m, n, k, *strides(a, b, c), **TILES, **SMALL, EVEN_NK=False, grid=(2, 1)
    )
    assert_close(c, wide(a) @ wide(b), BF16)


@pytest.mark.parametrize("gpu", ["a100", "h100-sxm"])
def test_prefill_attention(corpus, rng, gpu):
    starts, lengths, width = np.int32([0, 70]), np.int32([70, 9]), 64
    q, k, v = (noise(rng, 79, heads, width, dtype=bfloat16) for heads in (2, 1, 1))
    out = unwritten(*q.shape, dtype=bfloat16)
    corpus.triton(
        "vllm-triton", "v1/attention/ops/triton_prefill_attention.py", "_fwd_kernel"
    ).launch(
        *(q, k, v, q, width**-0.5 / np.log(2), starts, lengths, out),
        *strides(*(array[:, :, 0] for array in (q, k, v, out))),
        **dict(kv_group_num=2, BLOCK_M=64, BLOCK_N=64, BLOCK_DMODEL=width, BLOCK_DMODEL_TAIL=0),
        **dict(IS_CAUSAL=True, SLIDING_WINDOW_Q=0, SLIDING_WINDOW_K=0, Lk=width),
        **dict(USE_SINKS=False, SINKS_BIAS_KEY0=False, HEAD_STRIDE_ALIGNED_8=False, num_stages=1),
        grid=(2, 2, 2),
        gpu=gpu,
    )
    for start, length in zip(starts, lengths, strict=True):
        tokens = slice(start, start + length)
        queries, keys, values = (wide(x[tokens]).swapaxes(0, 1) for x in (q, k, v))
        scores = np.where(np.tri(length), queries @ keys.swapaxes(1, 2) * width**-0.5, -np.inf)
        # The probabilities are rounded to bf16 too.
        assert_close(out[tokens].swapaxes(0, 1), softmax(scores) @ values, 2 * BF16)


def test_merge_attention_states(corpus, rng):
    tokens, heads, width = 3, 2, 80
    parts, lses = noise(rng, 2, tokens, heads, width), noise(rng, 2, heads, tokens)
    out, lse = unwritten(tokens, heads, width), unwritten(heads, tokens)
    file = "v1/attention/ops/triton_merge_attn_states.py"
    corpus.triton("vllm-triton", file, "merge_attn_states_kernel").launch(
        *(out, lse, parts[0], lses[0], parts[1], lses[1], width, width, *strides(lse) * 3, None, 2),
        **dict(HEAD_SIZE=width, PADDED_HEAD_SIZE=128, OUTPUT_LSE=True, USE_FP8=False),
        grid=(tokens, heads),
    )
    weights = np.exp(wide(lses))
    weights[0, :, 2:] = 0  # the last token has no prefix
    assert_close(lse, np.log(weights.sum(axis=0)))
    assert_close(out, np.einsum("pht,pthw->thw", weights / weights.sum(axis=0), parts))


def test_temperature(corpus, rng):
    logits, temperatures = noise(rng, ROWS, COLUMNS), np.float32([0.7, 1, 1.3])
    requests, scaled = np.int32([2, 1, 0]), logits.copy()
    kernel = corpus.triton("vllm-triton", "v1/worker/gpu/sample/gumbel.py", "_temperature_kernel")
    kernel.launch(scaled, COLUMNS, requests, temperatures, COLUMNS, BLOCK, grid=(ROWS, 2))
    assert_close(scaled, wide(logits) / temperatures[requests, None])
