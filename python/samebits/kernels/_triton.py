"""Triton's kernels. Its own launcher specialises and compiles them, for a GPU that is absent."""

import contextlib
import copy
import functools
import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from samebits import _native
from samebits._arrays import NUMPY_DTYPES, is_instance_of
from samebits.kernels._arguments import Argument, address_of, real_bytes
from samebits.kernels._kernel import Kernel
from samebits.kernels._launch import Launch, extent_of
from samebits.kernels._memory import Pointer, is_array, lay_out
from samebits.kernels._report import Report
from samebits.kernels._setting import DEFAULT_GPU, Setting, evaluated, rebuilt, setting_of

_REALS = {"fp16": "f16", "bf16": "bf16", "fp32": "f32", "f32": "f32", "fp64": "f64"}

_driver_lock = threading.RLock()


class _AbsentGpu:
    """As much of a Triton driver as compiling needs."""

    def __init__(self, setting: Setting) -> None:
        self._setting = setting
        self.utils = self

    def get_current_device(self) -> str:
        """Triton keeps compiled kernels under this key, so they never meet a real GPU's."""
        return f"samebits sm_{self._setting.architecture}"

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_current_target(self) -> Any:
        from triton.backends.compiler import GPUTarget

        return GPUTarget("cuda", self._setting.architecture, 32)

    def get_device_properties(self, device: object) -> dict[str, int]:
        return {
            "max_shared_mem": self._setting.max_shared_bytes,
            "multiprocessor_count": self._setting.multiprocessors,
            "warpSize": 32,
        }


@contextlib.contextmanager
def _driver_for(setting: Setting) -> Iterator[None]:
    from triton.runtime import driver

    previous = driver._active  # `active` would look for a GPU
    driver.set_active(_AbsentGpu(setting))
    try:
        yield
    finally:
        driver.set_active(previous)


@dataclass(eq=False)
class _Tensor:
    """What Triton's launcher reads of a tensor."""

    pointer: Pointer
    dtype: Any
    address: int = 0

    def data_ptr(self) -> int:
        return self.address


def _for_triton(value: Any, name: str, tensors: list[_Tensor]) -> Any:
    if isinstance(value, tuple):
        members = [_for_triton(one, f"{name}[{i}]", tensors) for i, one in enumerate(value)]
        return rebuilt(value, members)
    if type(value).__name__ == "TensorDescriptor":
        raise _native.NotModelled(f"{name} is a tensor descriptor, and TMA is not modelled")
    if is_instance_of("triton", "TensorWrapper", value):  # from triton.reinterpret()
        tensors.append(_Tensor(Pointer(value.base, name), value.dtype))
    elif is_array(value):
        from triton._utils import type_canonicalisation_dict as known

        pointer = Pointer(value, name)
        if pointer.array.dtype.name not in known:
            raise TypeError(f"{name} is an array of {pointer.array.dtype}, which Triton lacks")
        tensors.append(_Tensor(pointer, pointer.array.dtype.name))
    else:
        return value.item() if isinstance(value, np.generic) else value
    return tensors[-1]


def _arguments(kind: Any, value: Any, name: str) -> Iterator[Argument]:
    """`kind` is what Triton made of the value, such as "*fp32", "i32" or a tuple of those."""
    if isinstance(kind, tuple):
        for member_kind, member in zip(kind, value, strict=True):
            yield from _arguments(member_kind, member, name)
    elif kind == "constexpr":
        return
    elif kind.startswith("*") != (isinstance(value, _Tensor) or value is None):
        raise TypeError(f"{name} is declared as {kind}, which does not fit its value")
    elif kind.startswith("*"):
        yield Argument(bytes(8)) if value is None else address_of(value.pointer)
    elif kind in _REALS:
        yield Argument(real_bytes(value, NUMPY_DTYPES[_REALS[kind]]))
    elif isinstance(value, int):
        bits = max(8, int(kind[1:]))
        if not -(2 ** (bits - 1)) <= value < 2**bits:
            raise ValueError(f"{name} is declared as {kind}, which cannot hold {value}")
        yield Argument((value % 2**bits).to_bytes(bits // 8, "little"))
    else:
        raise TypeError(f"{name} is declared as {kind}, but is {value!r}")


def _ptxas_flags(metadata: Any) -> list[str]:
    """What Triton tells ptxas, as nvcc would be told to pass it on."""
    from triton import knobs

    options = [] if metadata.enable_fp_fusion else ["--fmad=false"]
    options += ["-O0"] if knobs.nvidia.disable_ptxas_opt else []
    options += (metadata.ptx_options or "").split()
    return ["-Xptxas", ",".join(options)]


class TritonKernel(Kernel):
    """A `@triton.jit` function, with any `@triton.autotune` and `@triton.heuristics` around it."""

    def __init__(self, function: Any, gpu: str) -> None:
        from triton.runtime import Autotuner, Heuristics, JITFunction

        super().__init__(gpu)
        self._decorators = []  # the outermost first
        while isinstance(function, Autotuner | Heuristics):
            self._decorators.append(function)
            function = function.fn
        if type(function).__name__ == "InterpretedFunction":
            raise ValueError("TRITON_INTERPRET is set, so Triton cannot compile this function")
        if not isinstance(function, JITFunction):
            raise TypeError(f"expected a @triton.jit function, not {function!r}")
        tuners = [one for one in self._decorators if isinstance(one, Autotuner)]
        if len(tuners) > 1:
            raise ValueError(f"{function.__name__} has more than one @triton.autotune")
        self._function = function
        self._tuner = tuners[0] if tuners else None

    def __repr__(self) -> str:
        return f"<Triton kernel {self.entry}>"

    def __getitem__(self, grid: Any) -> Callable[..., Report]:
        """Triton's own spelling, `kernel[grid](...)`, in which every keyword is the kernel's."""

        def launch(*args: Any, **named: Any) -> Report:
            return next(
                self._launches(setting_of(self.gpu), args, named, grid, None)
            ).run_in_place()

        return launch

    @property
    def entry(self) -> str:
        return str(self._function.__name__)

    @property
    def configs(self) -> list[Any]:
        """Those of its `@triton.autotune`. `config=` takes one of them, or its index."""
        return list(self._tuner.configs) if self._tuner else []

    def _prepare(
        self, setting: Setting, args: tuple[Any, ...], named: dict[str, Any]
    ) -> Iterator[Launch]:
        named = dict(named)
        if "grid" not in named:
            raise TypeError("a launch of a Triton kernel needs grid=")
        grid, config = named.pop("grid"), named.pop("config", None)
        args = evaluated(args, setting)
        named = {name: evaluated(value, setting) for name, value in named.items()}
        return self._launches(setting, args, named, grid, config)

    def _launches(
        self, setting: Setting, args: tuple[Any, ...], named: dict[str, Any], grid: Any, config: Any
    ) -> Iterator[Launch]:
        """One for each config that the autotuner could choose on this GPU."""
        from triton.compiler.errors import CompileTimeAssertionFailure
        from triton.runtime.errors import OutOfResources, PTXASError

        configs = self._candidates(args, named) if config is None else [self._chosen(config)]
        choices = configs if config is None else self.configs
        unfit = []
        for candidate in configs:
            try:
                launch = self._launch(setting, args, named, grid, candidate)
                launch.has_other_configs = any(one is not candidate for one in choices)
                yield launch
            except (OutOfResources, CompileTimeAssertionFailure, PTXASError) as error:
                unfit.append(error)  # the autotuner passes over these too
        if len(unfit) == len(configs):
            raise unfit[0]

    def _chosen(self, config: Any) -> Any:
        if self._tuner is None:
            raise TypeError(f"{self.entry} has no @triton.autotune, so it takes no config=")
        if is_instance_of("triton", "Config", config):
            return config
        if not isinstance(config, int) or not 0 <= config < len(self.configs):
            raise ValueError(
                f"config must be a triton.Config or an index below {len(self.configs)}, "
                f"not {config!r}"
            )
        return self.configs[config]

    def _candidates(self, args: tuple[Any, ...], named: dict[str, Any]) -> list[Any]:
        if self._tuner is None or len(self.configs) == 1:
            return self.configs or [None]
        outer = self._decorators[: self._decorators.index(self._tuner)]
        tuner = copy.copy(self._tuner)
        tuner.nargs = dict(zip(tuner.arg_names, args, strict=False))
        return list(tuner.prune_configs(self._decorated(outer, args, named, None)))

    def _decorated(
        self, decorators: list[Any], args: tuple[Any, ...], named: dict[str, Any], config: Any
    ) -> dict[str, Any]:
        """The keyword arguments, with those that the decorators add."""
        named = dict(named)
        positional = dict(zip(self._function.arg_names, args, strict=False))
        for decorator in decorators:
            if decorator is not self._tuner:
                for name, heuristic in decorator.values.items():
                    named[name] = heuristic(positional | named)
                continue
            if twice := named.keys() & config.all_kwargs().keys():
                raise TypeError(f"the autotuner sets {min(twice)}, so the launch may not")
            named |= config.all_kwargs()
            if config.pre_hook:
                config.pre_hook(positional | named)
        return named

    def _launch(
        self, setting: Setting, args: tuple[Any, ...], named: dict[str, Any], grid: Any, config: Any
    ) -> Launch:
        from triton.runtime.errors import OutOfResources

        named = self._decorated(self._decorators, args, named, config)
        signature = self._function.signature
        options = {name: one for name, one in named.items() if name not in signature.parameters}
        try:
            bound = signature.bind(*args, **{name: named[name] for name in named.keys() - options})
        except TypeError as error:
            raise TypeError(f"{self.entry}: {error}") from None
        bound.apply_defaults()
        if callable(grid):
            grid = grid(dict(bound.arguments))

        tensors: list[_Tensor] = []
        for name, value in bound.arguments.items():
            bound.arguments[name] = _for_triton(value, name, tensors)
        layout = lay_out(tensor.pointer for tensor in tensors)
        for tensor in tensors:
            tensor.address = layout[tensor.pointer].offset_of(tensor.pointer)
        with _driver_lock, _driver_for(setting):
            try:
                compiled = self._function.run(
                    *bound.args, grid=None, warmup=True, **bound.kwargs, **options
                )
            except KeyError as error:  # for an unknown keyword
                raise TypeError(f"{self.entry}: {error.args[0]}") from error

        metadata = compiled.metadata
        if metadata.shared > setting.max_shared_bytes:
            raise OutOfResources(metadata.shared, setting.max_shared_bytes, "shared memory")
        if metadata.num_ctas > 1:
            raise _native.NotModelled(
                f"{self.entry}: num_ctas needs clusters, which are not modelled"
            )
        ptx = _native.with_ptxas_options(compiled.asm["ptx"], _ptxas_flags(metadata))
        entry = self._edited_entry(ptx, metadata.name, setting)

        extent = extent_of("grid", evaluated(grid, setting))
        arguments = [
            argument
            for name, kind in compiled.src.signature.items()
            for argument in _arguments(kind, bound.arguments[name], name)
        ]
        for name in ("global_scratch", "profile_scratch"):
            if (size := getattr(metadata, f"{name}_size", None)) is not None:
                scratch = Pointer(np.zeros(size * math.prod(extent), np.uint8), name)
                arguments.append(address_of(scratch) if size else Argument(bytes(8)))
        return Launch(
            entry,
            setting,
            arguments,
            extent,
            (32 * metadata.num_warps, 1, 1),
            metadata.shared,
            metadata.launch_cooperative_grid,
            config=config and ", ".join(f"{k}={v}" for k, v in config.all_kwargs().items()),
            may_be_empty=True,
            replicates_tiles=True,
        )


def from_triton(function: Any, *, gpu: str = DEFAULT_GPU) -> TritonKernel:
    """A `@triton.jit` function. Each launch compiles it as Triton would for the named GPU."""
    return TritonKernel(function, gpu)


@contextlib.contextmanager
def emulate_triton(gpu: str = DEFAULT_GPU) -> Iterator[list[Report]]:
    """Within this, every `function[grid](...)` of Triton's runs on the emulator, in any thread.

    So a library's own wrappers can run on CPU tensors. The list collects the launches' reports.
    """
    from triton.runtime import KernelInterface

    setting = setting_of(gpu)
    reports: list[Report] = []

    def launch(function: Any, grid: Any, /, *args: Any, **named: Any) -> None:
        reports.append(from_triton(function, gpu=gpu)[grid](*args, **named))

    original = KernelInterface.__getitem__
    KernelInterface.__getitem__ = lambda function, grid: functools.partial(launch, function, grid)
    try:
        with _driver_for(setting):
            yield reports
    finally:
        KernelInterface.__getitem__ = original
