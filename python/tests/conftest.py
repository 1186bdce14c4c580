"""ci/test-python runs these on the wheel. They hold the module to the command that it came with."""

import json
import os
import subprocess
from pathlib import Path

import pytest

pytest_plugins = ["pytester"]
PROGRAM = Path(os.environ.get("SAMEBITS_BUILD", Path(__file__).parents[2] / "build"), "samebits")


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command():
    """Runs it with --json, and returns the report."""

    def run(*arguments):
        words = [PROGRAM, *map(str, arguments), "--json"]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        assert done.returncode in (0, 1), done.stderr
        return json.loads(done.stdout)

    return run
