"""A Triton script under `samebits run`, with Triton's own compiler, driver code and launcher."""

import json
import sys
from pathlib import Path

from suites.support.harness import ROOT, run

SCRIPT = ROOT / "suites/fixtures/programs/triton_rows.py"


def judge(folder, *arguments, status):
    report = folder / "report.json"
    done = run("run", "--report", report, "--", sys.executable, SCRIPT, *arguments, status=status)
    return done.stdout, json.loads(report.read_text())


def test_a_triton_script_runs_unedited(tmp_path):
    printed, report = judge(tmp_path, 100, status=0)
    assert printed == f"{[float(sum(range(100 * row, 100 * row + 100))) for row in range(3)]}\n"
    assert report["launches"] == 1


def test_a_fault_names_the_line_of_python(tmp_path):
    (finding,) = judge(tmp_path, 101, status=1)[1]["findings"]
    assert (finding["kernel"], Path(finding["file"])) == ("row_sums", SCRIPT)
    assert "tl.load" in SCRIPT.read_text().splitlines()[finding["line"] - 1]
