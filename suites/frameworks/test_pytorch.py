"""Against real PyTorch on the CPU, wherever its rules are those of its GPU kernels."""

import random

import pytest
import torch

from samebits._arrays import NUMPY_DTYPES, long_name
from suites.frameworks.agreement import (
    assert_agreement,
    assert_max_agrees,
    ours,
    range_arguments,
    shape_of,
    theirs,
    values_of,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DTYPES = {name: getattr(torch, long_name(name)) for name in NUMPY_DTYPES}


def gen(op, dtype, *flags, **params):
    return ours(op, "--as", torch.__version__, "--dtype", dtype, *flags, **params)


@pytest.fixture
def rng():
    torch.manual_seed(0)
    return random.Random(2026)


@pytest.mark.parametrize(
    ("op", "dtype"),
    # On the CPU, range is sized in f64 even for f32.
    [
        ("arange", "f32"),
        ("arange", "f64"),
        ("arange", "i32"),
        ("arange", "i64"),
        ("range", "f64"),
        ("range", "i64"),
    ],
)
def test_range_sizes_errors_and_integer_values(rng, op, dtype):
    pairs = []
    for _ in range(60):
        reals = rng.random() < 0.5 and (op, dtype) != ("range", "i64")
        params = range_arguments(rng, reals)
        seen = shape_of if reals or dtype.startswith("f") else values_of
        cpu = theirs(
            lambda params=params: getattr(torch, op)(*params.values(), dtype=DTYPES[dtype])
        )
        pairs.append((params, seen(gen(op, dtype, **params)), seen(cpu)))
    assert_agreement(pairs)


@pytest.mark.parametrize("dtype", ["f32", "f64", "u8"])
def test_linspace_sizes_errors_and_ends(rng, dtype):
    def ends(line):
        return None if line is None else (len(line), *line[:1].tolist(), *line[-1:].tolist())

    pairs = []
    for _ in range(40):
        params = {
            "start": rng.uniform(0, 200),
            "end": rng.uniform(0, 200),
            "steps": rng.randint(-2, 6),
        }
        cpu = theirs(lambda params=params: torch.linspace(*params.values(), dtype=DTYPES[dtype]))
        pairs.append((params, ends(gen("linspace", dtype, **params)), ends(cpu)))
    assert_agreement(pairs)


@pytest.mark.parametrize("dtype", ["f16", "f32", "f64", "u8", "i32", "bool"])
def test_random_adjusts_its_bounds_to_the_same_values(rng, dtype):
    edge = {"f16": 2**13, "f32": 2**26, "f64": 2**55, "u8": 256, "i32": 2**31, "bool": 2}[dtype]
    pairs = []
    for _ in range(60):
        low = rng.choice([-edge, 0, edge]) + rng.randint(-12, 8) // (6 if dtype == "bool" else 1)
        high = low + rng.randint(-1, 2 if dtype == "bool" else 24)
        cpu = theirs(
            lambda low=low, high=high: torch.empty(600, dtype=DTYPES[dtype]).random_(low, high)
        )
        pairs.append(
            (
                (low, high),
                values_of(gen("random", dtype, "--shape", 600, low=low, high=high)),
                values_of(cpu),
            )
        )
    assert_agreement(pairs)


@pytest.mark.parametrize(
    ("op", "names"),
    [
        ("uniform", ["low", "high"]),
        ("normal", ["mean", "std"]),
        ("exponential", ["rate"]),
        ("geometric", ["p"]),
        ("bernoulli", ["p"]),
        ("cauchy", ["median", "sigma"]),
        ("log_normal", ["mean", "std"]),
    ],
)
def test_samplers_refuse_the_same_parameters(rng, op, names):
    pairs = []
    for _ in range(30):
        dtype = rng.choice(["f16", "f32", "f64"])
        pool = [-1.0, 0.0, 1.0, rng.random(), 2.5, *[-7e4, 4e4, -4e4] * (op == "uniform")]
        params = {name: rng.choice(pool) for name in names}
        size = rng.randint(0, 2)
        fill = getattr(torch.empty(size, dtype=DTYPES[dtype]), op + "_")
        cpu = theirs(lambda fill=fill, params=params: fill(*params.values()))
        pairs.append(
            (
                (dtype, size, params),
                shape_of(gen(op, dtype, "--shape", size, **params)),
                shape_of(cpu),
            )
        )
    assert_agreement(pairs)


def test_dropout_that_draws_nothing():
    x = torch.tensor([-1.0, 2.0, -0.0])
    pairs = []
    for p in (-0.1, 0, 1, 1.1):
        answers = (
            gen("dropout", "f32", x=x.numpy(), p=p),
            theirs(lambda p=p: torch.nn.functional.dropout(x, p)),
        )
        pairs.append((p, *(None if answer is None else answer.tobytes() for answer in answers)))
    assert_agreement(pairs)


def test_randperm_needs_a_dtype_that_holds_every_index():
    pairs = []
    for dtype, size in [
        (dtype, size) for dtype in ("u8", "f16") for size in (0, 256, 257, 2049, 2050)
    ]:
        cpu = theirs(lambda dtype=dtype, size=size: torch.randperm(size, dtype=DTYPES[dtype]))
        pairs.append(
            ((dtype, size), values_of(gen("randperm", dtype, "--shape", size)), values_of(cpu))
        )
    assert_agreement(pairs)


def test_multinomial_shapes_and_errors(rng):
    pairs = []
    for _ in range(80):
        shape = [rng.randint(1, 4) for _ in range(rng.choice([0, 1, 1, 2, 2, 3]))]
        x = torch.tensor([-1.0, 0.0, 0.0, *[1.0] * 20])[torch.randint(23, shape)]
        samples = rng.randint(0, 3)
        cpu = theirs(lambda x=x, samples=samples: torch.multinomial(x, samples))
        pairs.append(
            (
                (x, samples),
                shape_of(gen("multinomial", "f32", x=x.numpy(), samples=samples)),
                shape_of(cpu),
            )
        )
    assert_agreement(pairs)


def test_max_values_shapes_and_errors(rng):
    assert_max_agrees(
        rng, gen, lambda x, axes, keepdim: torch.amax(torch.from_numpy(x), axes, keepdim)
    )
