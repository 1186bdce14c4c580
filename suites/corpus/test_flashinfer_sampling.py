"""FlashInfer's softmax and samplers. Each row is a block of 1,024 threads, and takes two steps."""

import itertools

import numpy as np
import pytest

from suites.corpus import expected
from suites.corpus.expected import assert_close, noise, unwritten, wide

MAIN = "flashinfer/flashinfer"
ROWS, WORDS, SEED = 2, 8000, 1234
SEEDED = (None, SEED, None, 0, 0, 0)
LAUNCH = {"grid": ROWS, "block": 1024, "shared": 4096}


def uniforms(row):
    """cuRAND's Philox, in the row's subsequence."""
    for count in itertools.count():
        words, key = [count, 0, row, 0], [SEED, 0]
        for _ in range(10):
            (a, b), (c, d) = (
                divmod(0xD2511F53 * words[0], 2**32),
                divmod(0xCD9E8D57 * words[2], 2**32),
            )
            words = [c ^ words[1] ^ key[0], d, a ^ words[3] ^ key[1], b]
            key = [(key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32]
        yield from ((word + 0.5) / 2**32 for word in words)


def draw(weights, uniform):
    sums = np.cumsum(wide(weights))
    return np.searchsorted(sums, uniform * sums[-1], side="right")


def draw_until(accepts, probabilities, row):
    """Each round draws from above a floor. `accepts` is given the probabilities above the draw."""
    floor, ceiling = 0, 1
    for uniform in uniforms(row):
        word = draw(probabilities * (probabilities > floor), uniform)
        drawn = probabilities[word]
        middle = (drawn + ceiling) / 2
        if accepts(probabilities[probabilities > drawn]):
            return word
        is_between = accepts(probabilities[probabilities > middle])
        floor, ceiling = (drawn, middle) if is_between else (middle, ceiling)


@pytest.fixture
def probabilities(rng):
    return expected.softmax(2 * noise(rng, ROWS, WORDS)).astype(np.float32)


@pytest.fixture
def outputs():
    """The words, and whether each row had any to draw."""
    return unwritten(ROWS, dtype=np.int32), np.zeros(ROWS, bool)


def assert_drawn(outputs, words):
    assert outputs[0].tolist() == words
    assert outputs[1].all()


def test_softmax(corpus, rng):
    logits, y = noise(rng, ROWS, WORDS), unwritten(ROWS, WORDS)
    corpus.cuda(MAIN, "OnlineSoftmaxFusedKernel<1024, 4, float, true>").launch(
        logits, y, None, 0.5, WORDS, grid=ROWS, block=1024, shared=1024 + 4 * WORDS
    )
    assert_close(y, expected.softmax(2 * logits))


def test_sampling(corpus, probabilities, outputs):
    kernel = corpus.cuda(MAIN, "SamplingFromProbKernel<...>")
    kernel.launch(probabilities, *outputs, None, WORDS, *SEEDED, **LAUNCH)
    assert_drawn(outputs, [draw(p, next(uniforms(row))) for row, p in enumerate(probabilities)])


def test_sampling_falls_back_on_the_last_word(corpus, probabilities, outputs):
    """That is for probabilities whose sum stays below the draw."""
    probabilities *= np.float32(1e-6)
    probabilities[:, -5:] = 0
    kernel = corpus.cuda(MAIN, "SamplingFromProbKernel<...>")
    kernel.launch(probabilities, *outputs, None, WORDS, *SEEDED, **LAUNCH)
    assert_drawn(outputs, [WORDS - 6] * ROWS)


def test_top_k(corpus, probabilities, outputs):
    kernel = corpus.cuda(MAIN, "TopKSamplingFromProbKernel<...>")
    kernel.launch(probabilities, *outputs, None, None, 20, WORDS, *SEEDED, **LAUNCH)
    words = [
        draw_until(lambda above: len(above) < 20, p, row) for row, p in enumerate(probabilities)
    ]
    assert_drawn(outputs, words)
