"""Takes any object apart into its tensors, numbers and texts. Nothing is passed over."""

import collections
import copyreg
import dataclasses
import datetime
import os
import sys
import types
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from samebits._arrays import Array, TensorLike, is_instance_of, is_tensor, to_numpy

KeyPath: TypeAlias = tuple[str, ...]
Members: TypeAlias = Iterator[tuple[str, Any]]

MAX_DEPTH = 200


@dataclasses.dataclass(frozen=True)
class Text:
    """A string, or the description of a thing that holds no data, such as None or a function."""

    text: str
    is_string: bool = False
    attribute: Array | None = dataclasses.field(default=None, compare=False)  # if it is HDF5's


@dataclasses.dataclass(frozen=True)
class _Private:
    """A container's private attribute. Its tensors are data, and its numbers are settings."""

    value: Any


# A tensor, a Python number or a Text.
Leaf: TypeAlias = TensorLike


def leaf_to_numpy(leaf: Leaf) -> Array:
    """A tensor's elements, or a Python number as a 0-d array."""
    if is_tensor(leaf):
        return to_numpy(leaf)
    if isinstance(leaf, int) and not -(2**63) <= leaf < 2**63:
        return np.frombuffer(hex(leaf).encode(), np.uint8)  # as in a NumPy generator's state
    return np.asarray(leaf)


def compared_array(leaf: Leaf) -> Array:
    """As leaf_to_numpy, and also for an array of strings, which is only compared."""
    if not isinstance(leaf, np.ndarray):
        return leaf_to_numpy(leaf)
    if leaf.dtype.kind in "SU":
        return leaf.astype(leaf.dtype.newbyteorder("="), copy=False)
    if leaf.dtype.kind in "OT" and all(isinstance(item, str | bytes) for item in leaf.flat):
        return np.frombuffer(repr((leaf.shape, leaf.ravel().tolist())).encode(), np.uint8)
    return leaf_to_numpy(leaf)


def _as_leaf(value: Any) -> Leaf | None:
    """None if the value has members."""
    if isinstance(value, str | os.PathLike):
        return Text(os.fsdecode(value), is_string=True)
    if isinstance(value, bytes | bytearray | memoryview):
        return np.frombuffer(bytes(value), np.uint8)
    if is_tensor(value) or isinstance(value, int | float | complex):
        return value
    if is_instance_of("jax", "Array", value):
        return np.asarray(value)
    if value is None or isinstance(value, datetime.date | np.dtype | types.ModuleType):
        return Text(str(value))
    if isinstance(value, type | types.FunctionType | types.BuiltinFunctionType):
        return Text(f"{value.__module__}.{value.__qualname__}")
    return None


def _hdf5_leaf(dataset: Any) -> Leaf:
    value = dataset[()]
    if dataset.dtype.kind not in "OS":
        return value
    if isinstance(value, bytes):
        return Text(value.decode(errors="surrogateescape"), is_string=True)
    strings = value.ravel().tolist()
    if not all(isinstance(string, bytes) for string in strings):
        raise TypeError(f"{dataset.name} holds neither numbers nor strings")
    return np.frombuffer(repr((value.shape, strings)).encode(), np.uint8)


def _hdf5_attribute(attribute: Any) -> Text:
    array = np.asarray(attribute)
    text = repr(array.tolist())
    if array.dtype.hasobject or array.dtype.names:  # such as references, which have only a text
        array = np.array(text.encode(), ndmin=min(array.ndim, 1))
    return Text(text, attribute=array)


def _mapping_members(mapping: Mapping[Any, Any]) -> Members:
    for position, (key, item) in enumerate(mapping.items()):
        if isinstance(key, np.generic) or not is_tensor(key):
            yield str(key), item
        else:  # an optimizer's state is keyed by its parameters
            yield str(position), {"key": key, "value": item}


def _network_members(network: Any, parts: Iterator[tuple[str, Any]], bare: Any) -> Members:
    """Its state_dict, under the same keys, and then what a state_dict leaves out.

    `parts` are the network and the layers in it. `bare` is a layer with nothing of its own.
    """
    members = {**network.state_dict(), **dict(network.named_buffers())}
    for prefix, part in parts:
        for name in vars(part).keys() - vars(bare).keys():
            members.setdefault(f"{prefix}.{name}" if prefix else name, vars(part)[name])
    yield from sorted(members.items())


def _pickled_members(value: Any) -> Members:
    """All that pickle would save of an object, which is how any class says what its state is."""
    reducer = copyreg.dispatch_table.get(type(value))
    reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(reduced, str):  # a constant, such as torch.float32
        yield "(name)", reduced
        return
    _, arguments, state, items, entries = (*reduced, None, None, None)[:5]
    yield "(class)", type(value)
    if arguments and not (len(arguments) == 1 and arguments[0] is type(value)):
        yield "arguments", arguments
    if isinstance(state, Mapping):
        yield from _mapping_members(state)
    elif state is not None:
        yield "state", state
    yield from ((str(position), item) for position, item in enumerate(items or ()))
    yield from _mapping_members(dict(entries or ()))


def _members(value: Any) -> Members:
    if isinstance(value, dict | list | tuple):  # a subclass may have attributes beside its items
        for name, attribute in getattr(value, "__dict__", {}).items():
            # A state_dict's _metadata has only the versions of PyTorch's layers.
            is_metadata = name == "_metadata" and type(attribute) is collections.OrderedDict
            if not is_metadata and not (isinstance(value, dict) and name in value):
                yield str(name), _Private(attribute) if str(name).startswith("_") else attribute
    if isinstance(value, Mapping):
        yield from _mapping_members(value)
    elif isinstance(value, list | tuple | set | frozenset):
        items = value if isinstance(value, list | tuple) else sorted(value, key=repr)
        yield from ((str(position), item) for position, item in enumerate(items))
    elif is_instance_of("torch.nn", "Module", value):
        yield from _network_members(value, value.named_modules(), sys.modules["torch.nn"].Module())
    elif is_instance_of("paddle.nn", "Layer", value):
        parts = value.named_sublayers(include_self=True)
        yield from _network_members(value, parts, sys.modules["paddle.nn"].Layer())
    elif dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        yield from {**fields, **getattr(value, "__dict__", {})}.items()
    else:
        yield from _pickled_members(value)


def leaves(
    value: Any, path: KeyPath = (), ancestors: tuple[int, ...] = ()
) -> Iterator[tuple[KeyPath, Leaf]]:
    """Each tensor, number and text in the value, with the keys that lead to it.

    Raises TypeError for an object that cannot be looked into, such as an open file.
    """
    if len(ancestors) > MAX_DEPTH:
        raise ValueError(f"{path[0]!r} is nested too deeply: the limit is {MAX_DEPTH} levels")
    if is_instance_of("h5py", "HLObject", value):
        for name, attribute in value.attrs.items():
            yield (*path, f"@{name}"), _hdf5_attribute(attribute)
    if is_instance_of("h5py", "Dataset", value):
        yield path, _hdf5_leaf(value)
    elif isinstance(value, _Private):
        for own_path, held in leaves(value.value, path, ancestors):
            yield own_path, held if is_tensor(held) or isinstance(held, Text) else Text(repr(held))
    elif isinstance(value, np.ma.MaskedArray):
        yield path, value.data
        yield (*path, "mask"), np.ma.getmaskarray(value)
    elif (leaf := _as_leaf(value)) is not None:
        yield path, leaf
    elif id(value) in ancestors:
        yield path, Text(f"the object at level {ancestors.index(id(value))}")
    else:
        try:
            members = list(_members(value))
        except TypeError as error:
            place = repr("/".join(path)) if path else "the value"
            raise TypeError(
                f"cannot look inside {place}, of type {type(value).__name__}: {error}"
            ) from error
        for key, member in members:
            yield from leaves(member, (*path, key), (*ancestors, id(value)))
