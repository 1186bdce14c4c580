"""Runs the manual's commands outside the checkout, and looks at what they installed."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from suites.support.manual import examples

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / "build/tools"
H100_TAIL = "[-0.6969676, -0.77800596, 0.32665572]"
GEN = ["gen", "randn", "--shape=9483264", "--seed=1", "--gpu=h100-sxm", "--slice=-3:"]
GLIBC = re.compile(r"(libc|libm|libdl|librt|libpthread|ld-linux[-\w]*)\.so\.\d")


def _builders_environment():
    """The user's own, for pip's settings, with what lets a copy of the tree build in seconds."""
    text = (ROOT / "build/CMakeCache.txt").read_text()
    cached = dict(re.findall(r"^(\w+):\w+=(.*)$", text, re.MULTILINE))
    ours = ("PYTHON", "SAMEBITS_", "VIRTUAL_ENV", "PYTEST_")
    return {name: value for name, value in os.environ.items() if not name.startswith(ours)} | {
        "checkout": str(ROOT),
        "CUDA_HOME": str(Path(cached["SAMEBITS_NVCC"]).parents[1]),
        "CXX": cached["CMAKE_CXX_COMPILER"],
        "CUDA_VISIBLE_DEVICES": "",
        "PIP_NO_COMPILE": "0",  # pip reads this backwards: it turns compiling off
        "SAMEBITS_KERNELS_FROM": str(ROOT / "build"),
        "SKBUILD_BUILD_DIR": "build",
    }


def shell(script, folder, **variables):
    environment = _builders_environment() | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(
        ["bash", "-euc", script],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-6000:]
    return done.stdout


def example(page, heading):
    (script,) = examples(page, "sh", heading)
    return script


def build_in_a_copy(folder, heading):
    """Follows a section of the manual, and removes the sources. Returns the prefix."""
    copy, prefix = folder / "copy", folder / "a prefix"
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, copy / name)
    shell(example("guides/install.md", heading), copy, prefix=prefix)
    for tarball in copy.glob("build/packages/*.tar.gz"):
        shutil.move(tarball, folder)
    shutil.rmtree(copy)
    return prefix


def run(program, *arguments, status=0, hide_gpus=True):
    """With an empty environment, in the current folder."""
    done = subprocess.run(
        [program, *map(str, arguments)],
        env={"CUDA_VISIBLE_DEVICES": ""} if hide_gpus else {},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == status, (done.stdout[-3000:], done.stderr)
    return done


def assert_needs_only_glibc(binary):
    dynamic = subprocess.check_output(["readelf", "--dynamic", binary], text=True)
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)
    assert needed
    assert [name for name in needed if not GLIBC.fullmatch(name)] == []


def assert_checks_and_predicts(program, *flags):
    assert_needs_only_glibc(program)
    report = json.loads(run(program, "check", *flags, "--json").stdout)
    assert (report["failed"], report["golden_folder"], report["without_golden"]) == (0, None, 0)
    assert report["passed"] > 100
    assert H100_TAIL in run(program, *GEN).stdout
    return report


def assert_has_the_commands_files(prefix):
    copies = {
        "completions/samebits.bash": "share/bash-completion/completions/samebits",
        "completions/_samebits": "share/zsh/site-functions/_samebits",
        "NOTICE": "share/doc/samebits/NOTICE",
    }
    for header in ROOT.glob("include/samebits/*"):
        copies[header.relative_to(ROOT)] = header.relative_to(ROOT)
    for source, copy in copies.items():
        assert (prefix / copy).read_bytes() == (ROOT / source).read_bytes()
