"""`from_triton`. Triton is large, so only ci/corpus installs it."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import samebits
from samebits.kernels import KernelFault, NotInvariant, RaceFault, emulate_triton, from_triton
from suites.support.manual import examples

triton = pytest.importorskip("triton", reason="ci/corpus installs Triton, and runs these")
tl = triton.language


@triton.jit
def axpy(out, x, y, a, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, a * tl.load(x + at, at < n) + tl.load(y + at, at < n), at < n)


@triton.jit
def row_sums(out, x, columns, BLOCK: tl.constexpr):
    sums = tl.zeros([BLOCK], tl.float32)
    for start in range(0, columns, BLOCK):
        at = start + tl.arange(0, BLOCK)
        sums += tl.load(x + tl.program_id(0) * columns + at, at < columns, 0)
    tl.store(out + tl.program_id(0), tl.sum(sums))


@triton.jit
def product(c, a, b, SIZE: tl.constexpr):
    at = tl.arange(0, SIZE)[:, None] * SIZE + tl.arange(0, SIZE)
    tl.store(c + at, tl.dot(tl.load(a + at), tl.load(b + at)))


@triton.jit
def fill(arrays, order, steps=7):
    tl.store(arrays[0], order)
    tl.store(arrays[1], steps)


@triton.jit
def double(x, SUMS: tl.constexpr, WAITS: tl.constexpr):
    values = tl.load(x + tl.arange(0, 32))
    if SUMS:
        values = tl.sum(values) / 32
    if WAITS:
        tl.debug_barrier()
    tl.store(x + tl.arange(0, 32), 2 * values)


def noise(*shape, dtype=np.float32):
    return np.random.default_rng(0).normal(size=shape).astype(dtype)


def tuned(function, *blocks):
    return triton.autotune([triton.Config({"BLOCK": size}) for size in blocks], key=[])(function)


@pytest.mark.parametrize("fuses", [True, False])
def test_products_are_fused_only_if_triton_allows(fuses):
    (x, y), out, a = noise(2, 300), np.zeros(300, np.float32), np.float32(0.3)
    from_triton(axpy).launch(out, x, y, a, 300, BLOCK=128, grid=3, enable_fp_fusion=fuses)
    fused, unfused = (a * x.astype(float) + y).astype(np.float32), a * x + y
    assert (fused != unfused).any()
    samebits.assert_same_bits(out, fused if fuses else unfused)


def test_a_view_is_specialised_by_its_alignment():
    x, out = noise(1025), np.zeros(1024, np.float32)
    for view in (x[:-1], x[1:]):
        from_triton(axpy).launch(out, view, view, 1.0, 1024, 1024, grid=1)
        samebits.assert_same_bits(out, 2 * view)


def test_a_fault_names_the_python_line():
    x = noise(100)
    with pytest.raises(KernelFault, match=r"test_triton.py:\d+"):
        from_triton(axpy).launch(x, x, x, 1.0, 101, 128, grid=1)


def test_a_replicated_tile_races_in_place_only_if_the_spare_copies_are_used():
    x = np.ones(32, np.float32)
    from_triton(double).launch(x, False, False, grid=1)
    with pytest.raises(
        RaceFault, match=r"test_triton.py:\d+.*test_triton.py:\d+.*\n(.*\n)?.*replicated"
    ):
        from_triton(double).launch(x, True, False, grid=1)
    from_triton(double).launch(x, True, False, grid=1, num_warps=1)
    from_triton(double).launch(x, True, True, grid=1)
    assert (x == 8).all()


def test_tritons_own_spelling_gives_every_keyword_to_the_kernel():
    out = np.zeros(2, np.int32)
    from_triton(fill)[(1,)]((out[:1], out[1:]), order=3, steps=4)
    assert out.tolist() == [3, 4]


def test_a_librarys_own_launches_are_emulated():
    out = np.zeros(2, np.int32)
    with emulate_triton("l4") as reports:
        fill[(1,)]((out[:1], out[1:]), 3)
    assert out.tolist() == [3, 7]
    assert [(report.kernel, report.gpus) for report in reports] == [("fill", ("l4",))]


def test_every_config_of_the_autotuner_is_checked():
    x, out = noise(3, 1000), np.zeros(3, np.float32)
    report = from_triton(tuned(axpy, 128, 256)).check(
        *(x[2], x[0], x[1], 2.0, 1000),
        grid=lambda meta: triton.cdiv(meta["n"], meta["BLOCK"]),
        outputs=x[2],
    )
    assert [config.split(",")[0] for config in report.configs] == ["BLOCK=128", "BLOCK=256"]

    sums = from_triton(tuned(row_sums, 128, 256))
    with pytest.raises(NotInvariant, match=r"from a100 with BLOCK=128.* to a100 with BLOCK=256"):
        sums.check(out, x, 1000, grid=3, outputs=out)
    assert "other configs" not in report.unchecked
    report = sums.check(out, x, 1000, grid=3, outputs=out, config=1)
    assert len(report.configs) == 1
    assert "other configs" in report.unchecked


def test_a_launch_says_that_it_ran_only_one_config():
    x, out = noise(3, 1000), np.zeros(3, np.float32)
    with emulate_triton() as reports:
        tuned(row_sums, 128, 256)[(3,)](out, x, 1000)
        tuned(row_sums, 128)[(3,)](out, x, 1000)
        row_sums[(3,)](out, x, 1000, 128)
    assert [report.unchecked for report in reports] == [("other configs",), (), ()]


def test_an_earlier_answer_does_not_hide_a_config_that_stores_less():
    x, out = noise(1000), np.zeros(1000, np.float32)
    kernel = from_triton(tuned(axpy, 256, 128))
    kernel.launch(out, x, x, 2.0, 1000, grid=4)
    with pytest.raises(NotInvariant, match=r"BLOCK=128.*: it skips element 512 but .*BLOCK=256"):
        kernel.check(out, x, x, 2.0, 1000, grid=4, outputs=out)


def test_a_heuristic_sees_the_row_alone():
    x, out = noise(3, 1000), np.zeros(3, np.float32)
    kernel = triton.heuristics({"BLOCK": lambda args: 128 if len(args["x"]) > 1 else 256})(row_sums)
    with pytest.raises(NotInvariant, match="other bits alone"):
        from_triton(kernel).check(
            out, x, 1000, grid=lambda meta: len(meta["x"]), outputs=out, batch=[out, x]
        )


def test_a_product_has_each_architectures_bits():
    (a, b), c = noise(2, 64, 64, dtype=np.float16), np.zeros((64, 64), np.float32)
    from_triton(product).check(c, a, b, 64, grid=1, outputs=c, gpus=["a100", "a30"], shuffles=1)
    np.testing.assert_allclose(c, a.astype(float) @ b, atol=2e-5, rtol=0)
    with pytest.raises(NotInvariant, match="matrix units differ"):
        from_triton(product).check(c, a, b, 64, grid=1, outputs=c, gpus=["a100", "h100-sxm"])


@pytest.mark.parametrize(
    ("named", "message"),
    [
        ({"BLOCK": 128}, "needs grid="),
        ({"grid": 1}, "missing a required argument: 'BLOCK'"),
        ({"grid": 1, "BLOCK": 128, "blocks": 1}, "blocks"),
        ({"grid": 1, "BLOCK": 128, "config": 0}, "has no @triton.autotune"),
    ],
)
def test_a_bad_launch_is_refused(named, message):
    with pytest.raises(TypeError, match=message):
        from_triton(row_sums).launch(noise(1), noise(8), 8, **named)


def test_a_plain_function_is_refused():
    with pytest.raises(TypeError, match=r"expected a @triton\.jit function"):
        from_triton(noise)


def test_a_script_that_keeps_a_report_exits_quietly():
    Path("script.py").write_text(
        "import numpy, samebits.kernels, triton, triton.language as tl\n"
        "@triton.jit\n"
        "def one(out): tl.store(out, 1)\n"
        "report = samebits.kernels.from_triton(one)[(1,)](numpy.zeros(1, numpy.int32))\n"
    )
    command = [sys.executable, "-B", "-Wignore", "script.py"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stderr == ""


def test_the_guide():
    Path("test_norm.py").write_text("\n\n".join(examples("guides/triton.md", "python")))
    command = [sys.executable, "-B", "-m", "pytest", "-qs", "test_norm.py"]
    subprocess.run([*command, "--samebits-update", "-k", "the_bits"], check=True)
    printed = subprocess.check_output(command, text=True)
    assert "4 passed" in printed
    for shown in examples("guides/triton.md", "text"):
        # A line that is indented would belong to the same report.
        pattern = ".*".join(map(re.escape, shown.split("...")))
        assert re.search(pattern + "(?!  (?!element))", printed), printed
