"""`check` on vLLM. Some of its kernels are meant to be batch-invariant, and some are not."""

import pytest
from ml_dtypes import bfloat16

from samebits.kernels import NotInvariant
from suites.corpus.expected import EPSILON, noise, unwritten

INVARIANT = "vllm-triton", "model_executor/determinism/batch_invariant.py"


@pytest.mark.parametrize("is_invariant", [True, False])
def test_rms_norm_depends_on_the_batch_unless_vllm_is_told_otherwise(corpus, rng, is_invariant):
    """From 256 tokens on, `rms_norm` has smaller blocks, unless VLLM_BATCH_INVARIANT is set."""
    tokens, hidden, vector = 256, 2048, 4
    x, gain, y = noise(rng, tokens, hidden), noise(rng, hidden), unwritten(tokens, hidden)

    def check():
        corpus.cuda("vllm/layernorm_kernels", f"rms_norm_kernel<float, {vector}, 2, true>").check(
            *(y, x, hidden, 0, 0, 0, 0, gain, 0, EPSILON, lambda at: at.rows, hidden),
            grid=lambda at: at.rows,
            block=lambda at: min(hidden // vector, 1024 if is_invariant or at.rows < 256 else 256),
            outputs=y,
            batch=[x, y],
            shuffles=1,
        )

    if is_invariant:
        check()
    else:
        with pytest.raises(NotInvariant, match="other bits alone than in a batch of 256"):
            check()


def test_the_persistent_product_is_the_same_for_any_batch_and_grid(corpus, rng):
    rows, n, k = 20, 128, 64
    a, b = noise(rng, rows, k, dtype=bfloat16), noise(rng, k, n, dtype=bfloat16)
    c = unwritten(rows, n)
    report = corpus.triton(*INVARIANT, "matmul_kernel_persistent").check(
        *(a, b, c, None, lambda at: at.rows, n, k, k, 1, n, 1, n, 1, 0),
        **dict(BLOCK_SIZE_M=16, BLOCK_SIZE_N=64, BLOCK_SIZE_K=32, GROUP_SIZE_M=8),
        **dict(A_LARGE=False, B_LARGE=False, C_LARGE=False, HAS_BIAS=False),
        NUM_SMS=lambda at: at.multiprocessors // 32,
        grid=lambda meta: meta["NUM_SMS"],
        outputs=c,
        batch=[a, c],
        gpus=["a100", "a30"],
        shuffles=1,
    )
    assert report.unchecked == ()
