"""CUTLASS's default GEMMs, and a product through each kind of CuTe's atoms."""

import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import samebits.kernels
from suites.corpus.build import cutlass_flags
from suites.corpus.expected import assert_close, noise, unwritten, wide
from suites.corpus.layout import PTX

GEMM = "cutlass/cutlass_gemm"
ALPHA, BETA = 0.5, 2.0

ATOMS = Path(__file__).with_name("atoms.cu")
DTYPES = {
    "F16": np.float16,
    "BF16": ml_dtypes.bfloat16,
    "TF32": np.float32,
    "F32": np.float32,
    "F64": np.float64,
    "E4M3": ml_dtypes.float8_e4m3fn,
    "E5M2": ml_dtypes.float8_e5m2,
    "S8": np.int8,
    "U8": np.uint8,
    "S32": np.int32,
}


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
    """The sizes leave the last tile of each dimension partly empty."""
    m, n, k = size
    uses_tensor_cores = dtype == np.float16
    a, b, c = (noise(rng, *shape, dtype=dtype) for shape in [(m, k), (k, n), (m, n)])
    stored_b, d = b.T.copy() if uses_tensor_cores else b, unwritten(m, n, dtype=dtype)
    argument, launch = prepared(uses_tensor_cores, size, [a, stored_b, c, d])
    corpus.cuda(GEMM, f"Kernel<...{main_loop}...>").launch(argument, **launch)
    assert_close(d, ALPHA * wide(a) @ wide(b) + BETA * wide(c), tolerance)


@pytest.mark.parametrize(
    "atom",
    [
        "_".join(filter(None, words))
        for words in re.findall(r"^\w+\((SM\w+)(?:, (\w+))?", ATOMS.read_text(), re.MULTILINE)
    ],
)
def test_atom(rng, atom):
    """Small integers make every sum exact."""
    of_d, of_a, of_b, *_ = (DTYPES[name] for name in re.findall("|".join(DTYPES), atom))
    size, threads = (128, 256) if "_64x" in atom else (32, 32)
    a, b = (rng.integers(-3, 4, (size, 128)).astype(dtype) for dtype in (of_a, of_b))
    d = rng.integers(-99, 100, (size, size)).astype(of_d)
    wanted = wide(a) @ wide(b).T + d
    kernel = samebits.kernels.load(ATOMS, f"atom_{atom}", cutlass_flags(), gpu="h100-sxm")
    kernel.launch(a, b, d, grid=1, block=threads, shared=a.nbytes + b.nbytes)
    np.testing.assert_array_equal(d, wanted)
