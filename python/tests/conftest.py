"""ci/test-python runs these on the wheel. They hold the module to the command that it came with."""

import functools
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

import samebits.kernels

pytest_plugins = ["pytester"]
PROGRAM = Path(os.environ.get("SAMEBITS_BUILD", Path(__file__).parents[2] / "build"), "samebits")


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True, scope="session")
def _with_the_builds_nvcc():
    cache = PROGRAM.with_name("CMakeCache.txt").read_text()
    os.environ.setdefault("SAMEBITS_NVCC", re.findall(r"^SAMEBITS_NVCC:\w+=(.*)", cache, re.M)[0])


@pytest.fixture
def kernel():
    """Loads one of kernels.cu by its name."""
    return functools.partial(samebits.kernels.load, Path(__file__).with_name("kernels.cu"))


@pytest.fixture
def command():
    """Runs it with --json, and returns the report."""

    def run(*arguments):
        words = [PROGRAM, *map(str, arguments), "--json"]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        assert done.returncode in (0, 1), done.stderr
        return json.loads(done.stdout)

    return run
