"""The HDF5 file of one test's goldens. `samebits diff` reads it too."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from samebits._arrays import NUMPY_DTYPES, Array, bytes_of

FORMAT_VERSION = 1

_DTYPES = {
    **NUMPY_DTYPES,
    "complex64": np.dtype(np.complex64),
    "complex128": np.dtype(np.complex128),
}


def _h5py() -> Any:
    try:
        import h5py
    except ImportError as error:
        raise ImportError("the golden fixture needs h5py: pip install h5py") from error
    return h5py


def _digest(array: Array) -> bytes:
    return hashlib.sha256(bytes_of(array).data).hexdigest().encode()


def _stored_form(array: Array) -> tuple[str, Array]:
    """The attribute `dtype`, and the elements in a type that every reader of HDF5 keeps intact."""
    name = next((name for name, dtype in _DTYPES.items() if dtype == array.dtype), array.dtype.name)
    if name in _DTYPES and name not in ("bf16", "bool"):
        return name, array
    if array.dtype.type is np.void:
        name = array.dtype.str  # NumPy does not know its own name "void16"
    return name, array.view(f"{'u' if array.itemsize in (1, 2, 4, 8) else 'V'}{array.itemsize}")


def _read_dataset(dataset: Any) -> Array:
    name = dataset.attrs["dtype"].decode()
    array = np.asarray(dataset[()]).view(_DTYPES.get(name, name))
    if _digest(array) != dataset.attrs["sha256"]:
        raise ValueError(f"the SHA-256 of {dataset.name} is not the one that was stored")
    return array


def read_goldens(path: Path) -> dict[str, Array]:
    """Raises ValueError if the file is damaged."""
    try:
        with _h5py().File(path, "r") as file:
            if (version := file.attrs["samebits_test_goldens"]) != FORMAT_VERSION:
                raise ValueError(f"its format is {version}, and this samebits has {FORMAT_VERSION}")
            return {name: _read_dataset(dataset) for name, dataset in file.items()}
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"cannot read the goldens in {path}: {error}") from error


def write_goldens(path: Path, goldens: Mapping[str, Array]) -> None:
    """Replaces the file in one step. Equal goldens give equal bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.stem}.{os.getpid()}.partial")
    try:
        with _h5py().File(partial, "w") as file:
            file.attrs["samebits_test_goldens"] = FORMAT_VERSION
            for name, array in sorted(goldens.items()):
                dtype, stored = _stored_form(array)
                dataset = file.create_dataset(name, data=stored, track_times=False)
                dataset.attrs["dtype"] = np.bytes_(dtype)
                dataset.attrs["sha256"] = np.bytes_(_digest(array))
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
