"""`diff` accounts for all of a file: each part is compared, listed or named as unread."""

import array
import copyreg
import datetime
import io
import itertools
import json
import pickle
import random
import struct
import zipfile
from pathlib import Path
from typing import Any

import h5py
import ml_dtypes
import numpy as np
import pytest
from safetensors import numpy as safetensors

from suites.support.harness import refusal, report, run, tensor

W = np.arange(6, dtype=np.float32)


def pickled_pair(left: Any, right: Any, protocol: int = 4) -> tuple[str, str, str]:
    for name, value in (("a", left), ("b", right)):
        Path(name).write_bytes(pickle.dumps({"w": W, "x": value}, protocol))
    return "diff", "a", "b"


def listed(found: dict[str, Any]) -> dict[str, tuple[Any, Any]]:
    return {value["key"]: (value["left"], value["right"]) for value in found["values"]}


@pytest.mark.parametrize("protocol", [2, 5])
@pytest.mark.parametrize(
    ("left", "right"),
    [(4, 5), (1e-3, 1.0), ("adam", "sgd"), (True, None), (2**64 - 1, -(2**100)), (0.0, -0.0)],
)
def test_plain_values_are_listed_and_count_only_under_all(left, right, protocol):
    command = pickled_pair(left, right, protocol)
    assert listed(report(*command)) == {"x": (repr(left), repr(right))}
    assert f"x: {left!r} against {right!r}\n" in run(*command).stdout
    found = report(*command, "--all", status=1)
    assert (found["equal"], found["cause"]) == (False, "value")


def test_a_date_is_a_plain_value():
    dates = datetime.date(2026, 1, 2), datetime.datetime(2026, 3, 4, 5, 6, 7, 89)
    assert listed(report(*pickled_pair(*dates))) == {"x": tuple(map(str, dates))}


class Keywords:
    def __init__(self, value: Any) -> None:
        self.value = value

    def __reduce_ex__(self, protocol):
        return copyreg.__newobj_ex__, (Keywords, (), {"value": self.value})


class WithSetter(Keywords):
    def __reduce_ex__(self, protocol):
        return object, (), {"value": self.value}, None, None, setattr


class LikeJax(Keywords):
    def __reduce_ex__(self, protocol):
        return print, self.value.__reduce__()


@pytest.mark.parametrize(
    "hide",
    [
        Keywords,
        WithSetter,
        LikeJax,
        lambda values: array.array("f", values),
        lambda w: {bytes(w): 1},
    ],
)
@pytest.mark.parametrize("protocol", [2, 4])
def test_data_is_found_wherever_a_pickle_puts_it(hide, protocol):
    run(*pickled_pair(hide(W), hide(W.copy()), protocol), "--all")
    run(*pickled_pair(hide(W), hide(W + (W == 3)), protocol), status=1)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (np.zeros(2, "M8[s]"), np.zeros(2, "M8[ms]")),
        (np.zeros(2, [("a", "f4")]), np.zeros(2, [("a", "i4")])),
        (np.zeros(2, ml_dtypes.int4), np.zeros(2, ml_dtypes.uint4)),
        (np.zeros((2, 3), object), np.zeros((3, 2), object)),
    ],
)
def test_equal_bytes_of_different_meaning_differ(left, right):
    run(*pickled_pair(left, right), status=1)


def test_the_end_of_a_long_text_the_class_and_an_empty_list_are_seen():
    for left, right in [("x" * 9000, "x" * 8999 + "y"), (Keywords, LikeJax), ([], [[]])]:
        run(*pickled_pair(left, right), "--all", status=1)


def test_a_long_list_does_not_bury_the_step():
    left, right = ({"rng": random.Random(seed).getstate(), "step": seed} for seed in (1, 2))
    lines = run(*pickled_pair(left, right)).stdout.splitlines()
    assert "x/step: 1 against 2" in lines
    assert len(lines) < 10


def test_shared_and_cyclic_lists_are_walked():
    left, right = ([[last, *range(999)]] * 1000 for last in (1, 2))
    left.append(left)
    right.append(right)
    assert listed(report(*pickled_pair(left, right)))["x/0/0"] == ("1", "2")


@pytest.mark.slow
def test_a_value_past_the_limit_is_still_compared():
    command = pickled_pair([0] * 1_000_010, [0] * 1_000_009 + [1])
    assert list(listed(report(*command))) == ["(further values)"]


@pytest.mark.slow
def test_values_past_the_limit_do_not_vouch_for_a_mistyped_key():
    pickled_pair(np.full(1_000_010, None), None)
    assert "typo" in refusal("diff", "a:typo", "a:typo")


@pytest.mark.parametrize("axes", list(itertools.permutations(range(3))))
def test_protocol_5_keeps_the_order_of_axes(axes):
    view = np.arange(24.0).reshape(2, 3, 4).transpose(axes)
    Path("view.pkl").write_bytes(pickle.dumps(view, 5))
    np.save("copy.npy", view.copy())
    run("diff", "view.pkl", "copy.npy")


def test_keys_that_read_alike_hide_nothing():
    for name, last in (("a", W), ("b", -W)):
        Path(name).write_bytes(pickle.dumps({"k/0": W, "k": [last], "k/0#2": W}))
    assert report("diff", "a", "b", status=1)["compared"] == 3


def test_a_key_takes_its_mask_along():
    masks = [np.ma.array(W, mask=np.equal(W, hidden)) for hidden in (1, 2)]
    pickled_pair(*masks)
    assert report("diff", "a:x", "b:x", status=1)["key"] == "x/mask"
    assert "more than a plain tensor" in refusal("gen", "max", "--input", "a:x")


def saved(write: Any) -> bytes:
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def hdf5_bytes(fill: Any, **options: Any) -> bytes:
    with h5py.File(buffer := io.BytesIO(), "w", **options) as file:
        file["w"] = W
        fill(file)
    return buffer.getvalue()


def gguf_bytes(tensors: list[tuple[str, list[int], int, bytes]], epoch: int = 1) -> bytes:
    def string(text: str) -> bytes:
        return struct.pack("<Q", len(text)) + text.encode()

    def padded(data: bytes) -> bytes:
        return data + bytes(-len(data) % 32)

    head = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), 2)
    head += string("epoch") + struct.pack("<Ii", 5, epoch)
    head += string("tokens") + struct.pack("<IIQ", 9, 8, 2) + string("a") + string("bc")
    data = b""
    for name, shape, code, elements in tensors:
        layout = f"<I{len(shape)}QIQ"
        head += string(name) + struct.pack(layout, len(shape), *shape[::-1], code, len(data))
        data += padded(elements)
    return padded(head) + data


DOCUMENTS = {
    "npy": saved(lambda file: np.save(file, W)),
    "npz": saved(lambda file: np.savez(file, w=W)),
    "pickle": pickle.dumps(W),
    "safetensors": safetensors.save({"w": W}),
    "hdf5": hdf5_bytes(lambda _: None),
    "hdf5-user-block": hdf5_bytes(lambda _: None, userblock_size=512),
    "gguf": gguf_bytes([("w", [6], 0, W.tobytes())]),
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_bytes_after_a_document_are_compared(name):
    for file, tail in (("clean", b""), ("a", b"!"), ("b", b"?")):
        Path(file).write_bytes(DOCUMENTS[name] + tail)
    np.save("w.npy", W)
    run("diff", "clean", "w.npy")
    run("diff", "a", "a")
    assert report("diff", "a", "b", status=1)["cause"] == "bytes"
    assert len(report("diff", "clean", "a", status=1)["only_right"]) == 1


def test_documents_end_to_end_are_numbered():
    for name, last in (("a", W), ("b", -W)):
        Path(name).write_bytes(DOCUMENTS["npz"] * 2 + saved(lambda file: np.savez(file, w=last)))  # noqa: B023
    found = report("diff", "a", "b", status=1)
    assert (found["compared"], found["key"]) == (3, "2/w")
    Path("cut").write_bytes(Path("a").read_bytes()[:-30])
    found = report("diff", "a", "cut", status=2)
    assert (found["compared"], len(found["unreadable"])) == (2, 1)
    assert found["unreadable"][0].startswith("cut:2: it is truncated")


def test_every_member_of_an_archive_is_accounted_for():
    for name, value in (("a", 1), ("b", 2)):
        with zipfile.ZipFile(name, "w") as archive:
            archive.writestr("config.json", json.dumps({"units": value}))
            archive.writestr("model.weights.h5", hdf5_bytes(lambda file: file.update(v=W * value)))  # noqa: B023
            archive.writestr("assets/table", bytes([value]))
            archive.writestr("odd", b"x", zipfile.ZIP_BZIP2)
    found = report("diff", "a", "b", status=2)
    assert [each["key"] for each in found["tensors"]] == ["model.weights.h5/v", "assets/table"]
    assert list(listed(found)) == ["config.json"]
    assert "other than deflate" in found["unreadable"][0]
    assert tensor("max", "--input", "b:model.weights.h5/v") == 10


def test_a_note_beside_one_array_leaves_it_one_array():
    np.savez("noted.npz", w=W, note="text")
    assert tensor("max", "--input", "noted.npz") == 5


def link_hard(file: h5py.File, target: str) -> None:
    file["g/v"], file["h/v"] = W, -W
    file["link"] = file[target]


def link_soft(file: h5py.File, target: str) -> None:
    file["link"] = h5py.SoftLink(target)


def refer(file: h5py.File, target: str) -> None:
    file["g/v"], file["h/v"] = W, -W
    file.create_dataset("references", data=[file[target].ref], dtype=h5py.ref_dtype)


def ragged(file: h5py.File, target: str) -> None:
    file.create_dataset("ragged", (2,), h5py.vlen_dtype("i4"))[1] = list(target.encode())


def note(file: h5py.File, target: str) -> None:
    file["note"] = target


def attribute(file: h5py.File, target: str) -> None:
    file["w"].attrs["unit"] = target


@pytest.mark.parametrize(
    ("fill", "status"),
    [(link_hard, 1), (link_soft, 1), (refer, 1), (ragged, 1), (note, 0), (attribute, 0)],
)
def test_all_of_an_hdf5_file_is_seen(fill, status):
    for target in "gh":
        Path(target).write_bytes(hdf5_bytes(lambda file: fill(file, target)))  # noqa: B023
    run("diff", "g", "g", "--all")
    run("diff", "g", "h", status=status)
    run("diff", "g", "h", "--all", status=1)


def compressed(method: str) -> Any:
    return lambda file: file.create_dataset("x", data=np.zeros(999), compression=method)


@pytest.mark.parametrize(
    ("fill", "words"),
    [
        (compressed("lzf"), "the lzf filter"),
        (lambda file: file.update(x=h5py.ExternalLink("other.h5", "x")), "in other files"),
    ],
)
def test_what_hdf5_cannot_read_is_named_and_blocks_nothing_else(fill, words):
    Path("file").write_bytes(hdf5_bytes(fill))
    found = report("diff", "file", "file", status=2)
    assert (found["equal"], found["compared"]) == (False, 1)
    assert found["unreadable"][0].startswith("file:x: ")
    assert words in found["unreadable"][0]
    run("diff", "file:w", "file:w")


def test_the_newest_hdf5_format_is_read_or_named():
    Path("file").write_bytes(hdf5_bytes(compressed("gzip"), libver="latest"))
    # HDF5 1.10 leaks its own copy of the filters when it fails to open a dataset that is too new.
    Path("known_leaks").write_text("leak:H5O_pline_copy\n")
    env = {"LSAN_OPTIONS": "suppressions=known_leaks"}
    done = run("diff", "file", "file", status=None, env=env)
    assert done.returncode == 0 or "libver='latest'" in done.stderr
    run("diff", "file:w", "file:w", env=env)


def test_safetensors_metadata_and_packed_dtypes_are_compared():
    for name, value in (("a", 1), ("b", 2)):
        header = json.dumps(
            {
                "__metadata__": {"step": str(value)},
                "packed": {"dtype": "F4", "shape": [4], "data_offsets": [0, 2]},
                "plain": {"dtype": "U8", "shape": [1], "data_offsets": [2, 3]},
            }
        ).encode()
        Path(name).write_bytes(struct.pack("<Q", len(header)) + header + bytes([0, value, 9]))
    found = report("diff", "a", "b", status=1)
    assert (found["key"], found["cause"], found["compared"]) == ("packed", "bytes", 2)
    assert listed(found) == {"__metadata__/step": ("'1'", "'2'")}


@pytest.mark.parametrize("code", [8, 9999])  # Q8_0, and a type of the future
def test_gguf(code):
    for name, value in (("a", 1), ("b", 2)):
        blocks = ("q", [2, 32], code, bytes(67) + bytes([value]))
        Path(name).write_bytes(gguf_bytes([("w", [2, 3], 0, W.tobytes()), blocks], epoch=value))
    np.save("w.npy", W.reshape(2, 3))
    run("diff", "a:w", "w.npy")
    run("diff", "a", "a")
    found = report("diff", "a", "b", status=1)
    assert (found["mismatches"], listed(found)) == (1, {"epoch": ("1", "2")})


def test_shards_account_for_values_and_for_tensors_that_do_not_join():
    for name, part, step in (("whole", W, 1), ("0", W[:3], 1), ("1", W[3:], 2), ("2", W[:0], 1)):
        Path(name).write_bytes(
            pickle.dumps({"w": part, "odd": W.astype(f"f{4 * step}")[: part.size], "step": step})
        )
    found = report("diff", "whole", "--shards", "0", "1", "2", status=2)
    assert (found["compared"], listed(found)) == (1, {"step": ("1", "2")})
    assert "does not join" in found["unreadable"][0]
