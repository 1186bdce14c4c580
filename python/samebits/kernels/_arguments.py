"""Turns Python's values into the bytes of a kernel's parameters."""

import ctypes
import itertools
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from samebits import _native
from samebits._arrays import NUMPY_DTYPES
from samebits.kernels._memory import Pointer, is_array

# C++ types, as the demangler spells them.
_DTYPES = {
    "__half": "f16",
    "c10::Half": "f16",
    "cutlass::half_t": "f16",
    "__nv_bfloat16": "bf16",
    "c10::BFloat16": "bf16",
    "cutlass::bfloat16_t": "bf16",
    "float": "f32",
    "double": "f64",
    "bool": "bool",
    "signed char": "i8",
    "short": "i16",
    "int": "i32",
    "long": "i64",
    "long long": "i64",
    "unsigned char": "u8",
    "unsigned short": "u16",
    "unsigned int": "u32",
    "unsigned long": "u64",
    "unsigned long long": "u64",
}


@dataclass
class Argument:
    """A parameter's bytes. The addresses of its arrays are filled in at the launch."""

    data: bytes
    pointers: list[tuple[int, Pointer]] = field(default_factory=list)  # by offset
    alignment: int = 1


def address_of(pointer: Pointer) -> Argument:
    return Argument(bytes(8), [(0, pointer)], 8)


def _is_real(dtype: np.dtype[Any]) -> bool:
    return "float" in dtype.name or dtype == NUMPY_DTYPES["bf16"]


@dataclass(frozen=True)
class Parameter:
    """What the PTX and the mangled name say of a parameter."""

    name: str  # for messages
    size: int
    kind: str  # the first letter of its type in the PTX
    spelling: str  # in C++; empty for an `extern "C"` kernel

    @property
    def is_pointer(self) -> bool:
        return self.spelling.endswith("*")

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """Of the number that it is or points to, if that is known."""
        name = _DTYPES.get(self.spelling.removesuffix("*"))
        if not self.spelling and self.kind == "f":
            name = f"f{8 * self.size}"
        return NUMPY_DTYPES[name] if name else None

    @property
    def is_integer(self) -> bool:
        """Without the C++ type, a pointer counts as one."""
        if self.is_pointer:
            return False
        return not _is_real(self.dtype) if self.dtype is not None else self.kind in "us"

    def refuse(self, given: str) -> TypeError:
        kinds = {"f": "a real", "b": "a value"}
        what = self.spelling or kinds.get(self.kind, "an integer or a pointer")
        size = "" if self.is_pointer else f" of {self.size} byte{'s' * (self.size != 1)}"
        return TypeError(f"{self.name} should be {what}{size}, but is {given}")


def _spellings(entry: _native.Entry) -> list[str]:
    """The types between the last parentheses of the demangled name, without qualifiers."""
    text, depth = _native.demangled(entry.name), 0
    commas = [len(text) - 1]
    for at in reversed(range(len(text) if text.endswith(")") else 0)):
        depth += (text[at] in ")>]}") - (text[at] in "(<[{")
        if depth == 0 or (depth == 1 and text[at] == ","):
            commas.insert(0, at)
        if depth == 0:
            break
    types = [text[after + 1 : until] for after, until in itertools.pairwise(commas)]
    if len(types) != len(entry.parameters):
        return [""] * len(entry.parameters)
    return [re.sub(r" (const|volatile|restrict)\b", "", one).strip() for one in types]


def parameters_of(entry: _native.Entry) -> list[Parameter]:
    described = zip(entry.parameters, _spellings(entry), strict=True)
    return [
        Parameter(f"argument {number}", size, kind, spelling)
        for number, ((size, kind), spelling) in enumerate(described, 1)
    ]


def _padded(data: bytes, alignment: int) -> bytes:
    return data + bytes(-len(data) % alignment)


def _struct(members: tuple[Any, ...], name: str) -> Argument:
    whole = Argument(b"")
    for number, value in enumerate(members, 1):
        member = _self_describing(value, f"member {number} of {name}")
        whole.data = _padded(whole.data, member.alignment)
        whole.pointers += [(len(whole.data) + at, pointer) for at, pointer in member.pointers]
        whole.data += member.data
        whole.alignment = max(whole.alignment, member.alignment)
    whole.data = _padded(whole.data, whole.alignment) or bytes(1)
    return whole


def _self_describing(value: Any, name: str) -> Argument:
    """A value that has a size of its own."""
    if is_array(value):
        return address_of(Pointer(value, name))
    if value is None:
        return Argument(bytes(8), alignment=8)
    if isinstance(value, tuple):
        return _struct(value, name)
    if isinstance(value, bytes | bytearray | bool):
        return Argument(bytes([value] if isinstance(value, bool) else value))
    if isinstance(value, np.generic) and not isinstance(value, str):
        return Argument(np.asarray(value).tobytes(), alignment=value.dtype.alignment)
    if isinstance(value, ctypes.Structure | ctypes.Array | ctypes._SimpleCData):
        return Argument(bytes(value), alignment=ctypes.alignment(value))
    if isinstance(value, int | float):
        example = "np.int32" if isinstance(value, int) else "np.float32"
        raise TypeError(f"the type of {name} is not known; write it as in {example}({value})")
    raise TypeError(f"{name} is a {type(value).__name__}, which a kernel cannot take")


def real_bytes(value: float, dtype: np.dtype[Any]) -> bytes:
    """Rounds as C does, so a value that is too large becomes infinite."""
    with np.errstate(over="ignore"):
        return np.array(float(value)).astype(dtype).tobytes()


def _number(value: float, parameter: Parameter) -> Argument:
    dtype = parameter.dtype
    if parameter.is_pointer:
        if isinstance(value, float) or value != 0:
            raise parameter.refuse(f"the number {value}")
        return Argument(bytes(parameter.size))
    if not parameter.is_integer:
        if dtype is None:
            return _self_describing(value, parameter.name)
        return Argument(real_bytes(value, dtype))
    if isinstance(value, float):
        raise parameter.refuse(f"the real {value}")
    # As in C, -1 may stand for all ones.
    bits = 8 * parameter.size
    low, end = -(2 ** (bits - 1)), 2**bits
    if dtype is not None and dtype.kind in "ib":
        low, end = (low, -low) if dtype.kind == "i" else (0, 2)
    if not low <= value < end:
        raise ValueError(f"{parameter.name} must be from {low} to {end - 1}, not {value}")
    return Argument((value % 2**bits).to_bytes(parameter.size, "little"))


def _require_elements(pointer: Pointer, parameter: Parameter) -> None:
    """Bytes may stand for anything, and unsigned integers for the bits of a real."""
    given, wanted = pointer.array.dtype, parameter.dtype
    if wanted is None or given == np.uint8 or wanted.itemsize == 1 or given.names:
        return
    if given.kind == "c":
        given = pointer.array.real.dtype
    if given.itemsize != wanted.itemsize or (
        _is_real(wanted) and given != wanted and given.kind != "u"
    ):
        raise parameter.refuse(f"an array of {given}; use .view() if its bits are meant")


def argument_for(parameter: Parameter, value: Any) -> Argument:
    is_number = not parameter.is_pointer and parameter.dtype is not None
    if isinstance(value, int | float) and not isinstance(value, np.generic):
        argument = _number(value, parameter)
    else:
        argument = _self_describing(value, parameter.name)
    if is_array(value) or value is None:
        if parameter.size != 8 or (is_number and not parameter.is_integer):
            raise parameter.refuse("None" if value is None else "an array")
        if value is not None and parameter.is_pointer:
            _require_elements(argument.pointers[0][1], parameter)
    elif isinstance(value, np.generic) and not isinstance(value, np.void | bytes):
        if _is_real(value.dtype):
            fits = not (parameter.is_pointer or parameter.is_integer)
            fits = fits and (not is_number or value.dtype == parameter.dtype)
        else:
            fits = not is_number or parameter.is_integer
        if not fits or value.itemsize != parameter.size:
            raise parameter.refuse(f"a scalar of {value.dtype}")
    elif isinstance(value, tuple) and parameter.size % 16 == 0:
        # A struct that is declared with alignas(16), or has such a member, ends in more padding.
        argument.data = _padded(argument.data, 16)
    if len(argument.data) != parameter.size:
        raise parameter.refuse(f"{len(argument.data)} bytes long")
    return argument
