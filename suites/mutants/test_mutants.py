"""The quick tier must kill every mutant, with the case that README.md names."""

import json
from pathlib import Path

import pytest

from suites.support.harness import BUILD, ROOT, run

CONTROL, *MUTANTS = json.loads(Path(__file__).with_name("mutants.json").read_text())
TABLE = Path(__file__).with_name("README.md").read_text()


def run_quick_tier(mutant):
    """Only the cases of one op, to save time: what they kill, the whole tier kills."""
    program = BUILD / "suites/mutants" / mutant["name"]
    backend = "simd" if mutant["file"].startswith("kernels/simd/") else "emulator"
    flags = ["--backend", backend, "--golden", ROOT / "golden", "--fail-fast", "--json"]
    baseline = {"SAMEBITS_SIMD": "baseline"}
    done = run("check", mutant["op"], *flags, program=program, status=None, env=baseline)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def test_the_control_passes():
    report = run_quick_tier(CONTROL)
    assert report["complete"]
    assert report["failed"] == 0


@pytest.mark.parametrize("mutant", MUTANTS, ids=lambda mutant: mutant["name"])
def test_the_quick_tier_kills(mutant):
    report = run_quick_tier(mutant)
    assert report["failed"] == 1, "it survived, so a case is missing"
    failure = report["failures"][0]
    assert failure["odd_one_out"] == "kernel"
    row = f"| {mutant['fault']} | `{failure['case']}` |"
    assert row in TABLE.splitlines(), f"suites/mutants/README.md should have the row\n{row}"


def test_the_table_lists_no_others():
    assert len(MUTANTS) >= 25
    assert sum(line.endswith("` |") for line in TABLE.splitlines()) == len(MUTANTS)
