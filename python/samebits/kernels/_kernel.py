"""What can be done with a kernel, whatever language it is in."""

import atexit
import copy
import functools
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from samebits import _native
from samebits._arrays import TensorLike
from samebits.kernels._invariance import Check
from samebits.kernels._launch import DEFAULT_STEPS, MAX_SHUFFLES, Launch, Order, schedule_of
from samebits.kernels._report import Report
from samebits.kernels._setting import Setting, setting_of

SomeKernel = TypeVar("SomeKernel", bound="Kernel")


@functools.cache
def _scratch_folder() -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory(prefix="samebits-")
    atexit.register(folder.cleanup)
    return folder


def scratch_file(name: str) -> Path:
    """A path that nothing else has, in a folder that lasts as long as the process."""
    return Path(tempfile.mkdtemp(dir=_scratch_folder().name), name)


@functools.lru_cache(maxsize=64)
def _entry_in(ptx: str, name: str, architecture: int) -> _native.Entry:
    file = scratch_file("kernel.ptx")
    file.write_text(ptx, encoding="utf-8")
    try:
        return _native.Source(file, [], ".").entry(name, architecture)
    finally:
        file.unlink()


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
    def _prepare(
        self, setting: Setting, args: tuple[Any, ...], named: dict[str, Any]
    ) -> Iterator[Launch]:
        """Compiles it for the setting, once for each config that an autotuner could choose."""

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
        launch = next(self._prepare(setting_of(self.gpu if gpu is None else gpu), args, named))
        return launch.run_in_place(schedule, steps=steps, races=races)

    def check(
        self,
        /,
        *args: Any,
        outputs: TensorLike | Sequence[TensorLike],
        gpus: Sequence[str] | None = None,
        batch: TensorLike | Sequence[TensorLike] = (),
        shuffles: int = 4,
        races: bool = True,
        steps: int = DEFAULT_STEPS,
        **named: Any,
    ) -> Report:
        """Like `launch`, but raises NotInvariant unless the `outputs` have only one answer.

        They must be the same in every order of blocks and warps, on each of the `gpus`, and with
        each config of Triton's autotuner. `batch` lists the inputs and outputs whose first axis
        counts independent rows, and each row must then have the same bits alone.
        """
        __tracebackhide__ = True
        if isinstance(gpus, str) or (gpus is not None and not gpus):
            raise TypeError("gpus must be a list of at least one name")
        if taken := named.keys() & {"gpu", "order"}:
            raise TypeError(f"check() takes no {min(taken)}=; it has gpus= and shuffles=")
        if not 1 <= shuffles <= MAX_SHUFFLES:
            raise ValueError(f"shuffles must be from 1 to {MAX_SHUFFLES}, not {shuffles}")
        names = [setting_of(gpu).gpu for gpu in gpus or [self.gpu]]
        check = Check(outputs, batch, shuffles=shuffles, races=races, steps=steps)
        return check.run(self._prepare, names, args, named)

    def edited(self: SomeKernel, edit: Callable[[str], str]) -> SomeKernel:
        """A kernel that runs `edit(ptx)` in place of this one's PTX, as for a mutation test."""
        kernel = copy.copy(self)
        kernel._edits = (*self._edits, edit)
        return kernel

    def _edited_entry(self, ptx: str, name: str, setting: Setting) -> _native.Entry:
        for edit in self._edits:
            ptx = edit(ptx)
        return _entry_in(ptx, name, setting.architecture)
