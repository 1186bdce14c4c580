"""The fuzzer's seeds are real PTX and run to their end, so that it starts deep in the emulator."""

import os
import re

import pytest

from suites.support.harness import ROOT, report, run
from suites.support.kernel_suites import NVCC, output, suite


@pytest.mark.parametrize("seed", sorted(ROOT.glob("suites/fuzz/ptx/*")), ids=lambda path: path.stem)
def test_a_seed_assembles_and_runs(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    target, threads = re.search(r"(sm_\w+).*\.reqntid (\d+)", seed.read_text(), re.DOTALL).groups()
    run(f"-arch={target}", seed, "-o", os.devnull, program=NVCC.with_name("ptxas"))
    out = output(2 * int(threads), dtype="u32", value=0)
    assert report("check", *suite(seed, "seed", out, grid=2, block=int(threads)))["passed"] > 0
