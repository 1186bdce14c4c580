"""Plans the launches of `Kernel.check`. The gate's own judge compares what they give."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from samebits import _native
from samebits._arrays import Array, TensorLike, native_tensor
from samebits.kernels._launch import Launch, Result
from samebits.kernels._memory import Pointer, is_array
from samebits.kernels._report import Report
from samebits.kernels._setting import Setting, rebuilt, setting_of

# Takes the setting and the arguments, and gives a launch for each config of the autotuner.
Prepare: TypeAlias = Callable[[Setting, tuple[Any, ...], dict[str, Any]], Iterator[Launch]]

# An output, and if stores were tracked, 1 for each of its bytes that was stored to.
LaunchOutput: TypeAlias = tuple[_native.Tensor, bytes | None]


class NotInvariant(AssertionError):
    """A kernel has more than one answer, or gave none that could be compared."""

    __module__ = "samebits.kernels"


def _pointers(option: str, arrays: TensorLike | Sequence[TensorLike]) -> list[Pointer]:
    listed = list(arrays) if isinstance(arrays, list | tuple) else [arrays]
    if not all(map(is_array, listed)):
        raise TypeError(f"{option} must be an array or a list of arrays")
    return [Pointer(array, f"{option}[{index}]") for index, array in enumerate(listed)]


def _hides_nans(result: Result, output: Pointer) -> bool:
    """The judge reads 8-bit floats as bytes, so it would not see that all it judges are NaN."""
    if not output.array.dtype.name.startswith("float8"):
        return False
    is_nan = np.isnan(result.contents_of(output))
    return bool(is_nan.all(where=result.stored_bytes(output).any(-1) | (not result.tracks_stores)))


def _for_the_judge(result: Result, output: Pointer, *, as_f32: bool = False) -> LaunchOutput:
    contents, stored = result.contents_of(output), result.stored_bytes(output)
    if as_f32:
        contents, stored = contents.astype(np.float32), stored.repeat(4, -1)
    return native_tensor(contents), stored.tobytes() if result.tracks_stores else None


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


class Batch:
    """The arrays whose first axis counts independent rows.

    A row that runs alone takes the place of the first row. So it has the alignment of a batch of
    one, which is what decides whether some kernels take their vectorised path.
    """

    def __init__(self, arrays: TensorLike | Sequence[TensorLike]) -> None:
        self._pointers = _pointers("batch", arrays)
        lengths = {one.array.shape[0] if one.array.ndim else 0 for one in self._pointers}
        if len(lengths) > 1 or 0 in lengths:
            shapes = ", ".join(str(one.array.shape) for one in self._pointers)
            raise ValueError(f"a batch needs one number of rows, above 0, but has shapes {shapes}")
        self.rows = lengths.pop() if lengths else None

    def has(self, pointer: Pointer) -> bool:
        return any(map(pointer.is_same_view, self._pointers))

    def require_arguments(self, launch: Launch) -> None:
        for pointer in self._pointers:
            if not any(map(pointer.is_same_view, launch.layout)):
                raise ValueError(f"{pointer.name} is not among the kernel's arguments")

    def cut(self, value: Any) -> Any:
        """An argument for a batch of one."""
        if isinstance(value, tuple):
            return rebuilt(value, list(map(self.cut, value)))
        return value[:1] if is_array(value) and self.has(Pointer(value, "an argument")) else value

    def row(self, index: int) -> list[tuple[Pointer, Array]]:
        return [(one.first_row(), one.array[index : index + 1]) for one in self._pointers]


class Check:
    """One call of `Kernel.check`."""

    def __init__(
        self,
        outputs: TensorLike | Sequence[TensorLike],
        batch: TensorLike | Sequence[TensorLike],
        *,
        shuffles: int,
        races: bool,
        steps: int,
    ) -> None:
        self._outputs, self._batch = _pointers("outputs", outputs), Batch(batch)
        self._shuffles, self._races, self._steps = shuffles, races, steps
        if not self._outputs:
            raise ValueError("a check needs at least one output")
        self._batched = [one for one in self._outputs if self._batch.has(one)]
        if self._batch.rows and not self._batched:
            raise ValueError("batch must list an output too, or there are no rows to compare")
        self._coverage = _native.Coverage()
        self._launches: list[Launch] = []
        self._first: Result | None = None

    def run(
        self, prepare: Prepare, gpus: Sequence[str], args: tuple[Any, ...], named: dict[str, Any]
    ) -> Report:
        rows = self._batch.rows
        for gpu in gpus:
            wholes = list(prepare(setting_of(gpu, rows), args, named))
            self._batch.require_arguments(wholes[0])
            alones: list[Launch] = []
            if rows and rows > 1:
                cut = {name: self._batch.cut(value) for name, value in named.items()}
                alones = list(prepare(setting_of(gpu, 1), self._batch.cut(args), cut))
            # All must agree, so it does not matter which config of one meets which of the other.
            for whole, alone in itertools.zip_longest(wholes, alones):
                self._judge(whole or wholes[0], alone)
        assert self._first is not None
        self._first.write_back()
        return self._report(self._first, is_config_named=named.get("config") is not None)

    def _launch(
        self, launch: Launch, schedule: int, row: int | None = None, *, which: str
    ) -> Result:
        contents = [] if row is None else self._batch.row(row)
        races = self._races and launch.entry.is_searched_for_races(schedule)
        try:
            result = launch.run(schedule, steps=self._steps, races=races, contents=contents)
        except _native.KernelFault as fault:
            fault.args = (f"as {launch.label}{which}: {fault}",)
            raise
        self._coverage.add(result.run)
        return result

    def _judge(self, whole: Launch, alone: Launch | None) -> None:
        forwards = self._launch(whole, 0, which="")
        first = self._first = self._first or forwards
        self._launches.append(whole)
        as_f32 = {one: _hides_nans(forwards, one) for one in self._outputs}

        @functools.cache
        def in_order(schedule: int) -> dict[Pointer, LaunchOutput]:
            order = ", backwards" if schedule == 1 else f", in order {schedule - 2}"
            result = self._launch(whole, schedule, which=order) if schedule else forwards
            return {one: _for_the_judge(result, one, as_f32=as_f32[one]) for one in self._outputs}

        @functools.cache
        def row_alone(row: int) -> dict[Pointer, LaunchOutput]:
            assert alone is not None
            result = self._launch(alone, 0, row, which=f", for row {row} alone")
            return {one: _for_the_judge(result, one.first_row()) for one in self._batched}

        def find_variance(output: Pointer) -> str | None:
            earlier = self._launches[0].label
            change = f"its bits change from {earlier} to {whole.label}{self._cause(whole)}"
            rival = (f"as {earlier}", change, _for_the_judge(first, output))
            return _native.find_variance(
                lambda schedule: in_order(schedule)[output],
                self._shuffles,
                lambda: min(whole.entry.float_atomics(), default=None),
                [] if first is forwards else [rival],
                len(output.array) if alone and output in self._batched else 0,
                lambda row: row_alone(row)[output],
            )

        for output in self._outputs:
            if problem := find_variance(output):
                raise NotInvariant(f"{output.name} of {whole.name}, as {whole.label}: {problem}")

    def _cause(self, launch: Launch) -> str:
        first, causes = self._launches[0], []
        if (launch.grid, launch.block) != (first.grid, first.block):
            causes.append("the launch has other dimensions")
        if launch.setting.architecture != first.setting.architecture:
            causes.append("matrix units differ, and code is compiled for each architecture")
        return f" ({'; '.join(causes)})" if causes else ""

    def _report(self, first: Result, *, is_config_named: bool) -> Report:
        gpus = tuple(dict.fromkeys(one.setting.gpu for one in self._launches))
        configs = tuple(dict.fromkeys(one.config for one in self._launches if one.config))
        checked = [f"{self._shuffles + 2} orders of blocks and warps"]
        unchecked = [] if len(gpus) > 1 else ["other GPUs"]
        if is_config_named and self._launches[0].has_other_configs:
            unchecked.append("other configs")
        if self._races:
            checked.insert(0, "races")
        else:
            unchecked.insert(0, "races, and outputs that are never stored")
        if (self._batch.rows or 0) > 1:
            checked.append(f"each of {self._batch.rows:,} rows alone")
            others = [one for one in self._outputs if one not in self._batched]
            unchecked += [f"rows alone of {one.name}, which is not in the batch" for one in others]
        else:
            unchecked.append("rows alone")
        for output in self._outputs if self._races else []:
            if count := output.array.size - int(first.stored_bytes(output).any(-1).sum()):
                whole = _counted(output.array.size, "element")
                unchecked.append(f"{count:,} of {whole} of {output.name}, never stored")
        name = self._launches[0].name
        return Report(
            name, gpus, configs, first.printed, tuple(checked), tuple(unchecked), self._coverage
        )
