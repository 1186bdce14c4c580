import collections
import dataclasses
import datetime
import functools
import pickle
import threading
from pathlib import Path

import h5py
import ml_dtypes
import numpy as np
import pytest

from samebits import Generator, assert_same_bits, diff, identify

ONES = np.ones((3, 4), np.float32)


def changed(array, index, bits):
    result = array.copy()
    result.reshape(-1).view(f"u{array.itemsize}")[index] = bits
    return result


@pytest.mark.parametrize(
    ("left", "right", "cause"),
    [
        (np.float32([0]), np.float32([-0.0]), "signed-zero"),
        (changed(ONES, 2, 0x7FC00000), changed(ONES, 2, 0x7FC00001), "nan-payload"),
        (ONES, changed(ONES, 5, 0x3F800001), "rounding"),
        (ONES, ONES.view(np.int32), "dtype"),
        (ONES.astype(ml_dtypes.bfloat16), ONES.astype(ml_dtypes.bfloat16).view(np.uint16), "dtype"),
        (np.zeros(2, ml_dtypes.float8_e5m2), np.zeros(2, ml_dtypes.float8_e4m3fn), "dtype"),
        (np.complex64([1j]), np.float32([[0, 1]]), "dtype"),
        (np.complex64([0]), np.complex64([complex(0, -0.0)]), "signed-zero"),
        (ONES, ONES.reshape(4, 3), "shape"),
        (np.float32(1), np.float32([1]), "shape"),
        (np.zeros((0, 2)), np.zeros((2, 0)), "shape"),
    ],
)
def test_what_equal_values_hide(left, right, cause):
    assert diff(left, right).cause == cause
    with pytest.raises(AssertionError, match=f"\n{cause}: "):
        assert_same_bits(left, right)


def test_how_an_array_is_stored_does_not_matter():
    array = changed(
        np.arange(12, dtype=np.float32).reshape(3, 4), 1, 0x7F800001
    )  # a signalling NaN
    swapped = array.byteswap().view(">f4")
    read_only = np.frombuffer(array.tobytes(), np.float32).reshape(3, 4)
    for other in (np.asfortranarray(array), np.repeat(array, 2, 1)[:, ::2], swapped, read_only):
        assert_same_bits(array, other)
    assert_same_bits(np.zeros((0, 2)), np.zeros((0, 2)))


def test_the_report_is_the_commands(command):
    left, right = (Generator(42, gpu=gpu).normal(300_000, std=2) for gpu in ("a100", "h100-sxm"))
    np.save("left.npy", left)
    np.save("right.npy", right)
    found = diff(left, Path("right.npy"), op="randn", seed=42, std=2)
    assert (found.equal, found.cause, found.first_index) == (False, "grid-cap", 256 * 864)
    assert found.details == command(
        "diff", "left.npy", "right.npy", "--op=randn", "std=2", "--seed=42"
    )
    assert "op= and seed= can prove it" in str(diff(left, right))


def test_categories_are_explained_given_the_shape_of_their_weights():
    left, right = (
        Generator(seed, rules="torch-2.14").multinomial(np.ones((4, 50), "f4"), 3)
        for seed in (1, 2)
    )
    call = {"seed": 1, "shape": (4, 50), "samples": 3}
    assert diff(left, right, op="multinomial", **call).cause == "seed"
    assert identify("multinomial", left, **call).caps


def test_containers_are_compared_key_by_key():
    left = {"step": 3, "layers": [{"w": ONES}, {"w": ONES}], "extra": ONES}
    right = {"step": 4, "layers": [{"w": ONES}, {"w": -ONES}]}
    found = diff(left, right).details
    assert [tensor["key"] for tensor in found["tensors"]] == ["step", "layers/1/w"]
    assert (found["compared"], found["only_left"]) == (3, ["extra"])
    np.savez_compressed("saved.npz", a=ONES, b=-ONES)
    assert_same_bits("saved.npz", {"b": -ONES, "a": ONES, "step": 3})
    with pytest.raises(AssertionError, match="the keys differ"):
        assert_same_bits({"a": ONES}, {"b": ONES})


@pytest.mark.parametrize(
    ("left", "right"), [(0.1 + 0.2, 0.3), (0.0, -0.0), (1, 1.0), (True, 1), (2**100, 2**100 + 1)]
)
def test_a_plain_number_is_not_passed_over(left, right):
    assert_same_bits({"w": ONES, "loss": left}, {"w": ONES, "loss": left})
    assert not diff({"w": ONES, "loss": left}, {"w": ONES, "loss": right}).equal


@pytest.mark.parametrize(
    ("action", "error", "words"),
    [
        (lambda: diff(["text"], ["text"]), TypeError, "holds no array"),
        (lambda: diff({}, {}), TypeError, "holds no array"),
        (lambda: diff(np.array([None]), ONES), TypeError, "does not hold numbers"),
        (lambda: diff({1: ONES, "1": ONES}, ONES), ValueError, "read the same"),
        (lambda: diff(ONES, "absent.npy"), ValueError, "absent.npy"),
        (lambda: diff(ONES, ONES, op="randn"), TypeError, "both op and seed"),
        (lambda: assert_same_bits(ONES, ONES, rtol=1e-5), TypeError, "rtol"),
        (lambda: bool(diff(ONES, ONES)), TypeError, "use its .equal"),
        (lambda: identify("randn", seed=1), TypeError, "either a tensor"),
        (lambda: identify("randn", ONES, seed=1, dtype="f16"), ValueError, "that call gives f16"),
        (
            lambda: identify("randn", ONES, seed=1, offset=4, max_offset=8),
            TypeError,
            "either offset",
        ),
    ],
)
def test_refusals(action, error, words):
    with pytest.raises(error, match=words):
        action()


def test_an_hdf5_file_is_compared_through_h5py():
    with h5py.File("saved.h5", "w") as file:
        file.update({"layer/w": ONES, "scale": np.float32(2), "note": "text"})
    with pytest.raises(ValueError, match=r"pass h5py\.File"):
        diff("saved.h5", ONES)
    with h5py.File("saved.h5") as file:
        assert_same_bits(file, {"layer": {"w": ONES}, "scale": np.float32(2)})
        assert diff(file["layer/w"], -ONES).mismatches == ONES.size


def test_a_key_that_reads_like_a_flag_stays_as_it_is():
    key = "run --tier full --seed 1"
    found = diff({key: ONES, "run --caps": ONES}, {key: -ONES, "run --caps": -ONES})
    assert {tensor["key"] for tensor in found.details["tensors"]} == {key, "run --caps"}
    assert "run --caps" in str(found)


@pytest.mark.parametrize("tail", [[-0.697, -0.778, 0.3267], "tensor([-0.6970, -0.7780,  0.3267])"])
def test_identify_from_what_an_h100_printed(tail):
    found = identify("randn", seed=1, shape=9483264, tail=tail)
    assert (found.caps, found.tells_gpus_apart) == ([1056], True)
    assert "h100-sxm" in found.gpus


def test_identify_finds_the_gpu_and_the_offset_of_a_tensor():
    tensor = Generator(3, gpu="t4", offset=400).uniform(100_000, "bf16", high=5)
    assert identify("rand", tensor, seed=3, high=5).caps == []
    found = identify("rand", tensor, seed=3, high=5, max_offset=1000)
    assert found.details["fits"] == [{"offset": 400, "caps": [160]}]


def test_identify_reads_a_corner_and_every_printed_value():
    tensor = Generator(3, gpu="t4").normal((400, 300))
    call = {"seed": 3, "shape": tensor.shape}
    assert identify("randn", tail=tensor[-2:, -3:], **call).caps == [160]
    pasted = f"[rank0]: {list(tensor[-1, -3:])}"
    assert identify("randn", tail=pasted, **call).caps == [160]
    assert identify("randn", tail=f"{pasted} tensor(9.9)", **call).caps == []
    assert identify("randn", tail="0.1", **call).details["may_be_chance"]


def test_identify_reads_a_file_and_printed_whole_numbers():
    tensor = Generator(3, gpu="t4").randint(100_000, high=2**40)
    np.savez("saved.npz", ones=ONES, drawn=tensor)
    call = {"seed": 3, "high": 2**40}
    assert identify("randint", "saved.npz:drawn", **call).caps == [160]
    assert identify("randint", shape=100_000, tail=tensor[-3:], **call).caps == [160]


@dataclasses.dataclass(slots=True)
class Record:
    held: object


class Plain:
    def __init__(self, held):
        self.held = held
        self.itself = self


class Subclass(dict):
    def __init__(self, held):
        self.held = held


class Slotted:
    __slots__ = ("held",)

    def __init__(self, held):
        self.held = held


@pytest.mark.parametrize(
    "wrap",
    [
        Record,
        Plain,
        Slotted,
        Subclass,
        lambda held: collections.deque([held]),
        lambda held: functools.partial(print, held),
        lambda held: held.tobytes(),
        lambda held: set(held.ravel().tolist()),
        lambda held: np.ma.array(ONES, mask=held < 0),
        lambda held: np.random.default_rng(int(held.sum()) + 12),
    ],
)
def test_objects_are_looked_into(wrap):
    assert_same_bits({"w": ONES, "x": wrap(ONES)}, {"w": ONES, "x": wrap(ONES.copy())})
    with pytest.raises(AssertionError, match="the bits differ"):
        assert_same_bits({"w": ONES, "x": wrap(ONES)}, {"w": ONES, "x": wrap(-ONES)})


def test_an_object_that_cannot_be_looked_into_is_named():
    state = {"w": ONES, "loader": Record(threading.Lock())}
    with pytest.raises(TypeError, match="cannot look inside 'loader/held', of type lock"):
        assert_same_bits(state, state)


def test_texts_and_a_files_numbers_are_listed_and_count_on_request():
    saved = {"w": ONES, "name": "x" * 500, "lr": 1e-5, "step": 3, "big": 2**90, "none": None}
    saved["when"] = datetime.datetime(2026, 1, 2, 3, 4, 5, 60)
    Path("saved.pkl").write_bytes(pickle.dumps(saved))
    assert_same_bits("saved.pkl", saved, all_values=True)
    for left, change in (("saved.pkl", {"step": 4}), (saved, {"name": "y"})):
        with pytest.warns(UserWarning, match="only all_values=True counts"):
            assert_same_bits(left, saved | change)
        assert not diff(left, saved | change, all_values=True).equal


def test_8_bit_floats_are_numbers():
    left, right = (np.array([1, x], ml_dtypes.float8_e4m3fn) for x in (2.25, 2.5))
    assert diff(left, right).cause == "rounding"
    left.tofile("raw")
    assert_same_bits("raw", left, dtype=left.dtype)
