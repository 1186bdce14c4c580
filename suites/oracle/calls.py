"""The calls that each build is asked for, in the words of golden/binaries."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Call = dict[str, Any]
Dtypes = Mapping[str, Sequence[str]]

# Most calls run on the smallest GPU, where a tensor of several waves is cheap.
CAPS = {"a2": 60, "a100": 864, "h100-sxm": 1056}
SMALL, *LARGE = CAPS

FLOATS = ("f16", "bf16", "f32", "f64")
SAMPLERS: dict[str, dict[str, float]] = {
    "uniform": {"low": 0.1, "high": 7.3},
    "normal": {"mean": -0.1, "std": 0.02},
    "random": {"low": 0, "high": 2},
    "randint": {"low": 3, "high": 120},
    "exponential": {"rate": 1.5},
    "bernoulli": {"p": 0.3},
    "geometric": {"p": 0.2},
    "cauchy": {"median": 0.5, "sigma": 2.0},
    "log_normal": {"mean": 1.0, "std": 0.5},
    "dropout": {"p": 0.1},
}

# Both halves of the key are in use, and the counter carries into its second word.
FAR_STATE = {"seed": 2**63 + 7, "offset": 2**34 - 4}
SEED_OF_UNIT_DRAW = 16390493  # its first draw is exactly 1


def _call(name: str, op: str, dtype: str, **keys: Any) -> Call:
    return {"name": name, "op": op, "dtype": dtype, "cap": CAPS[SMALL], **keys}


def _samplers(dtypes: Dtypes) -> Iterator[Call]:
    for op, params in SAMPLERS.items():
        for dtype in dtypes[op]:
            bounded = {"low": 0, "high": 2} if (op, dtype) == ("randint", "bool") else params
            yield _call("waves", op, dtype, shape="4*wave+1", params=bounded, **FAR_STATE)
        for dtype in FLOATS:
            yield _call("unit-draw", op, dtype, shape=300, params=params, seed=SEED_OF_UNIT_DRAW)
        for name, dtype, shape, strides in (
            ("transposed", "f32", [130, 127], [1, 130]),
            ("permuted", "bf16", [7, 11, 15], [15, 105, 1]),
            ("gaps", "f64", [7, 11, 15], [2, 400, 20]),
        ):
            yield _call(name, op, dtype, shape=shape, strides=strides, params=params)
        for gpu, dtype, shape in zip(LARGE, ("f64", "f32"), ("2*wave+1", "wave+256"), strict=True):
            dtype = dtype if dtype in dtypes[op] else "i64"
            yield _call(gpu, op, dtype, shape=shape, params=params, cap=CAPS[gpu])
    for op in ("uniform", "normal", "exponential", "cauchy", "log_normal"):
        for dtype in FLOATS:
            yield _call("defaults", op, dtype, shape=4096)
    yield _call("empty", "uniform", "f32", shape=[0, 5])
    for dtype in FLOATS:
        yield _call("rare", "geometric", dtype, shape=4096, params={"p": 0.001})
        certain = {"params": {"p": 1.0}, "seed": SEED_OF_UNIT_DRAW}
        yield _call("certain", "bernoulli", dtype, shape=300, **certain)


def _integers(dtypes: Dtypes) -> Iterator[Call]:
    for dtype in dtypes["random"]:
        if dtype not in ("u16", "u32", "u64"):  # these need a bound
            yield _call("unbounded", "random", dtype, shape="2*wave+1" if "64" in dtype else 1000)
    for dtype in ("bf16", "f32", "f64", "i64"):
        yield _call("unbounded-64-bits", "random", dtype, shape=1000, params={"low": -(2**63)})
    # Both sides of each span at which a release starts to take two words for a value.
    for high in (2**28 - 1, 2**28, 2**32 - 1, 2**32):
        for dtype in ("f64", "i64", "i32") if high < 2**31 else ("f64", "i64"):
            yield _call(f"span-{high}", "random", dtype, shape="2*wave+1", params={"high": high})
    for dtype in ("f16", "bf16", "f32"):
        yield _call("wide", "randint", dtype, shape=4096, params={"low": -4099, "high": 65504})


def _with_inputs(dtypes: Dtypes) -> Iterator[Call]:
    ramp = {"input": "ramp", "params": {"p": 0.1}}
    for dtype in FLOATS:
        for width, shape in ((8, "8*wave+8"), (4, "4*wave+4"), (2, "2*wave+2"), (1, "wave+1")):
            yield _call(f"width-{width}", "dropout", dtype, shape=shape, **ramp)
        for name, params in (
            ("mask", {"p": 0.7, "mask": True}),
            ("unaligned", {"p": 0.5, "storage_offset": 2}),
            ("native-p0", {"p": 0.0, "native": True}),
        ):
            yield _call(name, "dropout", dtype, shape=4096, input="noise", params=params)

    chances = {"input": "probabilities"}
    for dtype in dtypes["bernoulli"]:
        yield _call("input", "bernoulli", dtype, shape=5003, **chances)
    strided = {"shape": [70, 50], "params": {"p_strides": [1, 70]}}
    yield _call("strided-input", "bernoulli", "f32", **strided, **chances)

    for dtype in FLOATS:
        yield _call("one", "multinomial", dtype, shape=[400, 41], **chances)
        yield _call("five", "multinomial", dtype, shape=[6, 40], params={"samples": 5}, **chances)
    replaced = {"shape": [30, 9], "params": {"replacement": True}}
    yield _call("replacement", "multinomial", "f32", **replaced, **chances)

    # With NaNs or both zeros, PyTorch's result depends on its order of comparisons.
    for dtype in dtypes["max"]:
        for name, pattern, params in (
            ("all", "peak", {}),
            ("rows", "negative", {"axes": [1]}),
            ("columns", "random", {"axes": [0], "keepdim": True}),
        ):
            yield _call(name, "max", dtype, shape=[33, 301], input=pattern, params=params)


def _permutations(dtypes: Dtypes) -> Iterator[Call]:
    for dtype in dtypes["randperm"]:
        yield _call("short", "randperm", dtype, shape=100)
    for seed in range(24):  # about one in ten has two equal keys
        yield _call(f"seed-{seed}", "randperm", "i64", shape=10, seed=seed)
    for size in (5000, 30083, 30084):  # the keys grow to 64 bits after 30083
        yield _call(f"size-{size}", "randperm", "i64", shape=size, **FAR_STATE)


def _ranges(dtypes: Dtypes) -> Iterator[Call]:
    for op in ("arange", "range"):
        for dtype in dtypes[op]:
            reals = {"start": -5.0, "end": 5000.0, "step": 1.4}
            integers = {"start": 10**4, "end": -(10**4), "step": -7}
            yield _call("steps", op, dtype, params=reals if dtype in FLOATS else integers)
    yield _call("reals", "arange", "i64", params={"start": 0.5, "end": 10.7, "step": 2.5})
    for dtype in ("f32", "f64"):
        yield _call("last", "range", dtype, params={"end": 0.3, "step": 0.1})
    for dtype in dtypes["linspace"]:
        yield _call("steps", "linspace", dtype, params={"start": 5.3, "end": 120.1, "steps": 5001})
    for dtype in (*FLOATS, "i64"):
        yield _call("down", "linspace", dtype, params={"start": 700.1, "end": -5.3, "steps": 1000})


def calls_for(dtypes: Dtypes) -> list[Call]:
    """`dtypes` has those of each op under a build's rules."""
    groups = (_samplers, _integers, _with_inputs, _permutations, _ranges)
    calls = (call for group in groups for call in group(dtypes))
    return [call for call in calls if call["dtype"] in dtypes[call["op"]]]
