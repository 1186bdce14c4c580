import contextlib
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from samebits._adapter import Adapter, Call, Output
from samebits._arrays import long_name
from samebits.adapters._limits import DEFAULT_MOST_BYTES, require_room


def _state_at(state: Any, seed: int, offset: int) -> Any:
    """A GeneratorState shows its offset only to pickle, and takes its seed as signed."""
    device, _, _, *engine = state.__getstate__()
    changed = state.__new__(type(state))
    changed.__setstate__((device, seed - (seed >> 63 << 64), offset, *engine))
    return changed


class Paddle(Adapter):
    """The installed Paddle, on one of its devices, such as "gpu:0", "xpu" or "cpu".

    `cap` is that of the GPU whose draws it must give, and a GPU needs it. If you have set
    FLAGS_deterministic_rng, give rules="paddle-deterministic" and the flag's grid as the cap.
    """

    def __init__(
        self,
        device: str = "gpu",
        *,
        cap: int | None = None,
        rules: str = "paddle",
        most_bytes: int = DEFAULT_MOST_BYTES,
    ) -> None:
        import paddle

        self._paddle = paddle
        self._device = device
        self._most_bytes = most_bytes
        self.rules = rules
        self.cap = cap
        self.name = f"Paddle {paddle.__version__} on {device}"
        is_gpu = device.startswith("gpu")
        self.has_nvidia_special_functions = is_gpu and not paddle.is_compiled_with_rocm()
        with self._on_device():  # fails now if there is no such device
            pass
        if is_gpu and cap is None:
            raise ValueError(
                "give the GPU's cap, which `samebits list gpus` shows: Paddle does not say how "
                "many threads a multiprocessor runs"
            )

    def compute(self, call: Call) -> Output:
        require_room(call, self._most_bytes)
        try:
            with self._on_device(), self._seeded(call) as offset_now:
                tensor = self._run(call)
                offset = offset_now()
        except RuntimeError as error:
            if "is not registered" not in str(error):
                raise
            raise NotImplementedError(f"Paddle lacks their dtype on {self._device}") from error
        return Output(tensor if call.part is None else tensor.flatten()[call.part], offset)

    @contextlib.contextmanager
    def _on_device(self) -> Iterator[None]:
        before = self._paddle.get_device()
        self._paddle.set_device(self._device)
        try:
            yield
        finally:
            self._paddle.set_device(before)

    @contextlib.contextmanager
    def _seeded(self, call: Call) -> Iterator[Callable[[], int | None]]:
        """Yields what reads the offset. Paddle gets and sets the states of all devices at once."""
        paddle = self._paddle
        kind, _, number = paddle.get_device().partition(":")
        before = {device: paddle.get_rng_state(device) for device in ("cpu", self._device)}

        def offset_now() -> int | None:
            offset: int = paddle.get_rng_state()[int(number or 0)].__getstate__()[2]
            return None if kind == "cpu" else offset

        try:
            paddle.seed(call.seed % 2**63)  # for a generator that is not Philox
            paddle.set_rng_state(
                [_state_at(state, call.seed, call.offset) for state in paddle.get_rng_state()]
            )
            yield offset_now
        finally:
            for device, states in before.items():
                paddle.set_rng_state(states, device)

    def _run(self, call: Call) -> Any:
        paddle, op, params = self._paddle, call.op, call.params
        shape, dtype = list(call.shape), long_name(call.dtype)
        if op == "uniform":
            return paddle.uniform(shape, dtype, params["low"], params["high"])
        if op == "normal":
            return paddle.tensor.random.gaussian(shape, params["mean"], params["std"], dtype=dtype)
        if op == "random":
            return paddle.empty(shape, dtype).random_(params.get("low", 0), params["high"])
        if op == "randint":
            return paddle.randint(params["low"], params["high"], shape, dtype)
        if op == "exponential":
            return paddle.empty(shape, dtype).exponential_(params["rate"])
        if op == "bernoulli" and call.input is None:
            return paddle.empty(shape, dtype).bernoulli_(params.get("p", 0.5))
        if op == "bernoulli":
            return paddle.bernoulli(self._input(call).expand(shape))
        if op == "poisson":
            return paddle.poisson(paddle.full(shape, params["rate"], dtype))
        if op == "dropout":
            return self._dropout(call)
        if op == "randperm":
            return paddle.randperm(shape[0], dtype)
        if op == "multinomial":
            return paddle.multinomial(self._input(call), params["samples"], params["replacement"])
        if op in ("arange", "range"):
            with warnings.catch_warnings(record=True):  # it insists that range is deprecated
                return getattr(paddle, op)(params["start"], params["end"], params["step"], dtype)
        if op == "max":
            return paddle.max(self._input(call), params.get("axes"), params["keepdim"])
        raise NotImplementedError(f"the adapter has no {op}")

    def _input(self, call: Call) -> Any:
        if call.input is None:
            return self._paddle.ones(call.shape, long_name(call.dtype))
        # Paddle takes uint16 for the bits of bf16.
        is_bf16 = call.source is not None and call.source.dtype == "bf16"
        return self._paddle.to_tensor(call.input.view(np.uint16) if is_bf16 else call.input)

    def _dropout(self, call: Call) -> Any:
        dropout, p = self._paddle.nn.functional.dropout, call.params["p"]
        if call.params["mask"]:  # Paddle keeps it to itself, but it shows in ones
            ones = self._paddle.ones(call.shape, long_name(call.dtype))
            return dropout(ones, p).astype("bool")
        mode = "upscale_in_train" if call.params["upscale"] else "downscale_in_infer"
        return dropout(self._input(call), p, mode=mode)
