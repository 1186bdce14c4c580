"""The samplers as users call them: distributions, inputs, strides and releases."""

import math
import shlex

import numpy as np
import pytest

from ci import support_table
from suites.support.harness import PROGRAM, ROOT, refusal, report, run, tensor

ERF = np.vectorize(math.erf)


def normal_cdf(x):
    return (1 + ERF(x / math.sqrt(2))) / 2


def poisson_cdf(rate):
    terms = np.cumsum([math.exp(-rate) * rate**k / math.factorial(k) for k in range(100)])
    return lambda x: terms[x.astype(int)]


DISTRIBUTIONS = {
    "uniform low=-2 high=3": ((-2, 3), lambda x: (x + 2) / 5),
    "normal mean=1 std=3": ((-np.inf, np.inf), lambda x: normal_cdf((x - 1) / 3)),
    "randint low=-3 high=40": ((-3, 40), lambda x: (x + 4) / 43),
    "exponential rate=2": ((0, np.inf), lambda x: 1 - np.exp(-2 * x)),
    "exponential rate=2 --as paddle": ((0, np.inf), lambda x: 1 - np.exp(-2 * x)),
    "exponential rate=2 --as 2.16": ((0, np.inf), lambda x: 1 - np.exp(-2 * x)),
    "geometric p=0.1": ((1, np.inf), lambda x: 1 - 0.9**x),
    "cauchy median=1 sigma=2": ((-np.inf, np.inf), lambda x: 0.5 + np.arctan((x - 1) / 2) / np.pi),
    "log_normal mean=1 std=0.5": ((0, np.inf), lambda x: normal_cdf((np.log(x) - 1) / 0.5)),
    "bernoulli p=0.3": ((0, 2), lambda x: 0.7 + 0.3 * x),
    "bernoulli p=0.3 --as paddle": ((0, 2), lambda x: 0.7 + 0.3 * x),
    "dropout p=0.75": ((0, 5), lambda x: 0.75 + x / 16),
    "poisson rate=7.5 --as paddle": ((0, 100), poisson_cdf(7.5)),
}


@pytest.mark.parametrize("dtype", ["f32", "f64"])
@pytest.mark.parametrize("call", DISTRIBUTIONS)
def test_samples_stay_in_bounds_and_fit_their_distribution(call, dtype):
    (low, high), cdf = DISTRIBUTIONS[call]
    size = 10_000
    drawn = tensor(*call.split(), "--dtype", dtype, "--shape", size, "--cap", 3, "--seed", 7)
    assert low <= drawn.min() <= drawn.max() < high
    values, counts = np.unique(drawn.astype(float), return_counts=True)
    # Kolmogorov's bound, at a significance of 0.001.
    assert np.abs(np.cumsum(counts) / size - cdf(values)).max() < 1.95 / math.sqrt(size)


def test_multinomial_follows_its_weights_and_repeats_no_category():
    np.save("w.npy", np.tile(np.float32([1, 0, 2, 5]), (4000, 1)))
    drawn = tensor("multinomial", "samples=3", "--input", "w.npy", "--cap", 3)
    assert drawn.dtype == np.int64
    assert (np.sort(drawn) == [0, 2, 3]).all()
    assert np.bincount(drawn[:, 0]) / 4000 == pytest.approx([1 / 8, 0, 2 / 8, 5 / 8], abs=0.025)


def test_randperm_changed_in_2_7():
    flags = ["randperm", "--shape", 10, "--dtype", "i64", "--as"]
    assert tensor(*flags, "2.6.0+cu124").tolist() == [5, 9, 8, 2, 3, 0, 4, 6, 7, 1]
    assert tensor(*flags, "torch-2.7").tolist() == [0, 1, 9, 5, 7, 8, 6, 3, 4, 2]
    assert sorted(tensor("randperm", "--shape", 30_084, "--cap", 3)) == list(range(30_084))


@pytest.mark.parametrize(
    ("call", "hazard", "is_outside"),
    [
        ("rand --dtype f16 --shape 4096 --as torch-2.0", "can give 1", lambda x: x == 1),
        ("rand --dtype f16 --shape 10687 --seed 42 --as paddle", "can give 1", lambda x: x == 1),
        (
            "rand low=-1 high=0.0007 --dtype f16 --shape 20000",
            "not below high",
            lambda x: x > 0.0007,
        ),
        (
            "random low=16777217 high=16777220 --shape 9",
            "below low",
            lambda x: x.astype(int) < 16777217,
        ),
        ("geometric p=0.5 --shape 4096 --seed 5929", "0 trials", lambda x: x == 0),
        ("bernoulli --dtype f16 --shape 1650 --seed 42 --as paddle", "stays p", lambda x: x == 0.5),
    ],
)
def test_a_sample_out_of_bounds_has_its_hazard(call, hazard, is_outside):
    assert is_outside(tensor(*call.split())).any()
    found = report("gen", *call.split())["hazards"][0]
    assert found["hazard"] == "leaves-bounds"
    assert hazard in found["message"]


def test_paddles_floating_random_loses_its_low_bits():
    call = ["random", "high=2", "--shape", 10_000, "--seed", 42, "--as"]
    assert tensor(*call, "paddle").mean() < 0.01
    assert [h["hazard"] for h in report("gen", *call, "paddle")["hazards"]] == ["loses-low-bits"]
    assert report("gen", *call, "torch")["hazards"] == []


def test_a_strided_tensor_is_filled_in_memory_order():
    stored = tensor("randn", "--shape", "30,4,20", "--cap", 1)
    view = tensor("randn", "--shape", "4,20,30", "--strides", "20,1,80", "--cap", 1)
    assert np.array_equal(view, stored.transpose(1, 2, 0))


def test_dropout_scales_what_its_mask_keeps():
    x = np.linspace(-3, 3, 1000, dtype=np.float32).reshape(10, 100)
    np.save("x.npy", x)
    mask = tensor("dropout", "p=0.2", "mask=true", "--input", "x.npy")
    expected = x * mask * (1 / np.float32(0.8))
    assert tensor("dropout", "p=0.2", "--input", "x.npy").tobytes() == expected.tobytes()
    assert np.array_equal(tensor("dropout", "p=0.2", "--shape", "10,100") != 0, mask)


def test_a_gpu_is_asked_for_only_where_gpus_differ():
    wave = 256 * 112
    for call in (f"dropout --shape {4 * wave}", "poisson rate=1 --as paddle --shape 1e9"):
        assert report("gen", *call.split(), "--slice", ":4")["cap"] is None
    assert "--gpu" in refusal("gen", "dropout", "--shape", 4 * wave + 4)


def test_probabilities_are_broadcast():
    np.save("p.npy", np.float64([[0], [1], [0]]))
    drawn = tensor("bernoulli", "--input", "p.npy", "--shape", "2,3,4", "--dtype", "bool")
    assert np.array_equal(drawn, np.broadcast_to([[False], [True], [False]], (2, 3, 4)))


@pytest.mark.parametrize("backend", ["reference", "emulator"])
@pytest.mark.parametrize(
    ("call", "values", "words"),
    [
        ("bernoulli", [0.5, 1.5], "element 1 has 1.5"),
        ("bernoulli", [np.nan], "from 0 to 1"),
        ("bernoulli --shape 2,3", [0.5, 0.5], "cannot be broadcast"),
        ("multinomial", [[1, 1], [1, -1]], "row 1 has -1"),
        ("multinomial", [0, 0], "above zero"),
        ("multinomial samples=2 --as paddle", [0, 1], "at least 2"),
        ("dropout --shape 3", [1, 2], "but the input is f32 2"),
    ],
)
def test_a_bad_input_is_refused_and_nothing_is_written(tmp_path, backend, call, values, words):
    np.save("x.npy", np.float32(values))
    flags = ["--input", "x.npy", "--backend", backend, "-o", "y.npy"]
    assert words in refusal("gen", *shlex.split(call), *flags)
    assert [path.name for path in tmp_path.iterdir()] == ["x.npy"]


@pytest.mark.parametrize(
    ("typed", "rules"),
    [
        ("2.6.0+cu124", "torch-2.6"),
        ("torch-2.10.0a0+git1234", "torch-2.10"),
        ("PyTorch 1.13.1", "torch-1.13"),
        ("torch==2.1", "torch-2.1"),
    ],
)
def test_a_version_string_names_a_release(typed, rules):
    assert run("gen", "rand", "--shape", 1, "--as", typed).stderr == ""
    assert report("gen", "rand", "--shape", 1, "--as", typed)["rules"] == rules


def test_releases_beyond_the_known_ones():
    done = run("gen", "rand", "--shape", 1, "--as", "torch-3.0")
    assert "warning" in done.stderr
    assert "torch-2.16" in done.stdout
    assert "torch-1.9 to torch-2.16" in refusal("gen", "rand", "--shape", 1, "--as", "1.8.1")


def test_the_state_has_the_size_of_its_release(tmp_path):
    for release, size in (("2.0", 816), ("2.1", 16)):
        run("gen", "rand", "--shape", 1, "--as", release, "--state-out", "state")
        assert (tmp_path / "state").stat().st_size == size


def test_two_rule_sets_are_compared():
    assert report("list", "rules", "2.6", "2.7")["differences"] == [
        "two_word_span",
        "dropout_width",
    ]
    assert "Nothing" in run("list", "rules", "2.9", "2.13").stdout


def test_the_manuals_support_table_is_current():
    assert support_table.table(PROGRAM) in (ROOT / "docs/reference/ops.md").read_text()
