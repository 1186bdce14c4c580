"""Plug-ins, and cases that travel as files."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

from suites.support.harness import ROOT, junit, refusal, report, run

BOARD = ROOT / "examples/files/board.py"
SIZES = {"ops": ["arange"], "dtypes": ["i32"], "caps": [1]}


def cell(found, op, dtype):
    (row,) = (row for row in found["conformance"] if (row["op"], row["dtype"]) == (op, dtype))
    return row


def suite_of(*sweeps):
    Path("suite.json").write_text(json.dumps({"sweeps": sweeps}))
    return ["--suite", "suite.json"]


def plugin(*definitions):
    source = ROOT / "suites/fixtures/misbehaving_plugin.c"
    flags = ["-shared", "-fPIC", f"-I{ROOT}/include", *(f"-D{text}" for text in definitions)]
    run(*flags, source, "-o", "plugin.so", program="cc")
    return ["--plugin", "plugin.so"]


@pytest.mark.slow
def test_the_opencl_port_passes_and_its_faulty_copy_is_caught():
    run("-f", ROOT / "examples/plugin/Makefile", program="make")
    on_pocl = {"POCL_CACHE_DIR": str(Path.cwd()), "OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd"}
    found = report("check", "--plugin", "libopencl_port.so", env=on_pocl)
    assert (found["backend"], found["hardware"], found["failed"]) == ("plugin", False, 0)
    assert found["passed"] == found["exact"] + found["within_rule"]
    assert set(found["rules"]) == {"any-nan", "either-zero"}
    for op in ("uniform", "arange", "max"):
        assert cell(found, op, "f32")["exact"] > 100
    assert cell(found, "uniform", "f16")["skipped"] > 0

    faulty = report("check", "max", "--plugin", "libopencl_faulty.so", env=on_pocl, status=1)
    assert all("nan" in failure["case"] for failure in faulty["failures"])


def test_each_misbehaviour_of_a_plugin_fails_its_own_case():
    problems = {
        2: "the plug-in crashed: Segmentation fault",
        4: "the plug-in hung",
        5: "out-of-bounds write at offset 20 of a buffer of 20 bytes",
        6: "out-of-bounds write at offset -4",
        7: "1 of 7 elements differs",
        8: "the plug-in failed: no \\x1b[2Jluck",
        9: "the plug-in ended early, with status 0",
        10: "the offset afterwards is 4, not 0",
        11: "the plug-in crashed",
    }
    flags = suite_of({**SIZES, "params": [{"end": end} for end in range(1, 14)]})
    found = report("check", *flags, *plugin(), "--timeout", "2s", "--junit", "junit.xml", status=1)
    assert (found["passed"], found["skipped"], found["complete"]) == (3, 1, True)
    assert found["skip_reasons"] == {"twelve is too many": 1}
    for failure, (end, problem) in zip(found["failures"], problems.items(), strict=True):
        assert f"/end={end}/" in failure["case"]
        assert problem in failure["problem"]
        assert "--plugin plugin.so" in failure["rerun"]
    assert junit().get("failures") == str(len(problems))


def test_a_plugin_that_covers_nothing_does_not_pass():
    flags = suite_of({**SIZES, "dtypes": ["f32"], "params": [{"end": 1}]})
    assert "every case was skipped" in run("check", *flags, *plugin(), status=3).stderr


def test_a_waiver_can_name_a_plugin():
    waiver = {"cases": "end=7", "backend": "Plugin", "reason": "known"}
    Path("waivers.json").write_text(json.dumps({"waivers": [waiver]}))
    flags = suite_of({**SIZES, "params": [{"end": 7}]})
    assert report("check", *flags, *plugin(), "--waivers", "waivers.json")["waived"] == 1


@pytest.mark.parametrize(
    ("definition", "status", "message"),
    [
        ("VERSION=3", 2, "it has interface version 3, and this samebits loads versions 1 to 2"),
        ('OP="arrange"', 2, "did you mean 'arange'"),
        ("samebits_describe_plugin=other", 2, "does not export samebits_describe_plugin"),
        ("START=abort()", 3, "it crashed: Aborted"),
        ("START=return NULL", 3, "it says that it cannot start"),
    ],
)
def test_a_plugin_that_does_not_load_says_why(definition, status, message):
    flags = suite_of({**SIZES, "params": [{"end": 1}]})
    assert message in refusal("check", *flags, *plugin(definition), status=status)
    assert "No such file" in refusal("check", *flags, "--plugin", "absent.so")


@pytest.mark.slow
def test_the_example_board_passes_and_its_faulty_copy_is_caught():
    assert report("cases", "export", "board", "max", "arange/i64")["cases"] > 700
    run(BOARD, "board", program=sys.executable)
    found = report("check", "--results", "board")
    assert cell(found, "max", "bf16")["exact"] == 0
    assert cell(found, "max", "i32")["exact"] == sum(
        1 for case in exported("board") if (case["op"], case["dtype"]) == ("max", "i32")
    )
    run(BOARD, "board", "--faulty", program=sys.executable)
    failures = report("check", "--results", "board", status=1)["failures"]
    assert any("input=negative" in failure["case"] for failure in failures)


def exported(folder="out"):
    return json.loads(Path(folder, "cases.json").read_text())["cases"]


def export_one(**sweep):
    run("cases", "export", "out", *suite_of({"caps": [2], **sweep}))
    (case,) = exported()
    return case, Path("out", case["output"]["file"])


def problem():
    (failure,) = report("check", "--results", "out", status=1)["failures"]
    return failure["problem"]


def test_a_result_must_be_there_and_have_the_right_layout():
    _, result = export_one(ops=["arange"], dtypes=["i32"], params=[{"end": 4}])
    assert "is missing" in problem()
    result.write_bytes(b"\x93NUMPY")
    assert "cannot be read" in problem()
    np.save(result, np.arange(4, dtype=np.int64))
    assert "the output is i64 4, not i32 4" in problem()
    np.save(result, np.arange(5, dtype=np.int32))
    assert "the output is i32 5, not i32 4" in problem()
    result.unlink()
    np.arange(4, dtype=np.int32).tofile(result.with_suffix(".bin"))
    assert report("check", "--results", "out")["exact"] == 1
    result.with_suffix(".json").write_text('{"skipped": false, "failed": null}')
    assert report("check", "--results", "out")["exact"] == 1
    result.with_suffix(".json").write_text('{"skipped": true}')
    assert "cannot be read" in problem()
    result.with_suffix(".json").write_bytes(b'\xef\xbb\xbf\r\n{"Offset_After": 8}\r\n')
    assert "the offset afterwards is 8, not 0" in problem()


def test_an_export_gives_the_state_after_earlier_calls_and_bf16_as_its_bits():
    earlier = [{"op": "rand", "shape": [5]}]
    case, result = export_one(ops=["rand"], dtypes=["bf16"], shapes=[[2, 3]], after=earlier)
    assert (case["offset"], case["params"]) == (4, {"low": 0.0, "high": 1.0})
    run("gen", "rand", "--dtype", "bf16", "--shape", "2,3", "--offset", 4, "-o", result)
    assert report("check", "--results", "out")["exact"] == 1


def test_the_first_export_format_still_opens():
    assert report("check", "--results", ROOT / "suites/fixtures/export-version-1")["exact"] == 2


@pytest.mark.parametrize(
    ("op", "params", "limit"), [("normal", {"std": 4}, 28e-6), ("exponential", {"rate": 0.5}, 6e-7)]
)
def test_the_bound_is_only_for_hardware_that_declares_other_special_functions(op, params, limit):
    _, result = export_one(ops=[op], params=[params], shapes=[100])
    run(
        "gen",
        op,
        *(f"{key}={value}" for key, value in params.items()),
        "--shape",
        100,
        "-o",
        result,
    )
    exact = np.load(result)
    smallest = np.abs(exact) == np.abs(exact).min()

    np.save(result, exact + np.float32(0.9 * limit) * smallest)
    assert "1 of 100 elements differs" in problem()
    Path("out/results/about.json").write_text('{"has_nvidia_special_functions": false}')
    found = report("check", "--results", "out")
    assert (found["exact"], found["rules"]) == (0, {"sfu-bound": 1})
    assert "(0 exact, 1 within a named rule)" in run("check", "--results", "out").stdout
    assert (
        "it is not exact: sfu-bound" in run("check", "--results", "out", "--exact", status=1).stdout
    )
    np.save(result, exact + np.float32(1.1 * limit) * smallest)
    assert "1 of 100 elements differs" in problem()


def test_the_other_zero_is_allowed_only_from_max():
    _, result = export_one(ops=["arange"], params=[{"end": 1}])
    np.save(result, np.float32([-0.0]))
    assert "1 of 1 element differs" in problem()
    _, result = export_one(ops=["max"], shapes=[3], inputs=["minus-zeros"])
    np.save(result, np.float32(0.0))
    assert report("check", "--results", "out")["rules"] == {"either-zero": 1}
    np.save(result, np.float32("nan"))
    assert "1 of 1 element differs" in problem()
