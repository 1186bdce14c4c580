"""Holds the readers to the real writers: whichever element changes, `diff` finds it."""

import io
import pickle
import zipfile
from pathlib import Path
from typing import Any

import h5py
import ml_dtypes
import numpy as np
import pytest
from safetensors import numpy as safetensors

from suites.support.containers import (
    NUMBERS,
    RECORD,
    Array,
    flattened,
    in_random_order,
    random_container,
)
from suites.support.harness import run

SEEDS = [
    pytest.param(range(3), id="first"),
    pytest.param(range(3, 30), id="rest", marks=pytest.mark.slow),
]
ML_DTYPES = [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, ml_dtypes.int4]
NUMPY_DTYPES = [*NUMBERS, *ML_DTYPES, RECORD, "S3", "U2", "O", "M8[s]", "m8[ns]"]


def any_pickled_form(array: Array, rng: np.random.Generator) -> Any:
    form = rng.integers(6)
    if array.dtype == bool and form < 3:
        return np.ma.array(np.ones(array.shape), mask=array)
    if array.dtype.kind in "iuf" and array.dtype.isbuiltin == 1 and form < 3:
        return [np.ma.array(array), array.tobytes(), list(map(np.array, array.ravel()))][form]
    return in_random_order(array, rng)


def hdf5_form(array: Array, rng: np.random.Generator) -> tuple[Array, str]:
    """The elements, and whether to store them as an attribute, in chunks or contiguously."""
    form = rng.choice(["attribute", "chunks", "contiguous"] if array.ndim else ["contiguous"])
    if array.dtype.kind in "SO":
        array = array.reshape(array.shape or 1)  # a lone string would be plain text
    if array.dtype.kind == "O":
        array = array.astype(str).astype(h5py.string_dtype())
    return array, form


def write_group(group: h5py.Group, container: dict[str, Any]) -> None:
    for name, member in container.items():
        if isinstance(member, dict):
            write_group(group.create_group(name), member)
        elif member[1] == "attribute":
            group.attrs[name] = member[0]
        else:
            group.create_dataset(
                name, data=member[0], compression=4 if member[1] == "chunks" else None
            )


def write_hdf5(file: Any, container: dict[str, Any]) -> None:
    with h5py.File(file, "w") as root:
        root["always"] = np.ones(1)
        write_group(root, container)


def write_keras(file: Any, container: dict[str, Any]) -> None:
    write_hdf5(weights := io.BytesIO(), container)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.weights.h5", weights.getvalue())


def write_one_by_one(file: Any, container: dict[str, Any]) -> None:
    writers = [np.save, np.savez, lambda file, array: pickle.dump(array, file), np.savez]
    for index, array in enumerate(flattened(container).values()):
        writers[index % len(writers)](buffer := io.BytesIO(), array)
        file.write(buffer.getvalue())


def write_safetensors(file: Any, container: dict[str, Any]) -> None:
    file.write(safetensors.save(flattened(container)))


def pickler(protocol: int) -> tuple[Any, ...]:
    return NUMPY_DTYPES, any_pickled_form, lambda file, each: pickle.dump(each, file, protocol)


def npz_writer(save: Any) -> tuple[Any, ...]:
    return NUMPY_DTYPES, in_random_order, lambda file, each: save(file, **flattened(each))


HDF5_DTYPES = [*NUMBERS, RECORD, "S3", "O", "V3"]
WRITERS = {
    **{f"pickle-{protocol}": pickler(protocol) for protocol in (2, 4, 5)},
    "npz": npz_writer(np.savez),
    "npz-deflated": npz_writer(np.savez_compressed),
    "end-to-end": (NUMPY_DTYPES, in_random_order, write_one_by_one),
    "hdf5": (HDF5_DTYPES, hdf5_form, write_hdf5),
    "keras": (HDF5_DTYPES, hdf5_form, write_keras),
    "safetensors": ([*NUMBERS, *ML_DTYPES[:3]], lambda array, _: array, write_safetensors),
}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("seeds", SEEDS)
def test_one_changed_element_is_found_and_a_copy_is_equal(writer: str, seeds: range) -> None:
    dtypes, dress, write = WRITERS[writer]
    for seed in seeds:
        for name in ("original", "copy", "changed"):
            container = random_container(
                seed, dtypes, dress, changed=name == "changed", only_dicts="pickle" not in writer
            )
            with Path(f"{name}{seed}").open("w+b") as file:
                write(file, container)
        run("diff", f"original{seed}", f"copy{seed}", "--all")
        run("diff", f"original{seed}", f"changed{seed}", status=1)
