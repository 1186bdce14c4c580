"""Kernels that use the toolkit's headers give NumPy's answers, and no race is found in them."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import samebits
from samebits.kernels import load

pytestmark = pytest.mark.slow

EVERY_HALF = np.arange(1 << 16).astype(np.uint16)
NUMBERS = np.random.default_rng(0).integers(-1000, 1000, 512, dtype=np.int32)


def run(entry, out, source, **options):
    kernel = load(Path(__file__).with_name("toolkit.cu"), entry, gpu="h100-sxm")
    kernel.launch(out, source, grid=source.size // 256, block=256, **options)
    return out


@pytest.mark.parametrize(
    ("name", "dtype"), [("e4m3", ml_dtypes.float8_e4m3fn), ("e5m2", ml_dtypes.float8_e5m2)]
)
def test_every_f16_saturates_and_rounds_to_eight_bits(name, dtype):
    x = EVERY_HALF.view(np.float16)
    x = np.where(np.isnan(x), np.float16(0), x)
    largest = float(ml_dtypes.finfo(dtype).max)
    expected = x.astype(np.float32).clip(-largest, largest).astype(dtype).astype(np.float32)
    got = run(f"through<__nv_fp8_{name}>", np.zeros(x.size, np.float32), x)
    samebits.assert_same_bits(got, expected)


def test_every_bf16_is_truncated_to_a_byte():
    x = EVERY_HALF.view(ml_dtypes.bfloat16)
    expected = np.nan_to_num(x.astype(np.float32)).clip(-128, 127).astype(np.int8)
    samebits.assert_same_bits(run("truncate_to_bytes", np.zeros(x.size, np.int8), x), expected)


@pytest.mark.parametrize("order", ["forwards", "backwards", 5])
@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("sum_by_tile", NUMBERS.reshape(-1, 128).sum(1).repeat(128)),
        ("reverse_after_a_barrier", NUMBERS.reshape(-1, 256)[:, ::-1].ravel()),
        ("reverse_through_a_pipeline", NUMBERS.reshape(-1, 256)[:, ::-1].ravel()),
        ("largest", NUMBERS.max(keepdims=True)),
        ("sum_in_turns", NUMBERS[::64].sum(keepdims=True)),
    ],
)
def test_threads_cooperate(entry, expected, order):
    got = run(entry, np.zeros(expected.size, np.int32), NUMBERS, order=order)
    assert got.tolist() == expected.tolist()
