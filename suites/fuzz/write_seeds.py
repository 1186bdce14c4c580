"""Writes small valid files, from which the fuzzers start, into a folder for each parser."""

import json
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import torch


def place(parser, name):
    folder = Path(sys.argv[1], parser)
    folder.mkdir(parents=True, exist_ok=True)
    return folder / name


array = np.arange(6, dtype=">f4").reshape(2, 3)
tensor = torch.arange(12.0).reshape(3, 4)
contents = {"a": [tensor.T, tensor[1:, ::2]], 1: torch.ones(2, dtype=torch.uint16), "n": array.T}

for index, each in enumerate([array, array.T, array.astype("c8")]):
    np.save(place("npy", f"{index}.npy"), each)
for protocol in (2, 4, 5):
    place("pickle", f"{protocol}.pkl").write_bytes(pickle.dumps([array, tensor], protocol))
torch.save(contents, place("pickle", "legacy.pt"), _use_new_zipfile_serialization=False)
torch.save(contents, place("zip", "zip.pt"))
zipfile.ZIP64_LIMIT = 0
with (
    zipfile.ZipFile(place("zip", "zip.pt")) as plain,
    zipfile.ZipFile(place("zip", "zip64.pt"), "w", zipfile.ZIP_DEFLATED) as deflated,
):
    for member in plain.namelist():
        deflated.writestr(member, plain.read(member))
header = json.dumps({"a": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}}).encode()
place("safetensors", "a").write_bytes(len(header).to_bytes(8, "little") + header + bytes(24))
torch.set_printoptions(threshold=1, edgeitems=1)
place("printed", "tensor").write_text(repr(torch.arange(105.0).reshape(3, 5, 7)))

root = Path(__file__).resolve().parents[2]
for name in ("faults", "features"):
    command = [sys.argv[2], "-std=c++20", "-lineinfo", "-arch=compute_80", "-ptx", "-o", "-"]
    ptx = subprocess.check_output(
        [*command, root / f"suites/fixtures/kernels/{name}.cu"], text=True
    )
    header, *kernels = ptx.split(".visible .entry")
    for index, kernel in enumerate(kernels):
        place("ptx", f"{name}{index}").write_text(f"{header}.visible .entry{kernel}")
