"""How the gate loads a module: its variables, and the parts that the emulator cannot read."""

import json
from pathlib import Path

import pytest

from suites.support.harness import on_test_driver, refusal, report, run

HEADER = ".version 8.0\n.target sm_75\n.address_size 64\n"

# It traps unless its variable is as the module declares it, and then changes that.
FIRST_LAUNCH_ONLY = """
.global .u32 launches = 5;
.visible .entry once(.param .u64 out) {
  .reg .pred %p; .reg .b32 %r; .reg .b64 %rd;
  ld.param.u64 %rd, [out];
  atom.global.add.u32 %r, [launches], 1;
  setp.ne.u32 %p, %r, 5;
  @%p trap;
  st.global.u32 [%rd], %r;
  ret;
}
"""
VECTOR_REGISTER = ".visible .entry vectors(.param .u64 out) { .reg .v4 .f32 %v; ret; }\n"
CLUSTER = ".visible .entry clusters(.param .u64 out) .reqnctapercluster 2, 1, 1 { ret; }\n"


def suite_of(text, entry, caps=(1,)):
    Path("k.ptx").write_text(HEADER + text)
    kernel = {"file": "k.ptx", "entry": entry, "grid": 1, "block": 1, "caps": caps}
    kernel["arguments"] = [{"output": "u32", "shape": [1]}]
    Path("suite.json").write_text(json.dumps({"kernels": [kernel]}))
    return ["--suite", "suite.json"]


@pytest.mark.parametrize(
    ("backend", "fault"), [("emulator", ""), ("cuda", ""), ("cuda", "hidden-variables")]
)
def test_every_launch_of_every_case_has_fresh_variables(backend, fault):
    flags = suite_of(FIRST_LAUNCH_ONLY, "once", caps=list(range(1, 25)))
    found = report("check", *flags, "--backend", backend, "--threads", 4, env=on_test_driver(fault))
    assert (found["passed"], found["failures"]) == (24, [])


def test_a_gpu_loads_a_module_once_for_all_launches():
    flags = ["--backend", "cuda", "--threads", 1]
    once = on_test_driver("second-load")
    run("check", *suite_of(FIRST_LAUNCH_ONLY, "once", caps=[1, 2]), *flags, env=once)

    # A variable that cannot be read cannot be put back, so then each launch needs a load.
    unreadable = FIRST_LAUNCH_ONLY + ".global .texref image;"
    result = run("check", *suite_of(unreadable, "once"), *flags, env=once, status=3)
    assert "cannot load" in result.stdout + result.stderr


@pytest.mark.parametrize("backend", ["emulator", "cuda"])
def test_an_unreadable_kernel_does_not_stop_the_others(backend):
    flags = suite_of(VECTOR_REGISTER + CLUSTER + FIRST_LAUNCH_ONLY, "once")
    run("check", *flags, "--backend", backend, env=on_test_driver())


@pytest.mark.parametrize(
    ("entry", "word"), [("vectors", ".v4"), ("clusters", ".reqnctapercluster")]
)
def test_an_unknown_declaration_or_attribute_refuses_its_kernel(entry, word):
    result = run("check", *suite_of(VECTOR_REGISTER + CLUSTER, entry), status=3)
    assert f"'{word}'" in result.stdout + result.stderr


def test_lint_does_not_pass_a_file_that_it_could_not_read_whole():
    suite_of(FIRST_LAUNCH_ONLY + VECTOR_REGISTER, "once")
    assert "'.v4'" in refusal("lint", "k.ptx")
