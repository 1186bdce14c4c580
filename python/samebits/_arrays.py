"""Between NumPy's arrays, the frameworks' tensors and the bytes that the library reads."""

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from samebits import _native

Array: TypeAlias = NDArray[Any]

# A NumPy array, or a tensor of PyTorch or Paddle on any device. Neither need be installed.
TensorLike: TypeAlias = Any

# A name such as "bf16" or "float32", or a dtype of NumPy, PyTorch or Paddle.
DTypeLike: TypeAlias = Any


def _bfloat16() -> np.dtype[Any]:
    try:
        import ml_dtypes  # noqa: F401  (it teaches NumPy the names of its dtypes)
    except ImportError:  # the bundle for GPUs runs in a Python to which it can add nothing
        return np.dtype([("bfloat16", np.uint16)])
    return np.dtype("bfloat16")


NUMPY_DTYPES: dict[str, np.dtype[Any]] = {
    "bf16": _bfloat16(),
    "bool": np.dtype(np.bool_),
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
}
_NAMES = {dtype: name for name, dtype in NUMPY_DTYPES.items()}


def long_name(dtype: str) -> str:
    """What NumPy and both frameworks call one of our dtypes, such as "float32"."""
    return "bfloat16" if dtype == "bf16" else NUMPY_DTYPES[dtype].name


def dtype_name(dtype: DTypeLike) -> str:
    """Our own name for it, such as "f32"."""
    if isinstance(dtype, type | np.dtype):
        dtype = _NAMES.get(np.dtype(dtype), np.dtype(dtype).name)
    return _native.dtype_name(str(dtype).rpartition(".")[2])


def bytes_of(array: Array) -> NDArray[np.uint8]:
    """Row-major. A view of the array, if that is contiguous."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def is_instance_of(module: str, name: str, value: object) -> bool:
    """isinstance, for a class whose module need not be installed, and is never imported here."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_tensor(value: object) -> bool:
    return (
        isinstance(value, np.ndarray | np.generic)
        or is_instance_of("torch", "Tensor", value)
        or is_instance_of("paddle", "Tensor", value)
    )


def _torch_to_numpy(tensor: Any) -> Array:
    torch = sys.modules["torch"]
    name = str(tensor.dtype).removeprefix("torch.")
    if name == "bfloat16":
        bits: Array = tensor.detach().resolve_neg().view(torch.int16).cpu().numpy()
        return bits.view(NUMPY_DTYPES["bf16"])
    if name.startswith("float8"):  # ml_dtypes has taught NumPy the same names
        bits = tensor.detach().view(torch.uint8).cpu().numpy()
        return np.asarray(bits.view(name))
    return np.asarray(tensor.detach().cpu().resolve_conj().resolve_neg().numpy())


def to_numpy(tensor: TensorLike) -> Array:
    """With the same bits, in this machine's byte order. Lists are refused: they have no dtype."""
    if not is_tensor(tensor):
        raise TypeError(f"expected an array or a tensor, not {type(tensor).__name__}")
    if is_instance_of("torch", "Tensor", tensor):
        return _torch_to_numpy(tensor)
    if is_instance_of("paddle", "Tensor", tensor):
        array: Array = tensor.numpy()  # bf16 comes as uint16
        return array.view(NUMPY_DTYPES["bf16"]) if "bfloat16" in str(tensor.dtype) else array
    array = np.asarray(tensor)
    if array.dtype.kind in "OSUT" or (array.dtype.names and array.dtype not in _NAMES):
        raise TypeError(f"an array of {array.dtype} does not hold numbers")
    return array if array.dtype.isnative else array.byteswap().view(array.dtype.newbyteorder())


def to_torch(array: Array | bytes) -> Any:
    """A PyTorch tensor that shares the array's memory. Unlike torch.from_numpy, it takes bf16.

    Bytes, such as a generator's state, are copied into a tensor of uint8.
    """
    import torch

    if isinstance(array, bytes):
        array = np.frombuffer(array, np.uint8).copy()
    if array.dtype == NUMPY_DTYPES["bf16"]:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def native_tensor(array: Array, key: str = "") -> _native.Tensor:
    """A dtype that samebits lacks is read as bytes, or a complex one as reals, on one more axis."""
    if name := _NAMES.get(array.dtype):
        return _native.borrowed_tensor(key, bytes_of(array), array.shape, name, 1, "")
    part = {"complex64": "f32", "complex128": "f64"}.get(array.dtype.name, "u8")
    parts = array.itemsize // NUMPY_DTYPES[part].itemsize
    # Strings get the name that they have in a file, such as "U3".
    name = array.dtype.str[1:] if array.dtype.kind in "SU" else array.dtype.name
    return _native.borrowed_tensor(key, bytes_of(array), array.shape, part, parts, name)
