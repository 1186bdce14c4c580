"""Places arrays in the emulator's memory, so that they overlap and are aligned as on a GPU."""

import ctypes
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samebits._arrays import Array, TensorLike, is_instance_of, to_numpy

# No instruction needs more.
ALIGNMENT = 32


def is_array(value: object) -> bool:
    return isinstance(value, np.ndarray) or is_instance_of("torch", "Tensor", value)


def _bounds(array: Array) -> tuple[int, int]:
    """The host's addresses of its lowest byte, and of the byte after its highest."""
    first = array.ctypes.data
    if array.size == 0:
        return first, first
    reaches = [(size - 1) * stride for size, stride in zip(array.shape, array.strides, strict=True)]
    return (
        first + sum(reach for reach in reaches if reach < 0),
        first + sum(reach for reach in reaches if reach > 0) + array.itemsize,
    )


def _owner(array: Array) -> Array:
    """The array of which this one is a view."""
    base: Any = array
    while (base := getattr(base, "base", None)) is not None:
        if isinstance(base, np.ndarray):
            array = base
    return array


class Pointer:
    """An array that a kernel is given the address of."""

    def __init__(self, given: TensorLike, name: str) -> None:
        self.given = given
        self.name = name  # for messages, such as "argument 2"
        if isinstance(given, np.ndarray):
            if given.dtype.hasobject or given.dtype.kind in "UT":
                raise TypeError(f"{name} is an array of {given.dtype}, which holds no numbers")
            if not given.dtype.isnative:
                raise TypeError(f"{name} is big-endian, and a GPU is little-endian")
            self.array: Array = np.asarray(given)
            self.origin = _bounds(_owner(given))[0]  # the address that would be aligned on a GPU
        else:
            if given.device.type != "cpu":
                raise TypeError(f"{name} is on the device {given.device}; call .cpu() on it")
            if str(given.layout) != "torch.strided" or given.is_conj() or given.is_neg():
                raise TypeError(f"{name} is sparse or lazily negated, so memory lacks its values")
            self.array = to_numpy(given)
            self.origin = self.array.ctypes.data - given.storage_offset() * self.array.itemsize
        self.start, self.end = _bounds(self.array)

    def is_same_view(self, other: "Pointer") -> bool:
        ours, theirs = self.array, other.array
        is_alike = (ours.shape, ours.strides) == (theirs.shape, theirs.strides)
        return is_alike and (self.start, self.end) == (other.start, other.end)

    def first_row(self) -> "Pointer":
        return Pointer(self.given[:1], self.name)


@dataclass(eq=False)
class Allocation:
    """Host memory that overlapping arrays cover, after any bytes that their alignment needs."""

    padding: int
    start: int
    end: int
    pointers: list[Pointer] = field(default_factory=list)

    @property
    def size(self) -> int:
        return self.padding + self.end - self.start

    def offset_of(self, pointer: Pointer) -> int:
        return self.padding + int(pointer.array.ctypes.data) - self.start

    def host_bytes(self) -> NDArray[np.uint8]:
        memory = (ctypes.c_uint8 * (self.end - self.start)).from_address(self.start)
        return np.frombuffer(memoryview(memory), np.uint8)

    def elements(self, pointer: Pointer, memory: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """The array's view of a copy of the allocation. A last axis has each element's bytes."""
        array = pointer.array
        shape, strides = (*array.shape, array.itemsize), (*array.strides, 1)
        return np.ndarray(shape, np.uint8, memory, self.offset_of(pointer), strides)

    def protected_bytes(self) -> NDArray[np.uint8]:
        """0 for the bytes of a writable array's elements, and 1 for all the others."""
        protected = np.ones(self.size, np.uint8)
        for pointer in self.pointers:
            if pointer.array.flags.writeable:
                self.elements(pointer, protected)[...] = 0
        return protected


def lay_out(pointers: Iterable[Pointer]) -> dict[Pointer, Allocation]:
    """Arrays share an allocation only if they overlap, so that bounds are as tight as can be."""
    layout = {}
    last = None
    for pointer in sorted(pointers, key=lambda one: one.start):
        if pointer.array.size == 0:
            allocation = Allocation(0, pointer.start, pointer.end)
        elif last is not None and pointer.start < last.end:
            allocation = last
            last.end = max(last.end, pointer.end)
        else:
            padding = (pointer.start - pointer.origin) % ALIGNMENT
            allocation = last = Allocation(padding, pointer.start, pointer.end)
        allocation.pointers.append(pointer)
        layout[pointer] = allocation
    return layout
