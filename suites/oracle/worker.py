"""Answers the cases of an export with a framework's kernels. It runs under `samebits run`.

worker.py pytorch|paddle FOLDER [LIBRARY]
"""

import ctypes
import json
import sys
import types
from pathlib import Path
from typing import Any

import numpy as np

# The package's compiled module is for one Python, and each build brings its own. The adapter needs
# that module only for its annotations.
placeholder = types.ModuleType("samebits._native")
placeholder.__getattr__ = lambda name: object if name[0] != "_" else None
sys.modules["samebits._native"] = placeholder
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))

from samebits import Adapter, Call, Output, to_torch  # noqa: E402
from samebits._arrays import bytes_of, to_numpy  # noqa: E402
from samebits.adapters import PyTorch  # noqa: E402


class InputFile:
    """What a Call reads its input from."""

    def __init__(self, folder: Path, description: dict[str, str]) -> None:
        self._array = np.load(folder / description["file"])
        self.shape, self.dtype = self._array.shape, description["dtype"]

    def read_into(self, destination: np.ndarray) -> None:
        destination[:] = bytes_of(self._array)


class PaddleHeaders(Adapter):
    """The samplers of headers/paddle.cu."""

    class Request(ctypes.Structure):
        _fields_ = (
            ("op", ctypes.c_char_p),
            ("dtype", ctypes.c_char_p),
            ("elements", ctypes.c_int64),
            ("reals", ctypes.c_double * 2),
            ("low", ctypes.c_int64),
            ("high", ctypes.c_int64),
            ("seed", ctypes.c_uint64),
            ("offset", ctypes.c_uint64),
        )

    def __init__(self, library: str) -> None:
        self._sample = ctypes.CDLL(library).sample
        self._sample.argtypes = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)
        self._sample.restype = ctypes.c_bool

    def compute(self, call: Call) -> Output:
        out = np.empty(call.shape, call.numpy_dtype)
        request = self.Request(call.op.encode(), call.dtype.encode(), out.size)
        request.seed, request.offset = call.seed, call.offset
        if call.op in ("random", "randint"):
            request.low, request.high = call.params.get("low", 0), call.params["high"]
        else:
            names = [name for name in ("low", "high", "mean", "std", "rate") if name in call.params]
            request.reals = tuple(call.params[name] for name in names)
        if not self._sample(ctypes.byref(request), out.ctypes.data, out.nbytes):
            raise RuntimeError("the launch failed")
        return Output(out, request.offset)


def answer(adapter: Adapter, case: dict[str, Any], folder: Path) -> None:
    fields = ("name", "op", "dtype", "params", "rules", "cap", "seed", "offset")
    call = Call(
        **{field: case[field] for field in fields},
        shape=tuple(case["shape"]),
        strides=tuple(case["strides"] or ()),
        part=None,
        source=case["input"] and InputFile(folder, case["input"]),
    )
    result = folder / case["output"]["file"]
    try:
        tensor, offset = adapter.compute(call)
        array = np.asarray(to_numpy(tensor), order="C")
        np.save(result, array.view(np.uint16) if case["output"]["dtype"] == "bf16" else array)
        notes = {"offset_after": offset}
    except NotImplementedError as error:
        notes = {"skipped": str(error)}
    result.with_suffix(".json").write_text(json.dumps(notes))


def round_trip(folder: Path) -> None:
    """Saves PyTorch's state after a draw, and draws on from that state and from samebits'."""
    import torch

    def draw_next(name: str) -> None:
        np.save(folder / name, torch.empty(300, device="cuda").normal_().cpu().numpy())

    first = json.loads((folder / "first.json").read_text())
    torch.manual_seed(first["seed"])
    torch.empty(first["elements"], dtype=torch.float64, device="cuda").uniform_()
    torch.save({"cuda": torch.cuda.get_rng_state()}, folder / "theirs.pth")
    draw_next("continued.npy")
    torch.manual_seed(0)
    torch.cuda.set_rng_state(to_torch((folder / "ours.bin").read_bytes()))
    draw_next("resumed.npy")


def pytorch(library: str | None = None) -> Adapter:
    adapter = PyTorch("cuda")
    if library:
        ctypes.CDLL(library).replace_samplers()
    return adapter


def main(framework: str, folder: Path, *library: str) -> None:
    adapter = {"pytorch": pytorch, "paddle": PaddleHeaders}[framework](*library)
    for case in json.loads((folder / "cases.json").read_text())["cases"]:
        try:
            answer(adapter, case, folder)
        except Exception:
            print(f"while computing {case['name']}:", file=sys.stderr)
            raise
    if (folder / "state").exists():
        round_trip(folder / "state")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), *sys.argv[3:])
