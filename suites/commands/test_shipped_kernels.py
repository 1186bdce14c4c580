"""What the gate offers for kernels as they ship: names, GPUs, launch rules and its remarks."""

from pathlib import Path

import h5py
import numpy as np
import pytest

from suites.support.harness import junit, on_test_driver, refusal, report, run, tensor
from suites.support.kernel_suites import (
    KERNELS,
    compiled,
    declaration,
    given,
    marked_lines,
    only_problem,
    output,
    suite,
    suite_of,
)

SOURCE = KERNELS / "shipped.cu"
INTEGERS = output(32, dtype="i32", value=0)
LAUNCH = output(4, dtype="i32")


@pytest.fixture(scope="module")
def ptx(tmp_path_factory):
    return compiled(SOURCE, tmp_path_factory)


def dumped(flags, status=0):
    """The outputs, by the names of their cases."""
    count = report("check", *flags, "--dump", "dump", status=status)["dumped"]
    files = sorted(Path("dump").rglob("*.npy"))
    assert len(files) == count
    return {str(file.relative_to("dump").with_suffix("")): np.load(file) for file in files}


def test_dump_writes_whole_outputs_of_built_in_cases():
    name = "uniform/torch-2.14/f32/low=-2.5/high=7.25/shape=3000/seed=0/cap=3"
    wanted = tensor("uniform", "low=-2.5", "high=7.25", "--shape", 3000, "--seed", 0, "--cap", 3)
    assert dumped([name])[name].tobytes() == wanted.tobytes()


def test_dump_keeps_a_failing_output_and_counts_the_cases_without_one(ptx):
    flags = suite_of(
        declaration(ptx, "by_size", output(32, dtype="i32"), {"i32": 5}),
        declaration(ptx, "greeting", output(31, dtype="i32")),
    )
    (values,) = dumped(flags, status=1).values()
    assert values[:5].tolist() == [5] * 5
    assert "1 case gave none" in run("check", *flags, "--dump", "dump", status=1).stdout


@pytest.mark.slow
@pytest.mark.parametrize("entry", ["library::fill<half, 2>", "fill<half, {n}, 0>"])
def test_an_entry_is_found_by_its_source_spelling(entry):
    flags = suite(SOURCE, entry, output(32, dtype="f16"), name="fill", sizes=[{"n": 2}])
    (values,) = dumped(flags).values()
    assert values.tolist() == [2] * 32


@pytest.mark.slow
def test_a_template_is_instantiated_if_the_file_does_not():
    (values,) = dumped(
        suite(SOURCE, "library::fill<float, 7, library::Sign::minus>", output(32))
    ).values()
    assert values.tolist() == [-7] * 32
    message = refusal("check", *suite(SOURCE, "library::fil<float, 7>", output(32)))
    assert "has no kernel named 'library::fil<float, 7>'" in message


def test_a_launch_rule_may_have_conditionals(ptx):
    sizes = [{"n": 100}, {"n": 1024}, {"n": 5000}]
    block = "n < 1024 ? next_power_of_2(n) : n == 1024 || !n ? 1024 : 256"
    guarded = {"i32": "n != 100 && 7 / (n - 100) == 0"}
    found = dumped(suite(ptx, "launch_of", LAUNCH, guarded, sizes=sizes, block=block))
    assert [values[1:3].tolist() for values in found.values()] == [[128, 0], [1024, 1], [256, 1]]


def test_other_caps_run_only_if_the_launch_uses_cap(ptx):
    arguments = ptx, "by_size", INTEGERS, {"i32": 32}
    assert report("check", *suite(*arguments))["selected"] == 1
    assert report("check", *suite(*arguments, grid="min(1, CAP)"))["selected"] == 3
    assert report("check", *suite(*arguments, caps=[2, 5]))["selected"] == 2


@pytest.mark.slow
def test_a_gpu_gives_the_cap_and_the_architecture():
    keys = {"gpus": ["a100", "H100-SXM"], "grid": "cap", "depends_on_gpu": True}
    found = dumped(suite(SOURCE, "launch_of", LAUNCH, {"i32": "1000 * sms + arch"}, **keys))
    assert [name.split("gpu=")[1].split("/")[0] for name in found] == ["a100", "h100-sxm"]
    assert [values.tolist() for values in found.values()] == [
        [864, 32, 108080, 800],
        [1056, 32, 132090, 900],
    ]


def test_a_difference_between_gpus_is_blamed_on_the_grid_or_the_architecture(ptx):
    gpus = ["a100", "h100-sxm"]
    flags = suite(ptx, "launch_of", LAUNCH, {"i32": 0}, gpus=gpus, grid="min(2, sms - 107)")
    assert "change with the grid, from a100 to h100-sxm" in only_problem(flags)

    a, b = np.random.default_rng(0).standard_normal((2, 16, 16)).astype(np.float16)
    arguments = ptx, "product", output(16, 16), given(a), given(b)
    problem = only_problem(suite(*arguments, gpus=gpus))
    assert "change with the architecture, from a100 to h100-sxm" in problem
    assert report("check", *suite(*arguments, gpus=["h100-sxm", "h100-pcie"]))["exact"] == 2

    flags = suite(*arguments, gpus=gpus, depends_on_gpu=True, held_to="golden")
    run("golden", "update", *flags, "--golden", "goldens")
    first, second = dumped([*flags, "--golden", "goldens"]).values()
    assert (first != second).any()
    for values in (first, second):
        np.testing.assert_allclose(values, a.astype(float) @ b.astype(float), atol=1e-5)


def test_a_product_that_no_recording_confirms_is_named(ptx):
    operand = {"input": "f16", "shape": [16, 16]}
    arguments = ptx, "product", output(16, 16), operand, operand
    assert report("check", *suite(*arguments, gpus=["a100"]))["inferred"] == []
    (line,) = marked_lines(SOURCE, "product")
    text = run("check", *suite(*arguments, gpus=["rtx-5090"])).stdout
    assert f"No recording confirms the matrix products of product at shipped.cu:{line}\n" in text


def test_a_gpu_skips_the_cases_of_other_architectures(ptx):
    flags = suite(ptx, "by_size", INTEGERS, {"i32": 32}, gpus=["t4", "a100"])
    found = report("check", *flags, "--backend", "cuda", env=on_test_driver())
    assert (found["passed"], found["skipped"], found["races_unchecked"]) == (1, 1, 1)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"gpus": ["a100"], "caps": [3]}, "give 'gpus' or 'caps'"),
        ({"gpus": []}, "an empty list"),
        ({"gpus": ["mi300x"]}, "does not run PTX"),
        ({"gpus": ["v100"]}, "is for sm_75, so an sm_70 GPU cannot run it"),
        ({"grid": "sms"}, "sms"),
        ({"grid": "1 ? 2"}, "':'"),
    ],
)
def test_a_mistaken_axis_or_rule_is_named(ptx, keys, message):
    assert message in refusal("check", *suite(ptx, "by_size", INTEGERS, {"i32": 1}, **keys))


def test_the_lines_that_no_case_executed_are_listed(ptx):
    arguments = ptx, "by_size", INTEGERS, {"i32": "n"}
    flags = suite(*arguments, sizes=[{"n": 32}])
    first, last = marked_lines(SOURCE, "large")
    assert report("check", *flags)["unexecuted"] == [{"file": str(SOURCE), "lines": [first, last]}]
    line = f"No case executed {SOURCE}:{first}-{last}\n"
    assert line in run("check", *flags, "--junit", "junit.xml").stdout
    assert line in junit().findtext("system-out")
    assert report("check", *suite(*arguments, sizes=[{"n": 32}, {"n": 200}]))["unexecuted"] == []


def test_an_output_that_is_never_stored_fails_and_a_part_of_one_is_counted(ptx):
    assert "never stored to" in only_problem(suite(ptx, "by_size", INTEGERS, {"i32": 0}))
    (partial,) = report("check", *suite(ptx, "by_size", INTEGERS, {"i32": 5}))["unstored"]
    assert partial["elements"] == 27


@pytest.mark.parametrize(
    ("count", "keys", "problem"),
    [
        ("cap", {"caps": [4, 3]}, "skips element 3 but stores to it at cap 4"),
        (
            "arch == 80 ? 4 : 2",
            {"gpus": ["a100", "l4"]},
            "skips element 2 but stores to it as a100",
        ),
        ("rows / 2 * 2", {"batch": "rows"}, "stores to element 0 but skips it for row 0 alone"),
    ],
)
def test_initial_contents_do_not_stand_in_for_a_store(ptx, count, keys, problem):
    arguments = ptx, "fill_with_root", output("rows", value=3), {"f32": 9}, {"i32": count}
    assert problem in only_problem(suite(*arguments, sizes=[{"rows": 4}], **keys))


def test_stores_that_change_with_the_order_fail(ptx):
    tickets = {"scratch": "i32", "shape": [1], "value": 0}
    flags = suite(ptx, "first_to_arrive", INTEGERS, tickets, grid=2, block=1)
    assert "stores to element 0 but skips it in another order" in only_problem(flags)


def test_an_unstored_element_does_not_excuse_nans(ptx):
    flags = suite(ptx, "fill_with_root", output(32, value=0), {"f32": -1}, {"i32": 31})
    assert "all that it stored is NaN" in only_problem(flags)


def test_a_pass_names_the_float_atomics_that_were_executed(ptx):
    def flags(count):
        buffers = output(2, value=0), given(np.float32([1, 2, 3, 4]))
        kernel = suite(ptx, "atomic_sums", *buffers, {"i32": count}, grid=4, held_to="golden")
        return [*kernel, "--golden", "goldens"]

    first, second = (f"shipped.cu:{line}" for line in marked_lines(SOURCE, "atomic"))
    line = f"Float atomics of atomic_sums at {first}: only the orders that were tried agreed\n"
    for command in (["golden", "update"], ["check"]):
        assert line in run(*command, *flags(1)).stdout
        found = report(*command, *flags(1))
        assert found["float_atomics"] == [{"kernel": "atomic_sums", "places": first}]
    found = report("check", *flags(1), "--backend", "cuda", env=on_test_driver())
    assert found["float_atomics"][0]["places"] == f"{first}, {second}"
    assert report("check", *suite(ptx, "by_size", INTEGERS, {"i32": 32}))["float_atomics"] == []


def test_a_race_is_named_although_no_order_shows_it(ptx):
    arguments = ptx, "forgotten_atomic", output(1, dtype="i32", value=0)
    (line,) = marked_lines(SOURCE, "update")
    problem = only_problem(suite(*arguments, grid=2))
    assert "race" in problem
    assert problem.count(f"shipped.cu:{line}") == 2
    assert "Not checked for races" in run("check", *suite(*arguments, races=False)).stdout


def test_a_broken_lock_is_a_race(ptx):
    arguments = ptx, "test_then_set", output(2, dtype="i32", value=0)
    assert "read-write race" in only_problem(suite(*arguments, grid=2, block=1, shuffles=1))


def test_a_cooperative_launch_must_fit_its_gpu(ptx):
    arguments = ptx, "neighbours", output(217, dtype="i32"), {"scratch": "i32", "shape": [217]}
    flags = suite(*arguments, grid=217, block=1024, cooperative=True, gpus=["a100"])
    assert "108 SMs have room for at most 216" in only_problem(flags)


def test_blocks_of_a_cooperative_launch_meet(ptx):
    arguments = ptx, "neighbours", output(9, dtype="i32"), {"scratch": "i32", "shape": [9]}
    (values,) = dumped(suite(*arguments, grid=9, block=64, cooperative=True)).values()
    assert values.tolist() == [*range(1, 9), 0]
    assert "faulted" in only_problem(suite(*arguments, grid=9, block=64))


def test_printf_reaches_the_report_as_text(ptx):
    flags = suite(ptx, "greeting", INTEGERS)
    (printed,) = report("check", *flags)["printed"]
    assert printed["text"] == "thread 0 has 0.50 \x1b<b>\nthread 1 has 0.50 \x1b<b>\n"
    text = run("check", *flags).stdout
    assert "thread 1 has 0.50" in text
    assert "\x1b" not in text


def test_a_kernel_that_cannot_be_recorded_does_not_stop_the_others(ptx):
    good = declaration(ptx, "by_size", INTEGERS, {"i32": 32}, held_to="golden")
    later = declaration(ptx, "forgotten_atomic", output(1, dtype="i32", value=0), held_to="golden")
    flags = [*suite_of(later), "--golden", "goldens"]
    run("golden", "update", *flags)
    (earlier,) = Path("goldens").glob("*.h5")

    suite_of(later | {"grid": 2}, good)
    (kernel,) = report("golden", "update", *flags, status=2)["unrecordable"]
    assert kernel["kernel"] == "forgotten_atomic"
    assert "has no one answer to record" in kernel["problem"]
    assert earlier.exists()
    assert report("check", "by_size", *flags)["exact"] == 1
    suite_of(later, good)
    run("golden", "verify", *flags)


def test_a_revision_is_refused_while_cases_outside_its_filter_cannot_be_recorded(ptx):
    def flags(value, grid, revision):
        kernel = declaration(
            ptx, "forgotten_atomic", output(1, dtype="i32", value=value), grid=grid
        )
        kernel |= {"held_to": "golden", "sizes": [{"n": 1}, {"n": 2}], "revision": revision}
        return [*suite_of(kernel), "--golden", "goldens"]

    run("golden", "update", *flags(0, 1, 1))
    message = refusal("golden", "update", "n=1", *flags(5, "n", 2), "--reason", "why")
    assert "n=2" in message


def test_an_unsure_fusion_is_in_the_report_and_in_the_golden(ptx):
    flags = suite(
        ptx, "unsure", output(32), given(np.float32([3, 5])), {"i32": 32}, held_to="golden"
    )
    flags += ["--golden", "goldens"]
    (line,) = marked_lines(SOURCE, "unsure")
    wanted = [{"kernel": "unsure", "places": f"shipped.cu:{line}"}]
    assert report("golden", "update", *flags)["unsure"] == wanted
    with h5py.File(next(Path("goldens").glob("*.h5"))) as file:
        (dataset,) = file.values()
        assert dataset.attrs["unsure"].decode() == wanted[0]["places"]
    found = report("check", *flags)
    assert (found["unsure"], found["exact"], found["rules"]) == (wanted, 0, {"unfused": 1})
    run("check", *flags, "--exact", status=1)
