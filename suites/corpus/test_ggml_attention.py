"""ggml's flash attention, with the kernels that combine the work of several blocks."""

import numpy as np
import pytest

from suites.corpus import expected
from suites.corpus.expected import F16, assert_close, noise, unwritten
from suites.corpus.ggml import divisor

VECTOR, TENSOR = "ggml/ggml_fattn", "ggml/ggml_fattn_mma"
HEADS, SIZE = 2, 64


class Problem:
    """Both heads of the queries share one head of keys and values."""

    def __init__(self, rng, queries, keys):
        self.q = noise(rng, queries, HEADS, SIZE)
        self.k, self.v = (noise(rng, keys, 1, SIZE, dtype=np.float16) for _ in range(2))
        self.mask = (noise(rng, queries, keys) + expected.causal_mask(queries, keys)).astype("f2")
        self.answer = expected.attention(self.q, self.k, self.v, self.mask)

    def arguments(self, output, partial_sums):
        q, k, v, mask = self.q, self.k, self.v, self.mask
        return (
            *(q, k, v, mask, None, None, None, output, partial_sums),
            *(SIZE**-0.5, 0.0, 1.0, 1.0, HEADS, 0.0),
            *(SIZE, divisor(len(q)), HEADS, 1, *q.strides[:2], q.nbytes),
            *(SIZE, len(k), 1, 1, *k.strides[:2], k.nbytes),
            *(*v.strides[:2], v.nbytes),
            *(len(mask), 1, 1, mask.strides[0], mask.nbytes, mask.nbytes),
        )


def test_without_tensor_cores(corpus, rng):
    queries, splits = 2, 2
    problem = Problem(rng, queries, keys=512)
    parts, sums = unwritten(queries, HEADS, splits, SIZE), unwritten(queries, HEADS, splits, 2)
    corpus.cuda(VECTOR, "flash_attn_ext_vec<64, 2, 1, 1, false>").launch(
        *problem.arguments(parts, sums), grid=(1, splits, HEADS), block=(32, 4)
    )
    output = unwritten(*problem.q.shape)
    corpus.cuda(VECTOR, "flash_attn_combine_results<64>").launch(
        parts, sums, output, splits, grid=(queries, HEADS), block=SIZE, shared=8 * splits
    )
    assert_close(output, problem.answer)


@pytest.mark.parametrize("blocks", [1, 3, 4])
def test_on_tensor_cores(corpus, rng, blocks):
    """Two tiles of queries take four steps of 64 keys each, and the blocks share out the eight."""
    queries, tiles, steps = 32, 2, 4
    problem = Problem(rng, queries, keys=64 * steps)
    output, sums = unwritten(*problem.q.shape), unwritten(blocks * 32 * (2 + SIZE // 2), 2)
    keys_and_values, mask = 2 * 64 * (2 * SIZE + 16), 16 * (2 * 64 + 16)
    corpus.cuda(TENSOR, "flash_attn_ext_f16<64, 64, 16, 2, false, false, false>").launch(
        *problem.arguments(output, sums), grid=blocks, block=(32, 4), shared=keys_and_values + mask
    )
    partial = (output, sums, queries, HEADS)
    if blocks == 3:
        corpus.cuda(TENSOR, "flash_attn_stream_k_fixup_general<64, 16, 2>").launch(
            *(*partial, HEADS, tiles * steps, *[divisor(tiles * steps)] * 3, divisor(steps)),
            grid=(blocks, 16, HEADS),
            block=SIZE,
        )
    if blocks == 4:
        corpus.cuda(TENSOR, "flash_attn_stream_k_fixup_uniform<64, 16, 2>").launch(
            *(*partial, 1, blocks, HEADS, blocks // tiles, *[divisor(tiles)] * 3),
            grid=(tiles, 16, HEADS),
            block=SIZE,
        )
    # The weighted values are summed in f16, with a rounding for every 16 keys.
    assert_close(output, problem.answer, 8 * F16)


def test_keys_that_the_mask_leaves(corpus):
    mask = np.full((2, 16, 1024), -np.inf, np.float16)
    mask[0, 3, 70] = mask[1, 15, 900] = 0
    ends = unwritten(2, dtype=np.int32)
    corpus.cuda(TENSOR, "flash_attn_mask_to_KV_max<16>").launch(
        mask, ends, 4, 512, 0, grid=2, block=128
    )
    last = np.isfinite(mask).any(1).argmax(1)
    np.testing.assert_array_equal(ends, (last // 256 + 1) * 256)
