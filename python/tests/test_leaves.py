"""Data that is easy to pass over counts in Python as it does in the command."""

import collections
import pickle
from typing import Any

import h5py
import numpy as np
import pytest

from samebits import assert_same_bits, diff

X = np.arange(8, dtype=np.float32)


class Scaled(dict[str, Any]):
    def __init__(self, scale: Any) -> None:
        super().__init__(w=X)
        self._scale = scale


def test_a_private_tensor_counts_and_a_private_number_is_listed():
    assert_same_bits(Scaled(X), Scaled(X.copy()))
    found = diff(Scaled(X), Scaled(X + 1))
    assert (found.equal, found.details["key"], found.mismatches) == (False, "_scale", 8)
    found = diff(Scaled(1), Scaled(2))
    assert found.equal
    assert found.details["values"] == [
        {"key": "_scale", "left": "1", "right": "2", "counts": False}
    ]


def test_a_state_dict_equals_a_plain_dict_of_its_tensors():
    state = collections.OrderedDict(w=X)
    vars(state)["_metadata"] = collections.OrderedDict({"": {"version": 1}})
    assert_same_bits(state, {"w": X}, all_values=True)


@pytest.mark.parametrize(
    ("left", "right", "is_equal"),
    [
        (X, X, True),
        (X, X + 1, False),
        (X, 1.0, False),
        (["a", "b"], ["a", "c"], False),
        (X, None, True),
        (1.0, 2.0, True),
    ],
)
def test_an_hdf5_attribute_counts_if_it_is_an_array_that_both_sides_have(left, right, is_equal):
    with h5py.File("a.h5", "w") as a, h5py.File("b.h5", "w") as b:
        for file, scale in ((a, left), (b, right)):
            file["w"] = X
            if scale is not None:
                file["w"].attrs["scale"] = scale
        assert diff(a, b).equal == is_equal


@pytest.mark.parametrize("dtype", ["U2", "S2", "O"])
def test_an_array_of_strings_is_compared(dtype):
    left, right = ({"w": X, "names": np.array(["a", last], dtype)} for last in ("bc", "bd"))
    assert_same_bits(left, left)
    found = diff(left, right)
    assert (found.equal, found.details["key"]) == (False, "names")
    if dtype != "O":
        np.savez("left.npz", **left)
        assert_same_bits("left.npz", left)
        assert diff("left.npz", right).cause == "bytes"


def test_numpy_scalars_equal_their_saved_copies(tmp_path):
    held: dict[str, Any] = {"w": X, "best": np.float32(0.1), "step": np.int64(3)}
    (tmp_path / "held.pkl").write_bytes(pickle.dumps(held))
    np.savez(tmp_path / "held.npz", **held)
    for name in ("held.pkl", "held.npz"):
        assert diff(held, tmp_path / name, all_values=True).equal
        assert not diff(tmp_path / name, {**held, "step": np.int64(4)}, all_values=True).equal
