"""What speed and portability rest on, and no comparison of bits would miss if it went."""

import re

import pytest

from suites.support.harness import BUILD, run

WIDE = r"\.global\.(v4\.[ufb]32|v2\.[ufb]64)"
DTYPES = ["f16", "bf16", "f32", "f64", "i32", "i64"]


def kernel(module, entry):
    text = (BUILD / f"kernels/{module}.ptx").read_text()
    return text.split(f".entry {entry}(")[1].split(".entry ")[0]


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_range_stores_16_bytes_at_a_time(dtype):
    assert re.search("st" + WIDE, kernel("range", f"range_{dtype}"))


@pytest.mark.parametrize("dtype", DTYPES)
def test_max_loads_16_bytes_at_a_time(dtype):
    assert re.search("ld" + WIDE, kernel("max", f"max_by_block_{dtype}"))


@pytest.mark.parametrize("dtype", DTYPES[:4])
def test_dropout_moves_several_elements_at_a_time(dtype):
    text = kernel("dropout", f"dropout_{dtype}")
    assert re.search(r"ld\.global\.v[24]", text)
    assert re.search(r"st\.global\.v[24]\.[ufb](16|32|64)", text)


@pytest.mark.parametrize(
    ("module", "entry"),
    [("uniform", "uniform"), ("normal", "normal"), ("random", "random_word"), ("range", "range")],
)
def test_bf16_is_converted_natively_where_it_can_be(module, entry):
    assert "cvt.rn.bf16.f32" in kernel(module, f"{entry}_bf16")
    assert "cvt.rn.bf16" not in kernel(f"{module}.sm_75", f"{entry}_bf16")


def test_wide_instruction_sets_share_no_function_with_the_rest():
    """The linker might keep that copy, and then an older processor would meet it."""
    objects = list(BUILD.glob("CMakeFiles/samebits_simd_*.dir/kernels/simd/kernels.cpp.o"))
    assert objects
    for compiled in objects:
        own = re.search(r"samebits_simd_(\w+)\.dir", str(compiled))[1]
        symbols = run("--demangle", "--defined-only", compiled, program="nm").stdout
        functions = re.findall(r"^\w+ [TW] (.*)", symbols, re.MULTILINE)
        assert [name for name in functions if f"simd::{own}::" not in name] == []
        assert functions
