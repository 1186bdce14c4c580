"""The part of a tensor that is wanted, as runs of its flat row-major indices."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias


@dataclass(frozen=True)
class Shard:
    """What one rank holds of a tensor that is split along an axis, as DTensor splits it.

    Each rank has ceil(size / ranks) indices of the axis, so the last may have fewer, or none.
    """

    rank: int
    ranks: int
    axis: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.rank < self.ranks:
            raise ValueError(f"there is no rank {self.rank} among {self.ranks}: they count from 0")


# A slice is of flat indices, and gives one axis. None is the whole tensor.
Part: TypeAlias = slice | Shard | None


class Runs(NamedTuple):
    """Runs of `length` elements that start `stride` apart, and together have that shape."""

    shape: tuple[int, ...]
    first: int
    length: int
    stride: int = 0


def _slice_runs(part: slice, elements: int) -> Runs:
    if part.step not in (None, 1):
        raise ValueError(f"a slice can have no step, and this one has {part.step}")
    # Python would clip it, and a prediction that is silently shorter is a trap.
    if any(end is not None and abs(end) > elements for end in (part.start, part.stop)):
        raise ValueError(f"{part} reaches outside a tensor of {elements:,} elements")
    first, stop, _ = part.indices(elements)
    if stop < first:
        raise ValueError(f"{part} ends before it starts")
    return Runs((stop - first,), first, stop - first)


def _shard_runs(shard: Shard, shape: Sequence[int]) -> Runs:
    if not -len(shape) <= shard.axis < len(shape):
        raise ValueError(f"a tensor of shape {tuple(shape)} has no axis {shard.axis}")
    axis = shard.axis % len(shape)
    size, inner = shape[axis], math.prod(shape[axis + 1 :])
    each = -(-size // shard.ranks)
    start = min(shard.rank * each, size)
    count = min(each, size - start)
    return Runs(
        (*shape[:axis], count, *shape[axis + 1 :]), start * inner, count * inner, size * inner
    )


def runs_of(part: Part, shape: Sequence[int]) -> Runs:
    if part is None:
        return Runs(tuple(shape), 0, math.prod(shape))
    if isinstance(part, slice):
        return _slice_runs(part, math.prod(shape))
    if isinstance(part, Shard):
        return _shard_runs(part, shape)
    raise TypeError(f"a part is a slice or a Shard, not {type(part).__name__}")
