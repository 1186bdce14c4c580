"""HDF5's links and datatypes keep their meaning, and a damaged file is refused."""

import itertools
import struct
import zipfile
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
import pytest

from suites.support.harness import report, run

X = np.arange(8, dtype=np.float32)


def write_pair(fill: Callable[[h5py.File, int], object]) -> None:
    for side, name in enumerate(("a.h5", "b.h5")):
        with h5py.File(name, "w") as file:
            file["model/bias"] = X
            fill(file, side)


@pytest.mark.parametrize(
    ("link", "key"),
    [
        (lambda file: file["g"], "link/w"),
        (lambda file: file["/"], "link/g/w"),
        (lambda file: h5py.SoftLink("/g"), "link/w"),
        (lambda file: h5py.SoftLink("/g/w"), "link"),
        (lambda file: h5py.SoftLink("/via/./w"), "link"),
        (lambda file: h5py.SoftLink("/other"), "link/next/w"),
    ],
)
def test_a_picked_group_includes_what_its_links_lead_to(link, key):
    def fill(file: h5py.File, side: int) -> None:
        file["g/w"] = X + side
        file["via"] = h5py.SoftLink("g")
        file["other/next"] = h5py.SoftLink("/via")
        file["model/link"] = link(file)

    write_pair(fill)
    run("diff", "a.h5:model", "a.h5:model", "--all")
    found = report("diff", "a.h5:model", "b.h5:model", status=1)
    assert (found["key"], found["mismatches"] % 8) == (key, 0)
    assert report("diff", f"a.h5:model/{key}", f"b.h5:model/{key}", status=1)["mismatches"] == 8


def test_a_link_to_another_file_is_named_through_a_soft_link():
    def fill(file: h5py.File, _: int) -> None:
        file["outside"] = h5py.ExternalLink("absent.h5", "/")
        file["model/link"] = h5py.SoftLink("/outside/w")
        file["model/loop"] = h5py.SoftLink("loop")

    write_pair(fill)
    (reason,) = report("diff", "a.h5:model", "b.h5:model", status=2)["unreadable"]
    assert reason.startswith("a.h5:model/link: it is a link to an object in other files")


def test_links_that_multiply_are_refused():
    def fill(file: h5py.File, _: int) -> None:
        for level, name in itertools.product(range(40), "lr"):
            file[f"g{level}/{name}"] = h5py.SoftLink(f"/g{level + 1}")

    write_pair(fill)
    assert "limit is 100,000" in report("diff", "a.h5:g0", "b.h5:g0", status=2)["unreadable"][0]


@pytest.mark.parametrize(
    ("fields", "dtypes"),
    [
        (("xy", "yx"), ["{x: f32 at 0, y: f32 at 4}", "{y: f32 at 0, x: f32 at 4}"]),
        (("ri", "ir"), ["complex64", "{i: f32 at 0, r: f32 at 4}"]),
        ((["real", "imag"], "xy"), ["complex64", "{x: f32 at 0, y: f32 at 4}"]),
    ],
)
def test_a_record_is_complex_only_if_its_fields_say_so(fields, dtypes):
    write_pair(lambda file, side: file.update(p=X.view([(name, "f4") for name in fields[side]])))
    found = report("diff", "a.h5", "b.h5", status=1)
    assert [found[side]["dtype"] for side in ("left", "right")] == dtypes


@pytest.mark.parametrize(
    ("names", "dtype"), [(("cat", "dog"), "i8{cat: 00, dog: 01}"), (("FALSE", "TRUE"), "bool")]
)
def test_an_enum_is_bool_only_if_its_members_say_so(names, dtype):
    def fill(file: h5py.File, side: int) -> None:
        members = h5py.enum_dtype({names[0]: side, names[1]: 1 - side}, "i1")
        file.create_dataset("e", data=np.int8([0, 1]), dtype=members)

    write_pair(fill)
    found = report("diff", "a.h5", "b.h5", status=1)
    assert (found["cause"], found["left"]["dtype"]) == ("dtype", dtype)


def test_a_huge_dataset_that_was_never_written_is_named():
    write_pair(lambda file, _: file.create_dataset("huge", (2**40,), "f4", chunks=(1024,)))
    found = report("diff", "a.h5", "b.h5", status=2, timeout=60)
    assert found["compared"] == 1
    assert "4,398,046,511,104 bytes were never written" in found["unreadable"][0]


def with_damaged_heap(fill: Callable[[h5py.File, int], object], size: int) -> None:
    """Writes a.h5 with a wrong size for the first object in the heap of variable-length data."""
    write_pair(fill)
    image = bytearray(Path("a.h5").read_bytes())
    struct.pack_into("<Q", image, image.index(b"GCOL") + 24, size)
    Path("a.h5").write_bytes(image)


@pytest.mark.parametrize(
    "fill",
    [lambda file, _: file.attrs.update(unit="m"), lambda file, _: file.update(names=["a", "b"])],
)
def test_a_file_that_would_crash_the_library_is_refused(fill):
    with_damaged_heap(fill, 2**40)
    assert "a.h5" in run("diff", "a.h5", "b.h5", status=2, timeout=60).stderr
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write("a.h5")
    run("diff", "a.zip", "a.zip", status=2, timeout=60)


def test_a_file_that_would_hang_the_library_is_refused():
    # The next object's header is then read from zeros, and a size of 0 makes no progress.
    with_damaged_heap(lambda file, _: file.attrs.update(unit="m"), 255)
    assert "a.h5" in run("diff", "a.h5", "b.h5", status=2, timeout=60).stderr
