import io
import shlex
from pathlib import Path

import numpy as np
import pytest

from suites.support.harness import on_test_driver, refusal, report, run, sha256, with_disk_fault


def generate(line):
    found = report("gen", *line.split(), "-o", "out.npy")
    array = np.load("out.npy")
    assert found["sha256"] == sha256(array.tobytes())
    assert found["shape"] == list(array.shape)
    return array


@pytest.mark.parametrize("backend", ["reference", "simd", "emulator"])
def test_it_predicts_what_an_h100_printed(backend):
    tail = generate(f"randn --seed 1 --shape 1,9483264 --cap 1056 --slice=-3: --backend {backend}")
    assert [f"{value:.4f}" for value in tail] == ["-0.6970", "-0.7780", "0.3267"]


def test_two_gpus_part_after_the_smaller_wave():
    line = "rand --shape 300000 --slice 221180:221190 --gpu"
    same = generate(f"{line} a100") == generate(f"{line} h100-sxm")
    assert same.tolist() == [True] * 4 + [False] * 6


def test_it_asks_for_a_gpu_only_when_they_differ():
    assert report("gen", "rand", "--shape", 28672)["cap"] is None
    assert "--gpu" in refusal("gen", "rand", "--shape", 28673)
    assert report("gen", "rand", "--shape", 28673, "--as", "paddle-deterministic")["cap"] == 1024
    on_device = report("gen", "rand", "--shape", 28673, "--backend", "cuda", env=on_test_driver())
    assert (on_device["cap"], on_device["hardware"]) == (160, False)


@pytest.mark.parametrize(
    ("dtype", "stored"),
    [("half", "f2"), ("torch.bfloat16", "u2"), ("f64", "f8"), ("i8", "i1"), ("bool", "?")],
)
def test_numpy_reads_what_it_writes(dtype, stored):
    array = generate(f"randint high=2 --shape 2,3 --dtype {dtype}")
    assert (array.dtype, array.shape) == (np.dtype(stored), (2, 3))


def test_empty_and_scalar_tensors():
    assert generate("rand --shape ()").shape == ()
    assert generate("rand --shape 0,5").shape == (0, 5)
    assert report("gen", "rand", "--shape", 0, "--offset", 8)["offset_after"] == 8


def test_raw_output_is_the_same_bytes():
    line = ["gen", "arange", "start=3", "end=9", "step=2", "--dtype", "i32", "-o"]
    run(*line, "out.bin")
    expected = np.array([3, 5, 7], "<i4").tobytes()
    assert Path("out.bin").read_bytes() == expected
    assert run(*line, "-", text=False).stdout == expected


def test_the_digest_can_be_skipped():
    line = ["gen", "randn", "--shape", 700, "-o", "out.bin"]
    assert report(*line, "--no-digest")["sha256"] is None
    assert sha256(Path("out.bin").read_bytes()) == report(*line)["sha256"]
    assert "sha256" not in run(*line, "--no-digest").stdout


@pytest.mark.slow
def test_chunks_join_up():
    size = 2**23 + 5
    assert np.array_equal(generate(f"arange end={size} --dtype i32"), np.arange(size))


@pytest.mark.parametrize("backend", ["reference", "simd", "emulator"])
@pytest.mark.parametrize("dtype", ["<f2", ">f4", "<f8", "<i4", ">i8"])
def test_max_agrees_with_numpy(backend, dtype):
    array = (np.random.default_rng(1).normal(size=(3, 70, 4)) * 100).astype(dtype)
    np.save("in.npy", np.asfortranarray(array))
    line = f"max --input in.npy --backend {backend}"
    assert generate(line) == array.max()
    kept = generate(f"{line} axes=-1,0 keepdim=true")
    assert np.array_equal(kept, array.max(axis=(-1, 0), keepdims=True))
    assert np.array_equal(generate(f"{line} axes=[1]"), array.max(axis=1))


@pytest.mark.parametrize("backend", ["simd", "emulator"])
def test_max_reads_both_ends_of_rows_at_every_alignment(backend):
    array = np.zeros((8 * 16, 2051), "f2")
    for row in range(len(array)):
        array[row, row // 8 - 8] = 1
    np.save("in.npy", array)
    assert generate(f"max axes=1 --input in.npy --backend {backend}").min() == 1


def test_damaged_input_is_refused():
    buffer = io.BytesIO()
    np.save(buffer, np.zeros((2, 3), "f4"))
    for size in (0, 5, 9, 40, 128, 151):
        Path("in.npy").write_bytes(buffer.getvalue()[:size])
        assert "in.npy" in refusal("gen", "max", "--input", "in.npy")
    np.save("in.npy", np.array([None]), allow_pickle=True)
    assert "not supported" in refusal("gen", "max", "--input", "in.npy")


BAD_CALLS = {
    "rand --shape 4 --cap 0": "the cap must be",
    "rand --shape 4 --cap -3": "the cap must be",
    "rand --shape 4 --cap 1 --gpu t4": "excludes",
    "rand --shape 4 --gpu h100": "ambiguous",
    "randn --shape 4 --gpu mi300x": "special functions",
    "rand --shape 4 --offset 2": "multiple of 4",
    "rand --shape 4 --seed 18446744073709551616": "out of range",
    "rand --shape 4 --slice 2:9": "outside",
    "rand --shape 4294967296,4294967296": "overflows",
    "rand --shape 1e13 --cap 1": "--slice",
    "rand --shape 2,-3": "out of range",
    "rand": "--shape",
    "rand hihg=2 --shape 1": "did you mean 'high'",
    "rand 2 --shape 1": "KEY=VALUE",
    "rand --shpe 1": "did you mean '--shape'",
    "rand --shape 1 --threads 0": "--threads",
    "rand --shape 1 --json -o -": "standard output",
    "rand --shape 1 -o out.txt": ".npy",
    "rand --shape 1 -o missing/out.npy": "cannot write",
    "unifrom --shape 1": "did you mean 'uniform'",
    "arange end=1 step=0": "step must not be zero",
    "arange end=1 step=nan": "NaN",
    "arange end=inf": "finite",
    "arange end=1e30": "overflows",
    "range start=5 end=0 --as paddle": "points away",
    "random low=9223372036854775806 high=9223372036854775807 --shape 1": "2^63",
    "random low=33554433 high=33554440 --shape 1": "collapse",
    "max": "--input",
    "max axes=0,-2 --input in.npy": "duplicate",
    "max axes=2 --input in.npy": "out of range",
    "max axes=0 --input in.npy": "empty",
}


@pytest.mark.parametrize("line", BAD_CALLS)
def test_bad_input_names_its_cause(line):
    np.save("in.npy", np.zeros((0, 3), "f4"))
    assert BAD_CALLS[line] in refusal("gen", *shlex.split(line))


def test_a_message_cannot_steer_the_terminal():
    assert "\x1b" not in refusal("gen", "\x1b[2J")
    assert "\x1b" not in refusal("gen", "rand", "--\x1b[2J")


def test_a_full_disk_keeps_the_old_file_and_the_old_state():
    Path("out.npy").write_text("old")
    line = ["gen", "rand", "--shape", 9000, "-o", "out.npy", "--state-out", "state.bin"]
    env = with_disk_fault("SAMEBITS_DISK_FULL_AT", 3)
    assert "No space left" in refusal(*line, status=3, env=env)
    assert [path.name for path in Path().iterdir()] == ["out.npy"]
    assert Path("out.npy").read_text() == "old"


def test_it_warns_where_its_default_dtype_is_not_the_frameworks():
    assert "randperm is i64 by default" in run("gen", "randperm", "--shape", 3).stderr
    assert run("gen", "randperm", "--shape", 3, "--dtype", "f32").stderr == ""
