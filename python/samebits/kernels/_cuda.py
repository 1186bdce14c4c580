"""Kernels in CUDA C++ or PTX."""

import os
import re
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from samebits import _native
from samebits._arrays import TensorLike
from samebits._calls import unsigned
from samebits.kernels._arguments import argument_for, parameters_of
from samebits.kernels._kernel import Kernel
from samebits.kernels._launch import Launch, extent_of
from samebits.kernels._memory import Pointer, is_array
from samebits.kernels._setting import DEFAULT_GPU, Setting, evaluated, setting_of

_VARIABLE = re.compile(
    r"^\s*(?:\.\w+\s+)?\.(?:global|const)\s[^=;]*?([\w$]+)\s*[\[=;]", flags=re.MULTILINE
)


def _stamp(file: str) -> tuple[int, ...] | None:
    try:
        status = Path(file).stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


class _Compiled:
    """A file, and the state that it and its headers were in when it was compiled."""

    def __init__(self, file: Path, flags: tuple[str, ...]) -> None:
        self._stamps = {str(file): _stamp(str(file))}
        if file.suffix.lower() != ".cu":
            self.source = _native.Source(file, flags)
            return
        with tempfile.NamedTemporaryFile("r", suffix=".d") as rule:
            self.source = _native.Source(file, [*flags, "-MMD", "-MF", rule.name])
            words = re.findall(r"(?:\\ |[^\s\\])+", rule.read().partition(" : ")[2])
        for header in (word.replace("\\ ", " ") for word in words):
            self._stamps.setdefault(header, _stamp(header))

    def is_current(self) -> bool:
        return all(_stamp(file) == stamp for file, stamp in self._stamps.items())


_compiled: dict[tuple[Path, tuple[str, ...], Path | None], _Compiled] = {}
_compiling = threading.Lock()


def _source(file: Path, flags: tuple[str, ...], architecture: int) -> _native.Source:
    # Flags may hold relative paths.
    folder = Path.cwd() if flags else None
    names_architecture = any(
        re.match("-arch|--gpu-arch|-gencode|--generate-code", f) for f in flags
    )
    if file.suffix.lower() == ".cu" and not names_architecture:
        flags = (*flags, f"-arch=compute_{architecture}{'a' * (architecture == 90)}")
    with _compiling:
        key = (file, flags, folder)
        if key not in _compiled or not _compiled[key].is_current():
            _compiled[key] = _Compiled(file, flags)
        return _compiled[key].source


def _variable(entry: _native.Entry, name: str, array: TensorLike) -> tuple[str, Pointer]:
    declared = {symbol: _native.readable_name(symbol) for symbol in _VARIABLE.findall(entry.ptx)}
    found = [one for one, full in declared.items() if f"::{full}".endswith(f"::{name}")]
    if name in declared:
        found = [name]
    if len(found) != 1:
        names = ", ".join(repr(declared[one]) for one in found or list(declared)[:20]) or "none"
        problem = "several variables" if found else "no variable"
        raise ValueError(f"the module has {problem} named {name!r}; it has {names}")
    pointer = Pointer(array, f"the variable {name}") if is_array(array) else None
    if pointer is None or not pointer.array.flags.c_contiguous:
        raise TypeError(f"the variable {name} must be given as a contiguous array")
    return found[0], pointer


class CudaKernel(Kernel):
    """A kernel of a .cu or a .ptx file."""

    def __init__(self, file: Path, entry: str, flags: tuple[str, ...], gpu: str) -> None:
        super().__init__(gpu)
        self._file, self._name, self._flags = file, entry, flags
        self._entries: dict[int, _native.Entry] = {}  # by architecture
        self._own = self._compiled_for(setting_of(gpu))

    def __repr__(self) -> str:
        return f"<kernel {self._name} of {self._file}>"

    @property
    def entry(self) -> str:
        return self._own.name

    def _compiled_for(self, setting: Setting) -> _native.Entry:
        if setting.architecture not in self._entries:
            source = _source(self._file, self._flags, setting.architecture)
            self._entries[setting.architecture] = source.entry(self._name)
        return self._entries[setting.architecture]

    def _prepare(self, setting: Setting, args: tuple[Any, ...], named: dict[str, Any]) -> Launch:
        if unknown := named.keys() - {"grid", "block", "shared", "cooperative", "variables"}:
            raise TypeError(
                f"{min(unknown)!r} is no option; a CUDA kernel takes its arguments by position"
            )
        if missing := [name for name in ("grid", "block") if name not in named]:
            raise TypeError(f"a launch of a CUDA kernel needs {missing[0]}=")
        entry = self._compiled_for(setting)
        if self._edits:
            entry = self._edited_entry(entry.ptx, entry.name)
        parameters = parameters_of(entry)
        if len(args) != len(parameters):
            types = ", ".join(one.spelling or f"{one.size} bytes" for one in parameters)
            raise TypeError(
                f"{self._name}({types}) takes {len(parameters)} "
                f"argument{'s' * (len(parameters) != 1)}, not {len(args)}"
            )
        variables: Mapping[str, TensorLike] = named.get("variables", {})
        return Launch(
            entry,
            setting,
            list(map(argument_for, parameters, evaluated(args, setting))),
            extent_of("grid", evaluated(named["grid"], setting)),
            extent_of("block", evaluated(named["block"], setting)),
            unsigned("shared", evaluated(named.get("shared", 0), setting), 32),
            bool(named.get("cooperative", False)),
            dict(_variable(entry, name, array) for name, array in variables.items()),
        )


def load(
    file: str | os.PathLike[str],
    entry: str,
    flags: Sequence[str | os.PathLike[str]] = (),
    *,
    gpu: str = DEFAULT_GPU,
) -> CudaKernel:
    """The kernel `entry`, such as "sum<float>", of a .cu or a .ptx file.

    nvcc gets `flags`, and compiles for `gpu` at once and for other GPUs when a launch names them.
    A file is compiled again only if it or one of its headers has changed.
    """
    if isinstance(flags, str):
        raise TypeError(f"flags must be a list, such as {flags.split()}")
    return CudaKernel(Path(file).absolute(), entry, tuple(map(os.fspath, flags)), gpu)
