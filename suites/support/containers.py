"""Random nested containers for the property tests of `diff`, each with one element to change."""

import types
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]

# Makes what a container holds from an array. Given equal generators, it makes equal choices.
Dress: TypeAlias = Callable[[Array, np.random.Generator], Any]

NUMBERS = ["u1", "i2", "f2", "f4", ">f4", "i8", "f8", "c8", "?"]
RECORD = [("shape", "<f4", (2,)), ("inner", [("a", "u1"), ("b", ">i2")])]


def random_array(rng: np.random.Generator, dtype: Any) -> Array:
    shape = tuple(rng.integers(1, 4, rng.integers(0, 4)))
    count = int(np.prod(shape))
    if np.dtype(dtype).kind in "bSUO":
        return rng.integers(0, 2, count).astype(dtype).reshape(shape)
    noise = rng.bytes(count * np.dtype(dtype).itemsize)
    return np.frombuffer(noise, dtype).reshape(shape).copy()


def change_one_element(array: Array, rng: np.random.Generator) -> None:
    flat = array.reshape(-1)
    index = rng.integers(flat.size)
    if array.dtype.kind == "b":
        flat[index] ^= True
    elif array.dtype.kind in "SUO":
        flat[index] = 7
    else:
        element = flat[index : index + 1].view(np.uint8)
        element[rng.integers(element.size)] ^= np.uint8(1 << rng.integers(8))


def in_random_order(array: Array, rng: np.random.Generator) -> Array:
    """The same elements, with the axes laid out in memory in any order."""
    axes = rng.permutation(array.ndim)
    return array.transpose(axes).copy().transpose(np.argsort(axes))


def flattened(container: Any, prefix: str = "") -> dict[str, Any]:
    """For a format that has no nesting. The container has only dicts."""
    if not isinstance(container, dict):
        return {prefix: container}
    return {
        key: leaf
        for name, member in container.items()
        for key, leaf in flattened(member, f"{prefix}.{name}").items()
    }


NESTINGS: list[Callable[[list[Any]], Any]] = [
    lambda members: {f"k{i}": member for i, member in enumerate(members)},
    list,
    tuple,
    lambda members: {(i, None): member for i, member in enumerate(members)},
    lambda members: types.SimpleNamespace(**{f"a{i}": each for i, each in enumerate(members)}),
]


def random_container(
    seed: int, dtypes: Sequence[Any], dress: Dress, *, changed: bool, only_dicts: bool = False
) -> Any:
    """One seed gives one container. With `changed`, one element of one array in it differs."""
    rng = np.random.default_rng(seed)
    arrays = [random_array(rng, dtypes[i]) for i in rng.integers(0, len(dtypes), 6)]
    if changed:
        other = np.random.default_rng([seed, 1])
        change_one_element(arrays[other.integers(len(arrays))], other)
    members = [dress(array, rng) for array in arrays]
    while len(members) > 2:
        count = rng.integers(1, 4)
        nest = NESTINGS[0 if only_dicts else rng.integers(len(NESTINGS))]
        members = [*members[count:], nest(members[:count])]
    return NESTINGS[0](members)
