"""A plug-in that was built against any version of plugin.h still loads, and reads its calls."""

import json
from pathlib import Path

import pytest

from suites.support.harness import ROOT, run

FIXTURES = ROOT / "suites/fixtures"
SWEEP = {
    "ops": ["multinomial"],
    "rules": ["torch-2.14", "torch-2.16"],
    "shapes": [[3, 5]],
    "strides": [[1, 3]],
    "inputs": ["ones"],
    "caps": [1],
}


@pytest.mark.parametrize(
    ("headers", "reasons"),
    [
        (
            FIXTURES / "plugin-version-1",
            ["torch-2.14: f32 of 3 rows, first 1, 3 outputs", "does not declare their op"],
        ),
        (
            ROOT / "include",
            [f"torch-{v}: weights is f32 of 3 rows, first 1, stride 3" for v in ("2.14", "2.16")],
        ),
    ],
    ids=["version 1", "current"],
)
def test_a_plugin_reads_the_inputs_as_its_version_lays_them_out(headers, reasons):
    source = FIXTURES / "echoing_plugin.c"
    run("-shared", "-fPIC", f"-I{headers}", source, "-o", "plugin.so", program="cc")
    Path("suite.json").write_text(json.dumps({"sweeps": [SWEEP]}))
    done = run("check", "--suite", "suite.json", "--plugin", "plugin.so", status=3)
    for reason in reasons:
        assert reason in done.stdout
