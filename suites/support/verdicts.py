"""Runs the programs of suites/fixtures/programs/verdicts.cu."""

import json
from pathlib import Path

from suites.support.harness import BUILD, ROOT, run

VERDICTS = BUILD / "suites/programs/verdicts"
SOURCE = ROOT / "suites/fixtures/programs/verdicts.cu"
TWO_GPUS = ("--gpu", "a100,h100-sxm")
TWO_ORDERS = ("--orders", 2)


def judge(*flags_and_command, status, **options):
    """The JSON report of `run`, with what it printed under `stdout` and `text`."""
    done = run("run", "--report", "report.json", *flags_and_command, status=status, **options)
    return {
        **json.loads(Path("report.json").read_text()),
        "stdout": done.stdout,
        "text": done.stderr,
    }


def lines_marked(mark):
    lines = enumerate(SOURCE.read_text().splitlines(), 1)
    return [number for number, line in lines if line.endswith(f"// [{mark}]")]
