"""CUTLASS's default GEMMs, at sizes that leave the last tile of each dimension partly empty."""

import numpy as np
import pytest

import samebits.kernels
from suites.corpus.expected import assert_close, noise, unwritten, wide
from suites.corpus.layout import PTX

GEMM = "cutlass/cutlass_gemm"
ALPHA, BETA = 0.5, 2.0


def prepared(uses_tensor_cores, size, operands):
    """The kernel's argument and its launch, from CUTLASS's own constructor."""
    stand_ins = np.uint64(0xABCD << 48) + np.arange(4, dtype=np.uint64)
    words, launch = np.zeros(64, np.uint64), np.zeros(5, np.int32)
    samebits.kernels.load(PTX / f"{GEMM}.ptx", "host_side").launch(
        uses_tensor_cores,
        words,
        launch,
        stand_ins,
        tuple(np.int32(size)),
        ALPHA,
        BETA,
        grid=1,
        block=1,
    )
    *grid, block, shared, length = launch.tolist()
    arrays = dict(zip(stand_ins, operands, strict=True))
    argument = tuple(arrays.get(word, word) for word in words[: length // 8])
    return argument, {"grid": tuple(grid), "block": block, "shared": shared}


@pytest.mark.parametrize(
    ("main_loop", "dtype", "size", "tolerance"),
    [
        ("MmaPipelined", np.float32, (140, 100, 28), 1e-5),
        ("MmaMultistage", np.float16, (136, 72, 264), 2**-10),
    ],
)
def test_gemm(corpus, rng, main_loop, dtype, size, tolerance):
    m, n, k = size
    uses_tensor_cores = dtype == np.float16
    a, b, c = (noise(rng, *shape, dtype=dtype) for shape in [(m, k), (k, n), (m, n)])
    stored_b, d = b.T.copy() if uses_tensor_cores else b, unwritten(m, n, dtype=dtype)
    argument, launch = prepared(uses_tensor_cores, size, [a, stored_b, c, d])
    corpus.cuda(GEMM, f"Kernel<...{main_loop}...>").launch(argument, **launch)
    assert_close(d, ALPHA * wide(a) @ wide(b) + BETA * wide(c), tolerance)
