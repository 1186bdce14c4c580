"""PyTorch's releases after the default one, and the warning for someone who names no rules."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from suites.support.harness import refusal, report, run, tensor

BACKENDS = ["reference", "simd", "emulator"]
JUST_ABOVE_A_TIE = "1.000488282"  # of 1 and 1 + 2^-10 in f16. In f32 it is the tie itself


@pytest.mark.parametrize(
    ("typed", "rules"),
    [
        ("torch", "torch-2.14"),
        ("2.15.0+cu130", "torch-2.15"),
        ("torch-2.16", "torch-2.16"),
        ("PyTorch-Latest", "torch-2.16"),
    ],
)
def test_the_names_of_releases(typed, rules):
    done = run("gen", "exponential", "--shape", 4, "--as", typed, "--json")
    assert (json.loads(done.stdout)["rules"], done.stderr) == (rules, "")


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_exponential_of_2_16_is_minus_log_of_one_minus_u(backend):
    # Seed 12121362 starts with the word 0x3A, whose result the old formula could not give.
    call = ["--shape", 20000, "--cap", 3, "--seed", 12121362, "--as", "2.16"]
    words = tensor("randint", f"high={2**28 - 1}", "--dtype", "i64", *call)
    unit = tensor("rand", *call).astype(float)
    drawn = tensor("exponential", "--backend", backend, *call)
    assert words[0] == 0x3A
    assert drawn[0] == np.float32(58.5 * 2**-32)
    small = unit < 2**-8
    assert small.sum() > 50
    assert drawn[small] == pytest.approx(-np.log1p(-unit[small]), rel=3e-7, abs=0)
    assert np.exp(-drawn.astype(float)) == pytest.approx(1 - unit, abs=5e-7)
    assert tensor("exponential", "--dtype", "f16", "--backend", backend, *call)[0] == 2**-24


def test_2_16_keeps_the_offsets_and_f64():
    def answer(dtype, rules):
        call = ["--dtype", dtype, "--shape", 5000, "--cap", 1, "--as", rules]
        found = report("gen", "exponential", *call)
        return found["sha256"], found["offset_after"]

    assert answer("f64", "2.16") == answer("f64", "2.14")
    assert answer("f32", "2.15") == answer("f32", "2.14")
    assert answer("f32", "2.16")[1] == answer("f32", "2.14")[1]


@pytest.mark.parametrize("backend", ["reference", "emulator"])
def test_the_f16_linspace_of_2_15_is_one_f32_multiply_add(backend):
    steps, start, end = 3001, np.float16(-5), np.float16(7.1)
    step = Fraction(float((np.float32(end) - np.float32(start)) / np.float32(steps - 1)))
    up = [Fraction(float(start)) + step * i for i in range(steps // 2)]
    down = [Fraction(float(end)) - step * (steps - 1 - i) for i in range(steps // 2, steps)]
    wanted = np.float32([float(value) for value in up + down]).astype(np.float16)
    call = ["linspace", "start=-5", "end=7.1", f"steps={steps}", "--dtype", "f16"]
    assert tensor(*call, "--as", "2.15", "--backend", backend).tobytes() == wanted.tobytes()
    assert tensor(*call, "--as", "2.14").tobytes() != wanted.tobytes()


def test_2_16_rounds_an_f64_to_f16_once():
    call = ["linspace", f"start={JUST_ABOVE_A_TIE}", "end=2", "steps=1", "--dtype", "f16"]
    assert tensor(*call, "--as", "2.15")[0] == 1
    assert tensor(*call, "--as", "2.16")[0] == np.float16(float(JUST_ABOVE_A_TIE)) == 1 + 2**-10

    source = {"op": "arange", "dtype": "f64", "start": float(JUST_ABOVE_A_TIE), "end": 2}
    reader = {"op": "max", "dtype": "f16", "input": "previous"}
    Path("program.json").write_text(json.dumps([source, reader]))
    for rules, wanted in (("2.15", 1), ("2.16", 1 + 2**-10)):
        run("replay", "program.json", "--as", rules, "-o", rules)
        assert np.load(f"{rules}/1-max.npy") == wanted
    assert "call 1: no rules were named" in run("replay", "program.json").stderr
    Path("program.json").write_text(json.dumps([{**source, "start": 1}, reader]))
    assert run("replay", "program.json").stderr == ""


def test_2_15_refuses_an_infinite_step():
    assert tensor("arange", "end=5", "step=inf", "--as", "2.14").size == 0
    assert "step must be finite" in refusal("gen", "arange", "end=5", "step=inf", "--as", "2.15")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("exponential --shape 4", "torch-2.16 gives other bits"),
        ("multinomial samples=9 --shape 9", "torch-2.16 gives other bits"),
        ("linspace end=7.1 steps=3001 --dtype bf16", "torch-2.15 gives other bits"),
        (f"linspace start={JUST_ABOVE_A_TIE} end=2 steps=1 --dtype f16", "torch-2.16 gives other"),
        ("arange end=5 step=inf", "torch-2.15 refuses"),
        ("linspace end=0 steps=2000000 --dtype bf16", "torch-2.15 may give other bits"),
    ],
)
def test_without_rules_a_call_that_a_newer_release_changes_warns(call, words):
    unnamed, named = run("gen", *call.split()), run("gen", *call.split(), "--as", "torch")
    assert words in unnamed.stderr
    assert (named.stdout, named.stderr) == (unnamed.stdout, "")


@pytest.mark.parametrize(
    "call",
    [
        "rand --shape 4",
        "exponential --shape 4 --dtype f64",
        "exponential --shape 0",
        "multinomial --shape 1",
        "linspace end=10 steps=11 --dtype f16",
        "linspace end=7.1 steps=3001 --dtype bf16 --slice 0:1",
        "linspace end=7.1 steps=3001",
        "arange end=3000000",
    ],
)
def test_a_call_that_no_release_changes_does_not_warn(call):
    assert run("gen", *call.split()).stderr == ""


def test_replay_warns_once_and_names_the_call():
    calls = [{"op": "rand", "shape": 4}, {"op": "exponential", "shape": 4, "repeat": 3}]
    Path("unnamed.json").write_text(json.dumps(calls))
    Path("named.json").write_text(json.dumps({"rules": "torch", "calls": calls}))
    (warning,) = run("replay", "unnamed.json").stderr.splitlines()
    assert "call 1: no rules were named" in warning
    assert run("replay", "unnamed.json", "--as", "2.14").stderr == ""
    assert run("replay", "named.json").stderr == ""


def test_diff_and_identify_warn_about_the_call_that_the_tensor_shows():
    for dtype, warns in (("f32", True), ("f64", False)):
        for rules in ("2.14", "2.16"):
            call = ["--dtype", dtype, "--shape", 64, "--seed", 3, "--as", rules]
            run("gen", "exponential", *call, "-o", f"{rules}.npy")
        for line in (
            "identify exponential --seed 3 --input 2.16.npy",
            "diff 2.14.npy 2.16.npy --op exponential --seed 3",
        ):
            done = run(*line.split(), status=int(warns))
            assert done.stderr.count("torch-2.16 gives other bits") == int(warns)
            assert run(*line.split(), "--as", "torch", status=int(warns)).stderr == ""


def test_diff_blames_the_release():
    for rules in ("2.14", "2.16"):
        run("gen", "exponential", "--shape", 64, "--as", rules, "-o", f"{rules}.npy")
    line = "diff 2.14.npy 2.16.npy --op exponential --seed 0"
    assert report(*line.split(), status=1)["cause"] == "rules"


def test_small_gpus_are_not_claimed_to_agree():
    assert "on every known GPU" in run("gen", "rand", "--shape", 15360).stdout
    assert "with a cap of 112 or more" in run("gen", "rand", "--shape", 15361).stdout
    assert (tensor("rand", "--shape", 15361) != tensor("rand", "--shape", 15361, "--gpu", "a2"))[-1]
