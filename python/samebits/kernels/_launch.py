"""One launch, with every argument worked out, and what running it leaves in memory."""

import operator
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from samebits import _native
from samebits._arrays import Array, bytes_of
from samebits._calls import unsigned
from samebits.kernels._arguments import Argument
from samebits.kernels._memory import Allocation, Pointer, lay_out
from samebits.kernels._report import Report
from samebits.kernels._setting import Setting

Order: TypeAlias = Literal["forwards", "backwards"] | int

MAX_SHUFFLES = 200
MAX_BLOCKS = 2**24
DEFAULT_STEPS = 10_000_000
_POISON = 0x7B
_MAX_PRINTED_LINES = 20


def schedule_of(order: Order) -> int:
    """The library's number for it."""
    if order in ("forwards", "backwards"):
        return int(order == "backwards")
    if isinstance(order, str) or not 0 <= operator.index(order) < MAX_SHUFFLES:
        raise ValueError(
            f"order must be 'forwards', 'backwards' or a seed below {MAX_SHUFFLES}, not {order!r}"
        )
    return order + 2


def extent_of(what: str, sizes: Any) -> tuple[int, int, int]:
    listed = list(sizes) if np.iterable(sizes) else [sizes]
    if not 1 <= len(listed) <= 3 or not all(hasattr(size, "__index__") for size in listed):
        raise TypeError(f"{what} must be an integer, or a tuple of up to three, not {sizes!r}")
    x, y, z, *_ = (unsigned(what, size, 32) for size in [*listed, 1, 1])
    return x, y, z


def _holder(pointer: Pointer, allocations: Iterable[Allocation]) -> Allocation:
    for allocation in allocations:
        if allocation.start <= pointer.start and pointer.end <= allocation.end:
            return allocation
    raise ValueError(f"{pointer.name} is not in any of the kernel's arguments")


@dataclass
class Result:
    """By allocation, its bytes after a launch, and 1 for each of them that was stored to."""

    run: _native.Run
    tracks_stores: bool  # if not, a store shows only where it changed a byte
    after: dict[Allocation, NDArray[np.uint8]] = field(default_factory=dict)
    stored: dict[Allocation, NDArray[np.uint8]] = field(default_factory=dict)

    @property
    def printed(self) -> str:
        return self.run.printed.decode(errors="backslashreplace")

    def contents_of(self, pointer: Pointer) -> Array:
        allocation = _holder(pointer, self.after)
        elements = allocation.elements(pointer, self.after[allocation]).copy()
        return elements.view(pointer.array.dtype)[..., 0]

    def stored_bytes(self, pointer: Pointer) -> NDArray[np.uint8]:
        """1 for those that were stored to. The last axis has each element's bytes."""
        allocation = _holder(pointer, self.stored)
        return allocation.elements(pointer, self.stored[allocation])

    def write_back(self) -> None:
        for allocation, after in self.after.items():
            where = self.stored[allocation][allocation.padding :].view(bool)
            np.copyto(allocation.host_bytes(), after[allocation.padding :], where=where)


@dataclass
class Launch:
    entry: _native.Entry
    setting: Setting
    arguments: list[Argument]
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    shared: int
    cooperative: bool
    variables: dict[str, Pointer] = field(default_factory=dict)  # by their names in the PTX
    config: str | None = None
    has_other_configs: bool = False  # that the autotuner could choose instead
    may_be_empty: bool = False  # Triton skips a launch of no blocks, which CUDA refuses
    replicates_tiles: bool = False  # as Triton does with those that are smaller than a block

    def __post_init__(self) -> None:
        self.name = _native.source_spelling(self.entry.name)
        self.label = self.setting.gpu + (f" with {self.config}" if self.config else "")
        if (shared := self.shared + self.entry.shared_bytes) > self.setting.max_shared_bytes:
            raise _native.KernelFault(
                f"{self.name}: it asks for {shared:,} bytes of shared memory, "
                f"and {self.setting.gpu} gives a block at most {self.setting.max_shared_bytes:,}"
            )
        if self.grid[0] * self.grid[1] * self.grid[2] > MAX_BLOCKS:
            raise ValueError(f"a grid may have at most {MAX_BLOCKS:,} blocks")
        self.layout = lay_out(pointer for one in self.arguments for _, pointer in one.pointers)
        for pointer in self.variables.values():
            self.layout[pointer] = Allocation(0, pointer.start, pointer.end, [pointer])

    def run(
        self,
        schedule: int,
        *,
        steps: int,
        races: bool,
        contents: Sequence[tuple[Pointer, Array]] = (),
    ) -> Result:
        """Leaves the arrays as they are. The kernel sees `contents` in place of their own."""
        result = Result(_native.Run(self.entry), races)
        addresses = self._allocate(result.run)
        before = {allocation: self._contents(allocation) for allocation in addresses}
        for pointer, values in contents:
            allocation = _holder(pointer, before)
            elements = allocation.elements(pointer, before[allocation])
            elements[...] = bytes_of(values).reshape(elements.shape)
        for allocation, address in addresses.items():
            result.run.upload(address, before[allocation])
        config = _native.launch_config(
            self.grid,
            self.block,
            self.shared,
            self.cooperative,
            self.setting.architecture,
            unsigned("steps", steps),
            races,
        )
        self.entry.require_room(config, self.setting.multiprocessors, self.setting.cap)
        try:
            if all(self.grid) or not self.may_be_empty:
                result.run.launch(self._parameters(addresses), config, schedule)
        except _native.KernelFault as fault:
            fault.args = (self._explained(str(fault), result.printed),)
            raise
        for allocation, address in addresses.items():
            after = result.after[allocation] = np.empty(allocation.size, np.uint8)
            result.run.download(after, address)
            stored = result.stored[allocation] = (after != before[allocation]).view(np.uint8)
            result.run.mark_stored(stored, address)
            self._require_permission(allocation, stored)
        return result

    def run_in_place(
        self, schedule: int = 0, *, steps: int = DEFAULT_STEPS, races: bool = True
    ) -> Report:
        result = self.run(schedule, steps=steps, races=races)
        result.write_back()
        coverage = _native.Coverage()
        coverage.add(result.run)
        checked, unchecked = (("races",), []) if races else ((), ["races"])
        if self.has_other_configs:
            unchecked.append("other configs")
        gpus, configs = (self.setting.gpu,), (self.config,) if self.config else ()
        return Report(self.name, gpus, configs, result.printed, checked, tuple(unchecked), coverage)

    def _allocate(self, run: _native.Run) -> dict[Allocation, int]:
        addresses = {}
        for name, pointer in self.variables.items():
            addresses[self.layout[pointer]], size = run.variable(name)
            if pointer.array.nbytes > size:
                raise ValueError(f"{pointer.name} has {size} bytes, not {pointer.array.nbytes}")
        # In the order of the arguments, so that addresses do not depend on the host's.
        for argument in self.arguments:
            for _, pointer in argument.pointers:
                if (allocation := self.layout[pointer]) not in addresses:
                    addresses[allocation] = run.allocate(allocation.size)
        return addresses

    @staticmethod
    def _contents(allocation: Allocation) -> NDArray[np.uint8]:
        padding = np.full(allocation.padding, _POISON, np.uint8)
        return np.concatenate([padding, allocation.host_bytes()])

    def _parameters(self, addresses: dict[Allocation, int]) -> list[bytes]:
        parameters = []
        for argument in self.arguments:
            data = bytearray(argument.data)
            for at, pointer in argument.pointers:
                allocation = self.layout[pointer]
                address = addresses[allocation] + allocation.offset_of(pointer)
                data[at : at + 8] = address.to_bytes(8, "little")
            parameters.append(bytes(data))
        return parameters

    def _require_permission(self, allocation: Allocation, stored: NDArray[np.uint8]) -> None:
        if not stored.any() or not (forbidden := stored & allocation.protected_bytes()).any():
            return
        for pointer in allocation.pointers:
            if allocation.elements(pointer, forbidden).any():
                raise _native.KernelFault(
                    f"{self.name}: it stores to {pointer.name}, which is read-only"
                )
        address = allocation.start - allocation.padding + int(forbidden.argmax())
        for pointer in allocation.pointers:
            if pointer.start <= address < pointer.end:
                raise _native.KernelFault(
                    f"{self.name}: it stores between the elements of {pointer.name}, "
                    f"at byte {address - pointer.start:,} of that view's span"
                )
        raise _native.KernelFault(
            f"{self.name}: it stores outside the elements of {allocation.pointers[0].name}"
        )

    def _explained(self, fault: str, printed: str) -> str:
        """The emulator knows an allocation only by its size."""
        if found := re.search(r"global allocation of ([\d,]+) bytes", fault):
            size = int(found[1].replace(",", ""))
            names = sorted(one.name for one, place in self.layout.items() if place.size == size)
            if names:
                fault += f"\n  that allocation has the size of {' and of '.join(names)}"
        if self.replicates_tiles and re.search("read-write .* global .* barrier orders", fault):
            fault += (
                f"\n  a tile of fewer than {self.block[0]} elements is replicated, and its spare "
                "copies race with a store in place; if so, use fewer warps or tl.debug_barrier()"
            )
        if printed:
            lines = map(_native.printable, printed.splitlines()[:_MAX_PRINTED_LINES])
            fault += "\n    ".join(["\n  before that, the kernel printed:", *lines])
        return fault
