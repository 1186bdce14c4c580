"""ggml's recurrent layers and its convolution over time."""

import numpy as np

from suites.corpus import expected
from suites.corpus.expected import F32, assert_close, noise, unwritten, wide

MORE = "ggml/ggml_more"
TOKENS, HEADS, SIZE = 3, 2, 64
SIZES = (1, TOKENS, HEADS * SIZE, HEADS)


def test_rwkv(corpus, rng):
    k, v, r, decay = (noise(rng, TOKENS, HEADS, SIZE) for _ in range(4))
    bonus, state = noise(rng, HEADS, SIZE), noise(rng, HEADS, SIZE, SIZE)
    result = unwritten(k.size + state.size)
    corpus.cuda(MORE, "rwkv_wkv_f32<64>").launch(
        *SIZES, k, v, r, bonus, decay, state, result, grid=HEADS, block=SIZE
    )
    outputs = []
    for token in range(TOKENS):
        news = wide(k[token, :, :, None]) * v[token, :, None]
        outputs.append(np.einsum("hk,hkv->hv", r[token], bonus[..., None] * news + state))
        state = state * decay[token, :, :, None] + news
    # One thread adds up 64 terms in a row, and they largely cancel.
    assert_close(result, np.append(outputs, state), 2 * F32)


def test_gated_linear_attention(corpus, rng):
    k, v, q, decay = (noise(rng, TOKENS, HEADS, SIZE) for _ in range(4))
    state = noise(rng, HEADS, SIZE, SIZE)
    result = unwritten(k.size + state.size)
    corpus.cuda(MORE, "gated_linear_attn_f32<64>").launch(
        *SIZES, 0.125, k, v, q, decay, state, result, grid=HEADS, block=SIZE
    )
    outputs = []
    for token in range(TOKENS):
        state = wide(state) * decay[token, :, :, None] + k[token, :, :, None] * v[token, :, None]
        outputs.append(np.einsum("hk,hkv->hv", q[token], state) / 8)
    assert_close(result, np.append(outputs, state))


def test_convolution(corpus, rng):
    channels, tokens, taps = 128, 64, 4
    x, weights = noise(rng, channels, tokens + taps - 1), noise(rng, channels, taps)
    y = unwritten(tokens, channels)
    sources = (x, weights, None, 4, x.strides[0], x.nbytes, weights.strides[0])
    corpus.cuda(MORE, "ssm_conv_long_token_f32<true, 128, 4, 32>").launch(
        *(*sources, y, 4, y.strides[0], y.nbytes, tokens),
        grid=(1, 1, 2),
        block=128,
        shared=4 * 128 * 35,
    )
    windows = np.lib.stride_tricks.sliding_window_view(wide(x), taps, axis=1)
    assert_close(y, expected.silu(np.einsum("ctk,ck->tc", windows, weights)))


def test_count_equal(corpus, rng):
    a, b = rng.integers(3, size=(2, 1000), dtype=np.int32)
    count = np.zeros(1, np.int64)
    corpus.cuda(MORE, "count_equal<int>").launch(a, b, count, 128, 1000, grid=8, block=32)
    assert count[0] == np.sum(a == b)
