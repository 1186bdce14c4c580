"""What a launch may depend on: the GPU, and the size of the batch."""

import inspect
from dataclasses import dataclass
from typing import Any

from samebits import _native

DEFAULT_GPU = "a100"

# The most shared memory that a block can opt in to, in KiB, from the CUDA Programming Guide.
_SHARED_KIB = {75: 64, 80: 163, 86: 99, 87: 163, 89: 99, 120: 99, 121: 99}


@dataclass(frozen=True)
class Setting:
    """An argument or a dimension that is given as a function is called with one of these."""

    gpu: str
    architecture: int  # the compute capability, such as 86
    multiprocessors: int
    cap: int
    rows: int | None = None  # in the batch, if `check` was given one

    @property
    def max_shared_bytes(self) -> int:
        return _SHARED_KIB.get(self.architecture, 227) * 1024


def setting_of(gpu: str, rows: int | None = None) -> Setting:
    if not isinstance(gpu, str):
        raise TypeError(f"a GPU is given by its name, such as {DEFAULT_GPU!r}, not as {gpu!r}")
    return Setting(*_native.emulated_gpu(gpu), rows)


def rebuilt(original: tuple[Any, ...], members: list[Any]) -> tuple[Any, ...]:
    """A tuple of the same kind, since Triton's kernels use a named tuple's names."""
    return getattr(original, "_make", tuple)(members)


def evaluated(value: Any, setting: Setting) -> Any:
    """Calls the functions in it. Those of Triton's language are values, to pass as constants."""
    if isinstance(value, tuple):
        return rebuilt(value, [evaluated(member, setting) for member in value])
    if inspect.isfunction(value) and not str(value.__module__).startswith("triton."):
        return value(setting)
    return value
