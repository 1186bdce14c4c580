"""Declares a user's kernel in a suite, for the tests of the gate."""

import json
import os
import shutil
from pathlib import Path

import h5py
import numpy as np

from suites.support.harness import ROOT, report, run, sha256

KERNELS = ROOT / "suites/fixtures/kernels"
NVCC = Path(os.environ.get("SAMEBITS_CUDA_BIN", "/usr/local/cuda/bin"), "nvcc")
DTYPES = {"float16": "f16", "float32": "f32", "float64": "f64", "int32": "i32"}
DTYPES |= {"int64": "i64", "uint32": "u32"}


def compiled(source, folder, architecture=75):
    ptx = folder.mktemp("ptx") / f"{source.stem}.ptx"
    flags = ["-std=c++20", "-lineinfo", f"-arch=compute_{architecture}", "-ptx"]
    run(*flags, source, "-o", ptx, program=NVCC)
    return ptx


def marked_lines(source, mark):
    """The lines that end in a comment with the mark in capitals."""
    lines = enumerate(source.read_text().splitlines(), 1)
    return [number for number, line in lines if line.endswith(f"// {mark.upper()}")]


def declaration(file, entry, *arguments, **keys):
    kernel = {"file": str(file), "entry": entry, "arguments": arguments, "grid": 1, "block": 32}
    return kernel | keys


def suite_of(*kernels):
    Path("suite.json").write_text(json.dumps({"kernels": kernels}))
    return ["--suite", "suite.json"]


def suite(file, entry, *arguments, **keys):
    return suite_of(declaration(file, entry, *arguments, **keys))


def output(*shape, dtype="f32", **keys):
    return {"output": dtype, "shape": shape, **keys}


def given(array):
    name = f"{sha256(array.tobytes())[:8]}.npy"
    np.save(name, array)
    return {"input": DTYPES[array.dtype.name], "shape": array.shape, "file": name}


def recorded(flags):
    """The one golden that a kernel gives, as its stored elements and its digest."""
    shutil.rmtree("goldens", ignore_errors=True)
    run("golden", "update", *flags, "--golden", "goldens")
    (path,) = Path("goldens").glob("*.h5")
    with h5py.File(path) as file:
        (dataset,) = file.values()
        return dataset[()], dataset.attrs["sha256"].decode()


def assert_gives(wanted, file, entry, *arguments, value=None, **keys):
    out = output(*wanted.shape, dtype=DTYPES[wanted.dtype.name])
    out |= {} if value is None else {"value": value}
    flags = suite(file, entry, out, *arguments, held_to="golden", **keys)
    assert recorded(flags)[1] == sha256(wanted.tobytes())


def only_problem(flags):
    (failure,) = report("check", *flags, status=1)["failures"]
    return failure["problem"]
