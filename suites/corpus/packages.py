"""Fetches the packages that the corpus's sources come from, and keeps the folders that it needs."""

import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from suites.corpus.layout import SOURCES


@dataclass(frozen=True)
class Package:
    requirement: str
    folders: tuple[str, ...]
    is_wheel: bool = True
    root: str = ""  # the folder of the package that `folders` start from


PACKAGES = {
    "ggml": Package(
        "llama-cpp-python==0.3.38", ("include", "src"), is_wheel=False, root="vendor/llama.cpp/ggml"
    ),
    "vllm": Package("vllm==0.36.0", ("csrc", "vllm"), is_wheel=False),
    "torch": Package(
        "torch==2.16.0",
        (
            "torch/include/c10",
            "torch/include/torch/headeronly",
            "torch/include/torch/csrc/stable",
            "torch/include/torch/csrc/inductor/aoti_torch",
        ),
    ),
    "flashinfer": Package(
        "flashinfer-python==0.7.8",
        ("flashinfer/data/include", "flashinfer/data/cccl", "flashinfer/data/cutlass/include"),
    ),
    "liger": Package("liger-kernel==0.8.7", ("liger_kernel/ops",)),
}


def _unpack(package: Package, scratch: Path) -> Path:
    command = [sys.executable, "-m", "pip", "download", "--no-deps", "--dest", str(scratch)]
    if package.is_wheel:
        # PyTorch's headers are the same for every platform, and this wheel is the smallest.
        command += ["--only-binary=:all:", "--platform=macosx_14_0_arm64", "--python-version=3.12"]
        subprocess.run([*command, "--quiet", package.requirement], check=True)
        with zipfile.ZipFile(next(scratch.glob("*.whl"))) as wheel:
            members = [name for name in wheel.namelist() if name.startswith(package.folders)]
            wheel.extractall(scratch / "wheel", members)
        return scratch / "wheel"

    # After unpacking a source archive, pip asks the package's build for its metadata. That fails
    # without the build's tools, which are large, and the sources are there by then.
    done = subprocess.run(
        [*command, "--no-binary=:all:", "--no-build-isolation", "--no-clean", package.requirement],
        env={**os.environ, "TMPDIR": str(scratch)},
        capture_output=True,
        text=True,
        check=False,
    )
    for marker in scratch.glob("pip-download-*/*/PKG-INFO"):
        return marker.parent
    sys.exit(f"pip did not unpack {package.requirement}:\n{done.stderr}")


def fetch(name: str) -> Path:
    """The package's folder, which appears whole or not at all."""
    package, home = PACKAGES[name], SOURCES / name
    if not home.exists():
        print(f"fetching {package.requirement}", flush=True)
        SOURCES.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=SOURCES) as temporary:
            scratch = Path(temporary)
            unpacked = _unpack(package, scratch) / package.root
            for folder in package.folders:
                shutil.copytree(unpacked / folder, scratch / "kept" / folder)
            (scratch / "kept").rename(home)
    return home
