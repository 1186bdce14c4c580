"""Kernels in CUDA C++ or PTX."""

import os
import re
import shutil
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from samebits import _native
from samebits._arrays import TensorLike
from samebits._calls import unsigned
from samebits.kernels._arguments import argument_for, parameters_of
from samebits.kernels._kernel import Kernel, scratch_file
from samebits.kernels._launch import Launch, extent_of
from samebits.kernels._memory import Pointer, is_array
from samebits.kernels._setting import DEFAULT_GPU, Setting, evaluated, setting_of

_VARIABLE = re.compile(
    r"^\s*(?:\.\w+\s+)?\.(?:global|const)\s[^=;]*?([\w$]+)\s*[\[=;]", flags=re.MULTILINE
)


def _stamp(file: Path) -> tuple[int, ...] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


def _look_for_pips_nvcc() -> None:
    """The library knows a toolkit's usual places, but not Python's."""
    if "SAMEBITS_NVCC" in os.environ or "CUDA_HOME" in os.environ or shutil.which("nvcc"):
        return
    for folder in sys.path:
        if (nvcc := Path(folder, "nvidia/cu13/bin/nvcc")).is_file():
            os.environ["SAMEBITS_NVCC"] = str(nvcc.absolute())
            return


class _File:
    """A file's compilations, and the state that it and its headers were in for them."""

    def __init__(self, file: Path, flags: tuple[str, ...], folder: Path) -> None:
        self._folder = folder
        self._stamps = {file: _stamp(file)}
        self._rule = scratch_file("headers.d")
        if file.suffix.lower() == ".cu":
            _look_for_pips_nvcc()
            flags = (*flags, "-MMD", "-MF", str(self._rule))
        self._source = _native.Source(file, flags, folder)
        self._has_failed = False

    def entry(self, name: str, architecture: int) -> _native.Entry:
        try:
            return self._source.entry(name, architecture)
        except BaseException:
            self._has_failed = True  # the library would repeat the error, even once it is mended
            raise
        finally:
            rule = self._rule.read_text() if self._rule.exists() else ""
            for word in re.findall(r"(?:\\ |[^\s\\])+", rule.partition(" : ")[2]):
                header = self._folder / word.replace("\\ ", " ")
                self._stamps.setdefault(header, _stamp(header))

    def is_current(self) -> bool:
        unchanged = (_stamp(file) == stamp for file, stamp in self._stamps.items())
        return not self._has_failed and all(unchanged)


_files: dict[tuple[Path, tuple[str, ...], Path], _File] = {}
_compiling = threading.Lock()


def _compiled(file: Path, flags: tuple[str, ...]) -> _File:
    key = (file, flags, Path.cwd() if flags else file.parent)  # flags may hold relative paths
    with _compiling:
        if key not in _files or not _files[key].is_current():
            _files[key] = _File(*key)
        return _files[key]


def _variable(entry: _native.Entry, name: str, array: TensorLike) -> tuple[str, Pointer]:
    declared = _VARIABLE.findall(entry.ptx)
    found = _native.entries_named(name, declared)
    if len(found) != 1:
        names = ", ".join(repr(_native.source_spelling(one)) for one in found or declared[:20])
        problem = "several variables" if found else "no variable"
        raise ValueError(f"the module has {problem} named {name!r}; it has {names or 'none'}")
    pointer = Pointer(array, f"the variable {name}") if is_array(array) else None
    if pointer is None or not pointer.array.flags.c_contiguous:
        raise TypeError(f"the variable {name} must be given as a contiguous array")
    return found[0], pointer


class CudaKernel(Kernel):
    """A kernel of a .cu or a .ptx file."""

    def __init__(self, file: Path, entry: str, flags: tuple[str, ...], gpu: str) -> None:
        super().__init__(gpu)
        self._path, self._name, self._file = file, entry, _compiled(file, flags)
        self._entries: dict[int, _native.Entry] = {}  # by architecture
        self._own = self._compiled_for(setting_of(gpu))

    def __repr__(self) -> str:
        return f"<kernel {self._name} of {self._path}>"

    @property
    def entry(self) -> str:
        return self._own.name

    def _compiled_for(self, setting: Setting) -> _native.Entry:
        if setting.architecture not in self._entries:
            with _compiling:
                entry = self._file.entry(self._name, setting.architecture)
            self._entries[setting.architecture] = entry
        return self._entries[setting.architecture]

    def _prepare(
        self, setting: Setting, args: tuple[Any, ...], named: dict[str, Any]
    ) -> Iterator[Launch]:
        if unknown := named.keys() - {"grid", "block", "shared", "cooperative", "variables"}:
            raise TypeError(
                f"{min(unknown)!r} is no option; a CUDA kernel takes its arguments by position"
            )
        if missing := [name for name in ("grid", "block") if name not in named]:
            raise TypeError(f"a launch of a CUDA kernel needs {missing[0]}=")
        entry = self._compiled_for(setting)
        if self._edits:
            entry = self._edited_entry(entry.ptx, entry.name, setting)
        parameters = parameters_of(entry)
        if len(args) != len(parameters):
            types = ", ".join(one.spelling or f"{one.size} bytes" for one in parameters)
            raise TypeError(
                f"{self._name}({types}) takes {len(parameters)} "
                f"argument{'s' * (len(parameters) != 1)}, not {len(args)}"
            )
        variables: Mapping[str, TensorLike] = named.get("variables", {})
        yield Launch(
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
    return CudaKernel(Path(file).absolute(), entry, tuple(os.fspath(flag) for flag in flags), gpu)
