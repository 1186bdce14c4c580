"""nvcc's code for matrix units against NumPy. Small integers make every sum exact."""

import itertools
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import samebits.kernels

DTYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "s8": np.int8,
    "u8": np.uint8,
    "s32": np.int32,
}
WMMA = [
    f"wmma_{shape}_{types}"
    for shape in ("16_16", "8_32", "32_8")
    for types in ("f16_f16", "f16_f32", "bf16_f32", "s8_s32", "u8_s32")
] + ["wmma_16_16_f32_f32", "wmma_8_8_f64_f64"]


def load(entry):
    """Every GPU runs the same PTX, so the file is compiled once."""
    file = Path(__file__).with_name("products.cu")
    return samebits.kernels.load(file, entry, ["-arch=compute_80"])


@pytest.fixture(autouse=True)
def _in_one_folder(_in_a_folder_of_its_own, monkeypatch):
    """A file with flags is compiled again in each folder, since they may name relative paths."""
    monkeypatch.chdir(Path(__file__).parent)


@pytest.mark.parametrize("entry", WMMA)
def test_wmma_in_each_layout(entry):
    operands, sums = (DTYPES[name] for name in entry.split("_")[-2:])
    rng = np.random.default_rng(0)
    for orders in itertools.product("CF", repeat=3):
        a, b, d = (
            rng.integers(-7, 8, (32, 32)).astype(dtype, order=order)
            for dtype, order in zip([operands, operands, sums], orders, strict=True)
        )
        wanted = a.astype(float) @ b.astype(float) + d
        load(entry).launch(a, b, d, *(order == "F" for order in orders), grid=1, block=32)
        np.testing.assert_array_equal(d, wanted, err_msg=str(orders))


def test_ldmatrix_feeds_mma():
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-7, 8, shape).astype(np.float16) for shape in [(16, 16), (16, 8)])
    d = rng.integers(-7, 8, (16, 8)).astype(np.float32)
    wanted = a.astype(float) @ b + d
    load("inline_mma").launch(a, b, d, grid=1, block=32)
    np.testing.assert_array_equal(d, wanted)


@pytest.mark.parametrize(("gpu", "wanted"), [("a100", 1), ("h100-sxm", 1 + 2**-23)])
def test_the_gpu_chooses_the_matrix_unit(gpu, wanted):
    """Beside 1, Hopper keeps four products of 2^-25, and Ampere cuts each to nothing."""
    a, b = np.zeros((16, 16), np.float16), np.zeros((16, 8), np.float16)
    a[:, :4], b[:4] = 2**-12, 2**-13
    d = np.ones((16, 8), np.float32)
    load("inline_mma").launch(a, b, d, grid=1, block=32, gpu=gpu)
    assert (d == wanted).all()


def test_code_for_an_h100_may_use_wgmma(tmp_path):
    """CUTLASS traps in place of wgmma unless nvcc defines this macro."""
    file, out = tmp_path / "feature.cu", np.zeros(1, np.int32)
    file.write_text("__global__ void feature(int* out) { *out = __CUDA_ARCH_FEAT_SM90_ALL; }")
    samebits.kernels.load(file, "feature", gpu="h100-sxm").launch(out, grid=1, block=1)
    assert out[0] == 1
