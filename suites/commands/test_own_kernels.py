"""A user's own .cu and .ptx files: in suites, and under `lint`."""

import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest

from suites.support.harness import ROOT, junit, on_test_driver, refusal, report, run
from suites.support.kernel_suites import (
    DTYPES,
    KERNELS,
    assert_gives,
    compiled,
    declaration,
    given,
    marked_lines,
    only_problem,
    output,
    recorded,
    suite,
    suite_of,
)

EXAMPLES = ROOT / "examples/kernels"
FAULTS = KERNELS / "faults.cu"
RANDOM = np.random.default_rng(5)


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    return compiled(FAULTS, tmp_path_factory)


@pytest.fixture(scope="module", params=[75, pytest.param(90, marks=pytest.mark.slow)])
def features(request, tmp_path_factory):
    return compiled(FAULTS.with_name("features.cu"), tmp_path_factory, request.param)


@pytest.mark.slow
def test_the_correct_examples_pass_and_each_faulty_one_is_caught():
    found = report("check", "--suite", EXAMPLES / "correct.json")
    assert found["passed"] == found["exact"] > 100
    failures = report("check", "--suite", EXAMPLES / "faulty.json", status=1)["failures"]
    problems = {failure["case"].split("/")[0]: failure["problem"] for failure in failures}
    assert "there is a float atomic at sums.cu:" in problems["atomic_sum"]
    assert "change with the grid, from cap 1 to cap 132" in problems["grid_tree_sum"]
    assert "read-write race" in problems["missing_barrier_sum"]
    assert "differs from the reference" in problems["uniform"]


def test_a_kernel_that_follows_the_grid_gets_no_golden():
    shutil.copytree(EXAMPLES, "kernels")
    declared = Path("kernels/golden.json")
    kernels = json.loads(Path("kernels/faulty.json").read_text())["kernels"]
    (kernel,) = (kernel for kernel in kernels if kernel["entry"] == "grid_tree_sum")
    declared.write_text(json.dumps({"kernels": [{**kernel, "held_to": "golden"}]}))
    message = refusal("golden", "update", "--suite", declared, "--golden", "goldens")
    assert "change with the grid" in message
    assert "depends_on_cap" in message
    assert not list(Path().glob("goldens/*.h5"))


def test_a_refactoring_is_held_to_the_goldens_until_it_is_approved():
    shutil.copytree(EXAMPLES, "my kernels")
    flags = ["--suite", "my kernels/golden.json", "--golden", "goldens"]
    run("golden", "update", *flags)
    run("golden", "verify", *flags)
    assert "--golden names their folder" in run("check", *flags[:2], status=1).stdout
    found = report("check", *flags, "--backend", "cuda", env=on_test_driver())
    assert (found["exact"], found["hardware"]) == (3, False)

    source = Path("my kernels/sums.cu")
    source.write_text(
        source.read_text().replace("sum += values[i]", "sum += values[count - 1 - i]")
    )
    failures = report("check", *flags, status=1)["failures"]
    assert "it differs from its golden" in failures[0]["problem"]
    assert "a revision of fixed_order_sum above 1" in refusal("golden", "update", *flags)
    declared = Path("my kernels/golden.json")
    declared.write_text(declared.read_text().replace('"held_to"', '"revision": 2, "held_to"'))
    run("golden", "update", *flags, "--reason", "sums run backwards")
    assert report("check", *flags)["exact"] == 3


def test_cub_reduces_and_scans(features):
    values = RANDOM.integers(-1000, 1000, (3, 128))
    for name, dtype in (("int", np.int32), ("float", np.float32)):
        wanted = values[:, :100].sum(1).astype(dtype)
        arguments = given(values.astype(dtype)), {"i32": 100}
        assert_gives(wanted, features, f"cub_reduce<{name}>", *arguments, grid=3, block=128)
    assert_gives(
        (values[0] << 33).cumsum(), features, "cub_scan", given(values[0] << 33), block=128
    )


def test_generic_and_dynamic_shared_memory(features):
    values = np.arange(70, dtype=np.int32)
    arguments = features, "reverse_generically", given(values)
    assert_gives(values[::-1], *arguments, block=70, shared="4 * threads")
    with pytest.raises(AssertionError, match="offset 276 of a shared allocation of 276 bytes"):
        assert_gives(values[::-1], *arguments, block=70, shared="4 * (threads - 1)")


def test_three_dimensions(features):
    block, z, y, x = np.indices((12, 4, 3, 5), np.uint32)
    wanted = 1000 * block + 100 * z + 10 * y + x
    assert_gives(wanted, features, "coordinates", grid=[2, 3, 2], block=[5, 3, 4])


def test_integer_atomics_and_a_lock_within_a_warp(features):
    values = RANDOM.integers(0, 2**32, 500, np.uint32)
    wanted = np.bincount(values % 16).astype(np.uint32)
    assert_gives(
        wanted, features, "histogram", given(values), {"u32": 500}, value=0, grid=3, block=64
    )
    assert_gives(np.int32([12]), features, "count_under_a_lock", value=0, grid=3, block=4)


def test_votes(features):
    values = RANDOM.integers(0, 2**32, 64, np.uint32)

    def row(thread, value):
        warp = values[thread // 32 * 32 :][:32]
        tile = values[thread // 4 * 4 :][:4]
        masks = [(2 ** np.flatnonzero(lanes)).sum() for lanes in (warp % 2, warp % 4 == value % 4)]
        bits = value.bit_count() + 32 - value.bit_length() + int(np.uint32(value).byteswap())
        return [*masks, (values % 2).sum(), (tile % 8 == 0).any(), bits % 2**32]

    wanted = np.uint32([row(thread, int(value)) for thread, value in enumerate(values)])
    assert_gives(wanted, features, "votes", given(values), block=64)


def test_half_and_bfloat16_pairs(features):
    x, y = RANDOM.uniform(0.01, 30, (2, 64)).astype(np.float16) * np.float16([[1], [-1]])
    y[::3] *= -1
    fused = (x.astype(float) * y.astype(float) + x.astype(float)).astype(np.float16)
    assert_gives(np.maximum(fused, x * (x > y)), features, "halves", given(x), given(y))

    def to_bf16(values):
        bits = values.view(np.uint32)
        return ((bits + 0x7FFF + (bits >> 16) % 2) >> 16 << 16).view(np.float32)

    a, b = RANDOM.normal(size=(2, 32)).astype(np.float32)
    assert_gives(to_bf16(to_bf16(a) * to_bf16(b)), features, "brain_floats", given(a), given(b))


@pytest.mark.parametrize(("name", "dtype"), [("float", np.float32), ("double", np.float64)])
def test_libm_keeps_to_the_errors_that_cuda_documents(features, name, dtype):
    for values in (
        [0.3, -0.9, 0.7, 0.9, -2, 2.9, -1e-3, -1],
        [1e-9, -3.2, 50, 1e-3, 5, 0.2, 9, 1e9],
    ):
        given_values = np.array(values, dtype)
        out = output(12, 8, dtype=DTYPES[given_values.dtype.name])
        flags = suite(
            features, f"libm<{name}>", out, given(given_values), block=8, held_to="golden"
        )
        x = (given_values * np.float32([1, 30, 1e-3, 1e6] * 2)).astype(np.longdouble)
        size = np.abs(x)
        with np.errstate(over="ignore"):
            exact = [
                np.exp(x),
                np.log(size),
                np.sin(x),
                np.cos(x),
                np.tanh(x),
                list(map(math.erf, x)),
            ]
            exact += [
                np.sqrt(size),
                size**1.5,
                np.log1p(size),
                np.expm1(x),
                np.arctan(x),
                np.exp2(x),
            ]
            wanted = np.array(exact).astype(dtype)
        np.testing.assert_array_max_ulp(recorded(flags)[0].reshape(12, 8), wanted, maxulp=4)


def test_a_struct_argument_printf_and_assert(features):
    values = np.arange(32, dtype=np.float32)
    affine = {"struct": [{"i16": -3}, given(values), {"f32": "1 / 4"}]}
    assert_gives(values * -3 + np.float32(0.25), features, "by_struct", affine)
    affine["struct"][0] = {"i16": 0}
    assert "an assertion failed" in only_problem(suite(features, "by_struct", output(32), affine))


def test_faults_name_their_source_line(faults):
    (line,) = marked_lines(FAULTS, "overrun")
    problem = only_problem(suite(faults, "overrun", output(32)))
    assert f"thread 31, faults.cu:{line}, PTX line" in problem
    (line,) = marked_lines(FAULTS, "endless")
    problem = only_problem(suite(faults, "endless", output(1), block=64))
    assert f"faults.cu:{line}," in problem
    assert "deadlock: it waits for memory that no thread will change" in problem
    problem = only_problem(suite(faults, "long_loop", output(32), {"i32": 10**6}, steps=1000))
    assert "passed the limit of 1,000 steps" in problem


def test_a_fault_names_the_kernel_as_its_source_does():
    Path("k.cu").write_text("namespace my { __global__ void far(float* out) { out[99] = 1; } }")
    assert "faulted: my::far: block 0" in only_problem(suite("k.cu", "far", output(1)))
    Path("k.cu").write_text(Path("k.cu").read_text(), encoding="utf-16")
    assert "save it as UTF-8" in refusal("check", *suite("k.cu", "far", output(1)))


def test_a_scale_may_have_a_root(faults):
    values = RANDOM.standard_normal(32, np.float32)
    assert_gives(values / 2, faults, "scaled", given(values), {"f32": "1 / sqrt(16)"})
    for scale, words in (("sqrt(-1)", "a negative number"), ("exp(1)", "unknown function")):
        flags = suite(faults, "scaled", output(32), given(values), {"f32": scale})
        assert words in refusal("check", *flags)


def test_what_varies_is_caught_and_named(faults):
    assert "leaves output unwritten" in only_problem(suite(faults, "unwritten", output(32)))
    assert "unwritten memory" in only_problem(suite(faults, "unwritten_shared", output(32)))
    lost_update = faults, "lost_update", output(1, value=0)
    assert "read-write race" in only_problem(suite(*lost_update, grid=50))
    assert "order of blocks" in only_problem(suite(*lost_update, grid=50, races=False))
    rows = output("rows"), {"input": "f32", "shape": ["rows * 64"]}
    keys = {"grid": "rows", "block": 1, "sizes": [{"rows": 6}]}
    run("check", *suite(faults, "by_batch", *rows, **keys))
    assert "alone than in a batch of 6" in only_problem(
        suite(faults, "by_batch", *rows, **keys, batch="Rows")
    )
    flags = suite(faults, "atomic", output(1, value=0), held_to="golden")
    assert "has no one answer to record" in refusal(
        "golden", "update", *flags, "--golden", "goldens"
    )


def test_what_would_make_a_check_empty_is_caught(faults):
    buffers = output(32), {"input": "f32", "shape": [32]}
    assert "unwritten memory" in only_problem(
        suite(faults, "unset_accumulator", *buffers, {"i32": 32})
    )
    assert "it wrote to an input" in only_problem(suite(faults, "spoils_input", *buffers))
    assert "all of its output is NaN" in only_problem(
        suite(faults, "scaled", *buffers, {"f32": "-1e30"})
    )
    assert "is a real, but" in refusal("check", *suite(faults, "scaled", *buffers, {"i32": 2}))


def test_every_row_is_rerun_alone(faults):
    buffers = output("rows"), {"input": "f32", "shape": ["rows"]}
    keys = {"grid": "rows", "block": 1, "sizes": [{"rows": 9}], "batch": "rows"}
    problem = only_problem(suite(faults, "second_row", *buffers, **keys))
    assert problem.startswith("row 1 has other bits alone than in a batch of 9: 1 of 9 elements")


def test_an_output_of_nans_fails_unless_the_input_holds_some(faults):
    buffers = output(32), {"input": "f32", "shape": [32]}
    for pattern in ("probabilities", "ones", "negative"):
        flags = suite(faults, "always_nan", *buffers, inputs=[pattern])
        assert "all of its output is NaN" in only_problem(flags)
    for pattern in ("nans", "nan-last", "infinities", "lowest"):
        run("check", *suite(faults, "always_nan", *buffers, inputs=[pattern]))


def test_a_kernel_that_passes_without_its_golden_is_counted(faults):
    buffers = output(32), given(np.ones(32, np.float32))
    flags = suite(faults, "kept_apart", *buffers, held_to="golden", depends_on_cap=True)
    assert report("check", *flags, "--caps", "7")["without_golden"] == 1


def test_a_refused_kernel_does_not_stop_the_others_nor_let_the_gate_pass(faults):
    other = declaration(faults, "kept_apart", output(32), given(np.ones(32, np.float32)))
    suite_of(declaration(faults, "timed", output(32)), other)
    found = report("check", "--suite", "suite.json", "--junit", "junit.xml", status=3)
    assert (found["passed"], found["skipped"], junit().get("errors")) == (1, 1, "1")


def test_a_golden_has_the_fusion_that_ptxas_makes(faults):
    x = RANDOM.standard_normal(32, np.float32)
    fused, apart = (x.astype(float) ** 2 - float(x[0])).astype(np.float32), x * x - x[0]
    assert (fused != apart).any()
    assert_gives(fused, faults, "fusable", given(x))
    assert report("check", *suite(faults, "fusable", output(32), given(x)), "--exact")["exact"] == 1
    assert_gives(apart, faults, "kept_apart", given(x))


@pytest.mark.parametrize(
    ("entry", "others", "mark", "message"),
    [
        ("textured", [{"u64": 0}], "texture", "texture and surface instructions"),
        ("timed", [], "device-id", "'%clock64'"),
    ],
)
def test_what_has_no_model_is_refused_by_name(faults, entry, others, mark, message):
    error = run("check", *suite(faults, entry, output(32), *others), status=3).stderr
    assert message in error
    assert f"faults.cu:{marked_lines(FAULTS, mark)[0]}," in error


def test_lint_lists_what_each_kernel_lacks(faults):
    kernels = report("lint", faults, status=1)["kernels"]
    assert len(kernels) == faults.read_text().count(".entry")
    lacking = {
        kernel["kernel"]: kernel["unsupported"] for kernel in kernels if kernel["unsupported"]
    }
    assert lacking.keys() == {"timed", "textured"}
    (gap,) = lacking["textured"]
    assert gap["instruction"] in faults.read_text().splitlines()[gap["line"] - 1]
    line = f"faults.ptx:{gap['line']}: unsupported: {gap['instruction']} in textured: texture"
    assert line in run("lint", faults, status=1).stdout


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"entry": "overun"}, "has no kernel named 'overun'; it has 'overrun', 'endless'"),
        ({"file": "absent.cu"}, "kernels[0].file: there is no file 'absent.cu'"),
        ({"arguments": [output(1), {"i32": 1}]}, "has 1 parameter, but the suite gives 2"),
        (
            {"arguments": [{"struct": [output(1), {"u8": 1}]}]},
            "8 bytes, but the suite's argument has 16",
        ),
        ({"arguments": [{"u64": 0}]}, "without an output there is nothing to check"),
        ({"arguments": [output(1), {"u8": 256}]}, "256, which does not fit in u8"),
        ({"arguments": [output("2^30")]}, "must be from 0 to 33,554,432"),
        ({"grid": "min(row, cap)", "sizes": [{"rows": 1}]}, "did you mean 'rows'"),
        ({"grid": "1 / (cap - 1)"}, "divides by zero"),
        ({"grid": "(" * 100}, "nests more than 32 deep"),
        ({"batch": "rows"}, "it must be one of the 'sizes'"),
        ({"batch": "rows", "sizes": [{"rows": 1}]}, "no batch would be checked"),
        ({"name": "max"}, "give it another 'name'"),
        ({"held_to": "unifrom"}, "expected invariance, golden or one of"),
    ],
)
def test_a_mistaken_declaration_is_named(faults, changes, message):
    flags = suite(faults, "overrun", output(32))
    declared = json.loads(Path("suite.json").read_text())
    declared["kernels"][0] |= changes
    Path("suite.json").write_text(json.dumps(declared))
    assert message in refusal("check", *flags)


def test_an_audit_does_not_pass_over_kernels_in_silence(faults):
    flags = suite(faults, "overrun", output(32))
    assert "only `check` and `golden`" in refusal(
        "audit", "--out", "out", "--emulate", "t4", *flags
    )


def test_lint_gives_each_finding_its_line_and_a_fix(faults):
    found = report("lint", FAULTS, status=1)
    rules = ("fusable", "float-atomic", "device-id", "approx")
    wanted = {(rule, line) for rule in rules for line in marked_lines(FAULTS, rule)}
    assert {(finding["rule"], finding["line"]) for finding in found["findings"]} == wanted
    assert all(finding["fix"] for finding in found["findings"])

    lines = faults.read_text().splitlines()
    Path("saved.PTX").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    findings = report("lint", "saved.PTX", status=1)["findings"]
    assert len(findings) == len(wanted)
    assert all(finding["instruction"] in lines[finding["line"] - 1] for finding in findings)


@pytest.mark.parametrize(
    "statement",
    [
        "multimem.red.relaxed.sys.global.add.f32 [%rd], %f;",
        "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%rd], [%rd], 16;",
    ],
)
def test_lint_finds_float_reductions_that_the_emulator_cannot_run(statement):
    Path("sum.ptx").write_text(
        ".version 9.0\n.target sm_90\n.address_size 64\n"
        f".visible .entry sum() {{ .reg .f32 %f; .reg .b64 %rd; {statement} ret; }}"
    )
    (finding,) = report("lint", "sum.ptx", status=1)["findings"]
    assert finding["rule"] == "float-atomic"


def test_lint_passes_notes_and_names_bad_input():
    Path("notes.cu").write_text("__global__ void k(float* x) { *x = FUNCTION(*x); }")
    assert "0 errors, 1 note" in run("lint", "notes.cu", "--", "-DFUNCTION=__sinf").stdout
    assert 'identifier "FUNCTION" is undefined' in refusal("lint", "notes.cu")
    assert "needs nvcc" in refusal("lint", "notes.cu", status=3, env={"SAMEBITS_NVCC": "/absent"})
    Path("$(touch made).cu").write_text("")
    assert "would let a shell interpret" in refusal("lint", "$(touch made).cu")
    Path("empty.ptx").write_text(".version 9.0\n")
    assert "has no kernel" in refusal("lint", "empty.ptx", status=3)
    Path("prose.ptx").write_text("\nhello")
    assert "PTX line 2: expected a directive" in refusal("lint", "prose.ptx")


def test_isa_compares_instructions_and_notices_a_wrong_bit():
    found = report("isa", "add.r*.f32", "atom.m*", "shfl*", env=on_test_driver())
    assert (found["instructions"], found["failed"], found["hardware"]) == (found["exact"], 0, False)
    broken = report("isa", "popc.b32", env=on_test_driver("bit-flip"), status=1)
    (first, *_) = broken["unequal"][0]["first_mismatches"]
    assert int(first["emulator"], 16) == int(first["operands"][0], 16).bit_count()
