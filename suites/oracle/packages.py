"""Installs a framework into a folder of its own, whose bin/python can then import it."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from suites.oracle.absent_libraries import fill_in
from suites.oracle.layout import HOME

# The starts of the names of conda packages that no kernel of PyTorch's own needs. cuBLAS stays,
# so that a test can show what a matmul meets.
LEFT_OUT = (
    *("libcudnn", "libcudss", "libcufft", "libcufile", "libcurand", "libcusolver"),
    *("libcusparse", "cudnn", "cusparselt", "libmagma", "magma", "nccl", "libnvshmem"),
    *("triton", "libllvm", "libnvjitlink", "cuda-nvcc", "cuda-nvvm", "cuda-nvdisasm"),
)

# What a wheel of PyTorch needs to be imported, apart from NVIDIA's libraries.
WHEEL_DEPENDENCIES = ("numpy", "typing-extensions", "sympy", "filelock", "fsspec", "jinja2")


def _once(name: str, install: Callable[[Path], None]) -> Path:
    home = HOME / name
    if not (home / "installed").exists():
        print(f"installing {name}", flush=True)
        shutil.rmtree(home, ignore_errors=True)
        HOME.mkdir(parents=True, exist_ok=True)
        install(home)
        (home / "installed").touch()
    return home


def site_packages(home: Path) -> Path:
    return next(home.glob("lib/python3.*/site-packages")).resolve()


def _fill_in_for_torch(home: Path, folder: Path) -> None:
    libraries = {file.resolve() for file in (site_packages(home) / "torch/lib").glob("*.so")}
    fill_in(sorted(libraries), folder)


def _micromamba(*arguments: str | Path) -> str:
    # The solver refuses a CUDA build on a machine without a driver, unless it is told of one.
    variables = {"CONDA_OVERRIDE_CUDA": "13.0", "MAMBA_ROOT_PREFIX": str(HOME / "mamba")}
    command = ["micromamba", *arguments, "--yes", "--quiet"]
    done = subprocess.run(command, env=os.environ | variables, stdout=subprocess.PIPE, check=False)
    if done.returncode != 0:
        raise OSError(f"micromamba failed: {done.stdout.decode()}")
    return done.stdout.decode()


def from_conda_forge(name: str, specification: str) -> Path:
    def install(home: Path) -> None:
        channel = ["--override-channels", "--channel=conda-forge"]
        solved = _micromamba(
            "create", "--prefix", home, *channel, specification, "numpy", "--dry-run", "--json"
        )
        packages = json.loads(solved)["actions"]["LINK"]
        urls = [entry["url"] for entry in packages if not entry["name"].startswith(LEFT_OUT)]
        listed = HOME / f"{name}.txt"
        listed.write_text("\n".join(["@EXPLICIT", *urls, ""]))
        _micromamba("create", "--prefix", home, "--no-pyc", "--file", listed)
        _fill_in_for_torch(home, home / "lib")
        _micromamba("clean", "--tarballs")

    return _once(name, install)


def from_pypi(name: str, requirement: str) -> Path:
    def install(home: Path) -> None:
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", home], check=True)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--target"]
        pip += [str(site_packages(home)), "--disable-pip-version-check"]
        subprocess.run([*pip, *WHEEL_DEPENDENCIES], check=True)
        subprocess.run([*pip, "--no-deps", "--upgrade", requirement], check=True)
        if requirement.startswith("torch"):
            _fill_in_for_torch(home, site_packages(home) / "torch/lib")

    return _once(name, install)
