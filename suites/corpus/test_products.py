"""Triton's `tl.dot` on each architecture, against NumPy and against results from real GPUs."""

import math
import re

import ml_dtypes
import numpy as np
import pytest
import triton
import triton.language as tl

import samebits
import samebits.kernels
from suites.corpus.expected import noise, unwritten, wide
from suites.support.harness import ROOT

DTYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "tf32": np.float32,
    "f32": np.float32,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "s8": np.int8,
    "s32": np.int32,
    "f64": np.float64,
}
A100, ADA, H100, BLACKWELL = "a100", "rtx-4090", "h100-sxm", "rtx-5090"


@triton.jit
def add_product(
    a, b, d, a_strides, b_strides, n, k, block: tl.constexpr, copies_a: tl.constexpr = False
):
    """D += A B, where D lies by rows and `block` divides the sizes."""
    rows = tl.program_id(0) * block[0] + tl.arange(0, block[0])[:, None]
    columns = tl.program_id(1) * block[1] + tl.arange(0, block[1])[None, :]
    steps = tl.arange(0, block[2])
    total = tl.load(d + rows * n + columns)
    for first in range(0, k, block[2]):
        left = tl.load(a + rows * a_strides[0] + (first + steps[None, :]) * a_strides[1])
        right = tl.load(b + (first + steps[:, None]) * b_strides[0] + columns * b_strides[1])
        if copies_a:  # arithmetic keeps A in registers, as attention does its probabilities
            left, right = -left, -right
        total = tl.dot(left, right, total, out_dtype=d.dtype.element_ty)
    tl.store(d + rows * n + columns, total)


def multiply(gpu, a, b, d, block, **options):
    """Returns the matrix instructions that Triton chose."""
    chosen = set()

    def note(ptx):
        chosen.update(re.findall(r"\b(?:w?mma\.sync|wgmma\.mma_async|(?:ld|st)matrix)\S*", ptx))
        return ptx

    strides = [tuple(stride // x.itemsize for stride in x.strides) for x in (a, b)]
    grid = (len(d) // block[0], d.shape[1] // block[1])
    kernel = samebits.kernels.from_triton(add_product, gpu=gpu).edited(note)
    kernel.launch(a, b, d, *strides, d.shape[1], len(b), block, grid=grid, **options)
    return " ".join(sorted(chosen))


def check_exactly(rng, gpu, operands, sums, orders, block, **options):
    """Small integers make every sum exact. Four steps go once round Triton's pipeline."""
    m, n, k = block[0], 2 * block[1], 4 * block[2]
    a, b = (
        rng.integers(-3, 4, shape).astype(DTYPES[operands], order=order)
        for shape, order in zip([(m, k), (k, n)], orders, strict=True)
    )
    d = rng.integers(-99, 100, (m, n)).astype(DTYPES[sums])
    wanted = wide(a) @ wide(b) + d
    chosen = multiply(gpu, a, b, d, block, **options)
    np.testing.assert_array_equal(d, wanted)
    return chosen


TYPES = [
    ("f16", "f32"),
    ("f16", "f16"),
    ("bf16", "f32"),
    ("tf32", "f32"),
    ("s8", "s32"),
    ("f64", "f64"),
    ("e4m3", "f32"),
    ("e5m2", "f32"),
]
# The operands for which Triton does not use a GPU's matrix units.
LEFT_OUT = {A100: {"e4m3", "e5m2"}, ADA: {"f64"}, H100: set(), BLACKWELL: {"f64"}}


@pytest.mark.parametrize(
    ("gpu", "operands", "sums"),
    [(gpu, *types) for gpu in LEFT_OUT for types in TYPES if types[0] not in LEFT_OUT[gpu]],
)
def test_each_type(rng, gpu, operands, sums):
    chosen = check_exactly(rng, gpu, operands, sums, "CF", (64, 32, 32))
    family = "wgmma" if gpu == H100 and operands != "f64" else "mma"
    assert re.search(rf"\b{family}\.\S*\.{sums}\.{operands}\.{operands}", chosen)


@pytest.mark.parametrize(
    ("gpu", "operands", "sums", "orders"),
    [
        (A100, "f16", "f32", "CC"),
        (A100, "bf16", "f32", "FF"),
        (A100, "tf32", "f32", "FC"),
        (ADA, "e4m3", "f32", "FC"),
        (H100, "s8", "s32", "FC"),
        (BLACKWELL, "e5m2", "f32", "FC"),
    ],
)
def test_transposed_operands(rng, gpu, operands, sums, orders):
    assert "mma." in check_exactly(rng, gpu, operands, sums, orders, (64, 32, 32))


@pytest.mark.parametrize(
    ("orders", "block", "options"),
    [
        ("CF", (64, 16, 16), {}),
        ("CF", (64, 64, 64), {}),
        ("CC", (64, 16, 128), {}),
        ("FC", (64, 32, 32), {}),
        ("FC", (128, 256, 32), {"num_warps": 8}),
        ("CC", (128, 64, 32), {"copies_a": True}),
    ],
)
def test_wgmma_in_each_swizzle(rng, orders, block, options):
    """The side of a block that is contiguous in memory gives the width of its swizzle."""
    assert "wgmma." in check_exactly(rng, H100, "f16", "f32", orders, block, **options)


@triton.jit
def unnormalised_attention(q, keys, values, out, length, side: tl.constexpr):
    """One product feeds the next from registers, and the total is scaled between its steps."""
    tile = tl.arange(0, side)[:, None] * side + tl.arange(0, side)[None, :]
    queries = tl.load(q + tile)
    total = tl.zeros((side, side), tl.float32)
    for first in range(0, length * side, side * side):
        scores = tl.dot(queries, tl.load(keys + first + tile).T).to(queries.dtype)
        total = tl.dot(scores, tl.load(values + first + tile), total * 2)
    tl.store(out + tile, total)


@pytest.mark.parametrize("gpu", [A100, H100])
def test_chained_products(rng, gpu):
    q, keys, values = (rng.integers(-3, 4, (n, 64)).astype(np.float16) for n in (64, 256, 256))
    out = unwritten(64, 64)
    kernel = samebits.kernels.from_triton(unnormalised_attention, gpu=gpu)
    kernel.launch(q, keys, values, out, 256, 64, grid=1)
    np.testing.assert_array_equal(out, wide(q) @ keys.T * np.repeat([8, 4, 2, 1], 64) @ values)


def chained_blocks(row, column, total, length, kept_bits):
    """The manual's rule for f16 into f32. Each step is exact in Python's floats."""

    def exponent(x, lowest):
        return max(math.frexp(x)[1] - 1, lowest)

    def cut(x, place):
        return math.ldexp(math.trunc(math.ldexp(x, -place)), place)

    pairs = list(zip(row, column, strict=True))
    for first in range(0, len(pairs), length):
        terms = [(x * y, exponent(x, -14) + exponent(y, -14)) for x, y in pairs[first:][:length]]
        terms.append((total, exponent(total, -126)))
        largest = max(place for value, place in terms if value)
        total = sum(cut(value, largest - kept_bits) for value, _ in terms)
        total = cut(total, exponent(total, -126) - 23)
    return total


@pytest.mark.parametrize(
    ("gpu", "length", "kept_bits"), [(A100, 8, 24), (H100, 16, 25), (BLACKWELL, 16, 25)]
)
def test_a_long_sum_is_rounded_block_by_block(rng, gpu, length, kept_bits):
    a, b = noise(rng, 64, 128, dtype=np.float16), noise(rng, 32, 128, dtype=np.float16)
    d = noise(rng, 64, 32)
    wanted = [
        [
            chained_blocks(row, column, total, length, kept_bits)
            for column, total in zip(b.tolist(), totals, strict=True)
        ]
        for row, totals in zip(a.tolist(), d.tolist(), strict=True)
    ]
    multiply(gpu, a, b.T, d, (64, 32, 32))
    samebits.assert_same_bits(d, np.float32(wanted))


def recorded(file, heading):
    """The rows of A, the columns of B, and the elements of C and of D."""
    _, _, operands, sums = heading.split()
    text = (ROOT / f"golden/recordings/matrix-units/{file}.txt").read_text()
    lines = text.split(f"{heading}\n")[1].split("\n\n")[0].splitlines()

    def column(position, name, width):
        size = np.dtype(DTYPES[name]).itemsize
        words = [bytes.fromhex(line.split()[position]).ljust(width * size, b"\0") for line in lines]
        bits = np.frombuffer(b"".join(words), f">u{size}").astype(f"u{size}")
        return bits.view(DTYPES[name]).reshape(-1, width)

    factors = (column(position, operands, 32) for position in (1, 2))
    return *factors, *(column(position, sums, 1).ravel() for position in (3, 4))


@pytest.mark.parametrize(
    ("gpu", "file", "heading"),
    [
        (A100, "a100", "sm_80 wmma f16 f32"),
        (A100, "a100", "sm_80 wmma f16 f16"),
        (A100, "a100", "sm_80 wmma tf32 f32"),
        (ADA, "l40s", "sm_89 wmma bf16 f32"),
        (H100, "h100", "sm_90 wmma f16 f32"),
        (H100, "h100", "sm_90 wgmma e4m3 f32"),
    ],
)
def test_the_diagonal_is_what_a_gpu_gave(gpu, file, heading):
    a, b, c, wanted = (part[:128] for part in recorded(file, heading))
    d = np.diag(c)
    multiply(gpu, a, b.T, d, (64, 32, 32))
    samebits.assert_same_bits(d.diagonal().copy(), wanted)
