"""What can be done with a kernel, whatever language it is in."""

import copy
import functools
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from samebits import _native
from samebits.kernels._launch import DEFAULT_STEPS, Launch, Order, schedule_of
from samebits.kernels._report import Report
from samebits.kernels._setting import Setting, setting_of

SomeKernel = TypeVar("SomeKernel", bound="Kernel")


@functools.cache
def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="samebits-")


@functools.lru_cache(maxsize=64)
def _entry_in(ptx: str, name: str) -> _native.Entry:
    file = Path(tempfile.mkdtemp(dir=scratch_folder().name), "kernel.ptx")
    file.write_text(ptx)
    return _native.Source(file, []).entry(name)


class Kernel(ABC):
    """A kernel that `load` or `from_triton` gave."""

    def __init__(self, gpu: str) -> None:
        self.gpu = setting_of(gpu).gpu  # for the launches that name none
        self._edits: tuple[Callable[[str], str], ...] = ()

    @property
    @abstractmethod
    def entry(self) -> str:
        """Its name in the PTX."""

    @abstractmethod
    def _prepare(self, setting: Setting, args: tuple[Any, ...], named: dict[str, Any]) -> Launch:
        """Compiles it for the setting, and works out the arguments."""

    def launch(
        self,
        /,
        *args: Any,
        gpu: str | None = None,
        order: Order = "forwards",
        races: bool = True,
        steps: int = DEFAULT_STEPS,
        **named: Any,
    ) -> Report:
        """Runs the kernel once on the emulator, in place. After an exception no array has changed.

        A CUDA kernel also takes `grid`, `block`, `shared`, `cooperative` and `variables`. A Triton
        kernel takes `grid`, `config`, and whatever `kernel[grid](...)` would.
        """
        schedule = schedule_of(order)
        launch = self._prepare(setting_of(self.gpu if gpu is None else gpu), args, named)
        return launch.run_in_place(schedule, steps=steps, races=races)

    def edited(self: SomeKernel, edit: Callable[[str], str]) -> SomeKernel:
        """A kernel that runs `edit(ptx)` in place of this one's PTX, as for a mutation test."""
        kernel = copy.copy(self)
        kernel._edits = (*self._edits, edit)
        return kernel

    def _edited_entry(self, ptx: str, name: str) -> _native.Entry:
        for edit in self._edits:
            ptx = edit(ptx)
        return _entry_in(ptx, name)
