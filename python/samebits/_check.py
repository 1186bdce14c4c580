"""The conformance suite, against Python callables."""

import json
import os
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from samebits import _native
from samebits._adapter import Adapter, Call, Output
from samebits._arrays import TensorLike, native_tensor, to_numpy
from samebits._calls import rules_of, unsigned

Function: TypeAlias = Callable[[Call], TensorLike | Output]
FileName: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class CheckReport:
    """Prints as `samebits check` does. `details` is what its `--json` gives.

    It is true only if the run was complete, checked something, and found no failure.
    """

    ok: bool
    passed: int
    failed: int
    skipped: int
    details: dict[str, Any] = field(repr=False)
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text

    def __bool__(self) -> bool:
        return self.ok


class _Functions(Adapter):
    def __init__(self, by_op: Mapping[str, Function]) -> None:
        self._by_op = {_native.op_name(op): function for op, function in by_op.items()}
        self.name = f"functions for {', '.join(self._by_op)}"

    def compute(self, call: Call) -> TensorLike | Output:
        if call.op not in self._by_op:
            raise NotImplementedError("their op has no function")
        return self._by_op[call.op](call)


class _Answer(NamedTuple):
    """As the module reads it. One of the first three is set."""

    declined: str = ""
    fault: str = ""
    output: _native.Tensor | None = None
    offset_after: int | None = None


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _fault_text(error: Exception) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    message = " ".join(str(error).split())[:500]
    return _encodable(f"{place.filename}:{place.lineno} raised {type(error).__name__}: {message}")


def _answer(adapter: Adapter, fields: dict[str, Any]) -> _Answer:
    ends = fields.pop("slice")
    fields.update(shape=tuple(fields["shape"]), strides=tuple(fields["strides"]))
    try:
        result = adapter.compute(Call(**fields, part=ends and slice(*ends)))
        tensor, offset = result if isinstance(result, Output) else Output(result)
        offset = None if offset is None else unsigned("offset_after", offset)
        return _Answer(output=native_tensor(to_numpy(tensor)), offset_after=offset)
    except NotImplementedError as error:
        return _Answer(declined=_encodable(str(error)) or "they are not implemented")
    except Exception as error:  # noqa: BLE001  (it fails this case, and the others go on)
        return _Answer(fault=_fault_text(error))


def check(
    adapter: Adapter | Mapping[str, Function],
    *filters: str,
    tier: str = "quick",
    suites: Sequence[FileName] = (),
    caps: Sequence[int] = (),
    exact: bool = False,
    fail_fast: bool = False,
    waivers: FileName | None = None,
    junit: FileName | None = None,
) -> CheckReport:
    """Holds an adapter, or a function for each of some ops, to the reference.

    The other arguments are those of `samebits check`. Calls come one at a time, on this thread.
    """
    if isinstance(adapter, Mapping):
        adapter = _Functions(adapter)
    if not isinstance(adapter, Adapter):
        raise TypeError(f"expected an Adapter or a dict of functions, not {adapter!r}")
    if isinstance(suites, str | os.PathLike):
        raise TypeError("suites must be a list of files")
    if adapter.cap is not None:
        if set(caps) - {adapter.cap}:
            raise ValueError(f"{adapter.name} runs only at cap {adapter.cap}")
        caps = [adapter.cap]
    port = _native.make_port(
        adapter.name,
        adapter.rules and rules_of(adapter.rules.partition("+")[0]),  # any build is held to CUDA
        adapter.has_nvidia_special_functions,
        partial(_answer, adapter),
    )
    selection = _native.make_selection(
        filters, tier, suites, [unsigned("a cap", cap, 31) for cap in caps]
    )
    ok, (text, document) = _native.run_gate(port, selection, exact, fail_fast, waivers, junit)
    found = json.loads(document)
    return CheckReport(ok, found["passed"], found["failed"], found["skipped"], found, text.rstrip())
