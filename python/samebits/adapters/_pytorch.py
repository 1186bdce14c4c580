import contextlib
import struct
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from samebits._adapter import Adapter, Call, Output
from samebits._arrays import long_name, to_torch
from samebits.adapters._limits import DEFAULT_MOST_BYTES, require_room

# A Philox generator's state ends in its seed and its offset.
_PHILOX = struct.Struct("<QQ")
_PHILOX_STATE_SIZES = (16, 816)

# The ops that fill a tensor in place, with their parameters in PyTorch's order.
_FILLS = {
    "uniform": ("low", "high"),
    "normal": ("mean", "std"),
    "exponential": ("rate",),
    "geometric": ("p",),
    "cauchy": ("median", "sigma"),
    "log_normal": ("mean", "std"),
}


class PyTorch(Adapter):
    """The installed PyTorch, on one of its devices.

    A CUDA or ROCm device is held to its own cap. For another, `cap` is that of the GPU whose draws
    it means to give. The device's generator is left as it was found.
    """

    def __init__(
        self, device: Any = "cuda", *, cap: int | None = None, most_bytes: int | None = None
    ) -> None:
        import torch

        self._torch = torch
        self._device = torch.empty(0, device=device).device
        self.rules = str(torch.__version__)
        self.cap = cap
        self.device_name = str(self._device)
        self.has_nvidia_special_functions = False
        room = DEFAULT_MOST_BYTES
        if self._device.type == "cuda":
            gpu = torch.cuda.get_device_properties(self._device)
            blocks = gpu.max_threads_per_multi_processor // 256
            self.cap = cap or gpu.multi_processor_count * blocks
            self.device_name = gpu.name
            self.has_nvidia_special_functions = torch.version.hip is None
            # Dropout holds an input, an output and a mask, and a strided one a copy too.
            room = min(torch.cuda.mem_get_info(self._device)[0] // 4, 2**33)
        self._most_bytes = most_bytes or room
        self.name = f"PyTorch {self.rules} on {self.device_name}"

    def compute(self, call: Call) -> Output:
        require_room(call, self._most_bytes)
        try:
            with warnings.catch_warnings(), self._seeded(call) as offset_now:
                warnings.simplefilter("ignore")  # of bounds that it adjusts, and of torch.range
                tensor = self._run(call)
                offset = offset_now()
        except RuntimeError as error:
            if "not implemented for" not in str(error):
                raise
            raise NotImplementedError(f"PyTorch lacks their dtype on {self._device}") from error
        return Output(tensor if call.part is None else tensor.reshape(-1)[call.part], offset)

    @contextlib.contextmanager
    def _seeded(self, call: Call) -> Iterator[Callable[[], int | None]]:
        """Yields what reads the offset. Dropout takes no generator, so the default one is used."""
        torch, device = self._torch, self._device
        on_cpu = device.type == "cpu"
        module, where = (torch, ()) if on_cpu else (getattr(torch, device.type), (device,))
        before = module.get_rng_state(*where)
        is_philox = len(before) in _PHILOX_STATE_SIZES
        if is_philox:
            state = before.clone()
            state[-_PHILOX.size :] = to_torch(_PHILOX.pack(call.seed, call.offset))
        else:
            state = torch.Generator(device).manual_seed(call.seed).get_state()

        def offset_now() -> int | None:
            ending = bytes(module.get_rng_state(*where)[-_PHILOX.size :].tolist())
            return _PHILOX.unpack(ending)[1] if is_philox else None

        module.set_rng_state(state, *where)
        try:
            yield offset_now
        finally:
            module.set_rng_state(before, *where)

    def _run(self, call: Call) -> Any:
        torch, op, params = self._torch, call.op, call.params
        if op in _FILLS:
            return getattr(self._empty(call), op + "_")(*(params[name] for name in _FILLS[op]))
        if op in ("random", "randint"):
            bounds = (params.get("low", 0), params.get("high"))
            return self._empty(call).random_(*(bounds if params else ()))
        if op in ("arange", "range", "linspace"):
            last = params["steps" if op == "linspace" else "step"]
            return getattr(torch, op)(params["start"], params["end"], last, **self._like(call))
        if op == "randperm":
            return torch.randperm(call.shape[0], **self._like(call))
        if op == "bernoulli":
            return self._empty(call).bernoulli_(self._probabilities(call))
        if op == "dropout":
            return self._dropout(call)
        if op == "multinomial":
            return torch.multinomial(self._input(call), params["samples"], params["replacement"])
        if op == "max":
            return torch.amax(self._input(call), params.get("axes", ()), params["keepdim"])
        raise NotImplementedError(f"the adapter has no {op}")

    def _like(self, call: Call) -> dict[str, Any]:
        return {"dtype": getattr(self._torch, long_name(call.dtype)), "device": self._device}

    def _empty(self, call: Call) -> Any:
        start = call.params.get("storage_offset", 0)
        elements = call.storage_bytes // call.numpy_dtype.itemsize
        storage = self._torch.empty(start + elements, **self._like(call))
        if call.strides:
            return storage.as_strided(call.shape, call.strides, start)
        return storage[start:].view(call.shape)

    def _input(self, call: Call) -> Any:
        """Laid out as the call says, since that changes which element gets which draw."""
        tensor = self._empty(call)
        if call.input is None:
            return tensor.fill_(1)
        return _filled(tensor, to_torch(call.input))

    def _probabilities(self, call: Call) -> Any:
        if call.input is None:
            return call.params.get("p", 0.5)
        values = to_torch(call.input).to(self._device)
        if "p_strides" not in call.params:
            return values
        return _filled(values.new_empty_strided(values.shape, call.params["p_strides"]), values)

    def _dropout(self, call: Call) -> Any:
        tensor, p = self._input(call), call.params["p"]
        if not (call.params["native"] or call.params["mask"]):
            return self._torch.nn.functional.dropout(tensor, p)
        if p == 0 and not call.params["native"]:
            raise NotImplementedError("PyTorch's dropout makes no mask at p = 0")
        output, mask = self._torch.native_dropout(tensor, p, True)
        return mask if call.params["mask"] else output


def _filled(tensor: Any, values: Any) -> Any:
    if any(
        stride == 0 and size > 1 for size, stride in zip(tensor.shape, tensor.stride(), strict=True)
    ):
        raise NotImplementedError("their strides put several input values in one place")
    return tensor.copy_(values)
