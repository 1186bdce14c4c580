import json
import shlex
from pathlib import Path

import numpy as np
import pytest

from suites.support.harness import PROGRAM, ROOT, refusal, report, run, tensor

MILLION = 1_000_000


def program(*calls, **settings):
    content = {**settings, "calls": calls} if settings else calls
    Path("program.json").write_text(json.dumps(content))
    return "program.json"


def overlaps(found):
    return [
        (hazard["earlier_call"], index, hazard["elements"])
        for index, call in enumerate(found["calls"])
        for hazard in call["hazards"]
        if hazard["hazard"] == "shared-words"
    ]


def written():
    return [np.load(path) for path in sorted(Path("out").iterdir())]


def test_each_call_is_what_gen_gives_from_the_offset_before_it():
    calls = [
        {"op": "randn", "shape": [3, 500], "name": "x/../y"},
        {"op": "dropout", "p": 0.1, "input": "x/../y", "dtype": "f16"},
        {"op": "linspace", "params": {"end": 1, "steps": 9}},
        {"op": "bernoulli", "input": "previous", "dtype": "u8"},
        {"op": "randperm", "shape": 10, "dtype": "i64"},
    ]
    found = report("replay", program(*calls), "--seed", 5, "--cap", 1, "-o", "out")["calls"]
    assert [call["offset_after"] for call in found] == [8, 16, 16, 28, 44]
    x, _, p, _, _ = written()
    np.save("x.npy", x.astype(np.float16))
    np.save("p.npy", p)
    alone = [
        "randn --shape 3,500",
        "dropout p=0.1 --input x.npy",
        "linspace end=1 steps=9",
        "bernoulli --input p.npy --dtype u8",
        "randperm --shape 10 --dtype i64",
    ]
    for call, words, values in zip(found, alone, written(), strict=True):
        flags = [*words.split(), "--seed", 5, "--cap", 1, "--offset", call["offset"]]
        assert report("gen", *flags)["sha256"] == call["sha256"]
        assert tensor(*flags).tobytes() == values.tobytes()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("call", "flags", "shared"),
    [
        ({"op": "uniform", "dtype": "f64"}, "--as paddle-deterministic", 475_712),
        ({"op": "randint", "dtype": "i64", "high": 6e9}, "--as torch-2.4 --cap 864", 115_264),
        ({"op": "randint", "dtype": "i64", "high": 6e9}, "--as torch-2.5 --cap 864", 0),
    ],
)
def test_shared_words_give_equal_elements(call, flags, shared):
    file = program({**call, "shape": MILLION, "repeat": 2})
    found = report("replay", file, *flags.split(), "-o", "out", "--strict", status=min(shared, 1))
    assert overlaps(found) == ([(0, 1, shared)] if shared else [])
    first, second = written()
    if not shared:
        assert not (first[-115_264:] == second[:115_264]).any()
        return
    hazard = found["calls"][1]["hazards"][0]
    assert (hazard["earlier_index"], hazard["index"]) == (MILLION - shared, 0)
    assert np.array_equal(first[-shared:], second[:shared])
    assert not (first[:shared] == second[shared : 2 * shared]).any()


@pytest.mark.parametrize(("release", "shared"), [("2.6", []), ("2.7", [(0, 1, 512)])])
def test_half_of_a_16_bit_dropout_mask_repeats(release, shared):
    file = program({"op": "dropout", "dtype": "f16", "shape": 1024, "mask": True, "repeat": 2})
    assert overlaps(report("replay", file, "--as", release, "-o", "out")) == shared
    first, second = (mask.reshape(-1, 8) for mask in written())
    assert np.array_equal(first[:, 4:], second[:, :4]) == bool(shared)


def test_poisson_reads_as_far_as_its_counts_take_it():
    file = program({"op": "poisson", "rate": 20, "shape": 500, "repeat": 2}, rules="paddle")
    found = report("replay", file, "-o", "out")
    assert overlaps(found) == [(0, 1, (written()[0] + 1 > 20).sum())]


@pytest.mark.slow
def test_the_words_that_shuffle_a_tie_count():
    """Two keys tie if their low five bits do. The later call reads the word after the keys."""
    calls = []
    for seed in range(100):
        calls += [
            {"op": "randperm", "shape": 2, "seed": seed},
            {"op": "rand", "shape": 1, "offset": 4},
        ]
    tied = {earlier // 2 for earlier, _, _ in overlaps(report("replay", program(*calls)))}
    keys = "randint low=-2147483648 high=2147483647 --dtype i32 --shape 2 --seed"
    assert (
        tied
        == {seed for seed in range(100) if len(set(tensor(*keys.split(), seed) % 32)) == 1}
        != set()
    )


def test_ranks_share_a_stream_unless_they_are_seeded_apart():
    draw = {"op": "randn", "shape": 100}
    calls = [draw, {**draw, "rank": 1}, {"rank": 2, "seed": 9}, {**draw, "rank": 2}, draw]
    found = report("replay", program(*calls), "--offsets-only")
    assert [(call["seed"], call["offset"]) for call in found["calls"]] == [
        (0, 0),
        (0, 0),
        (9, 0),
        (0, 4),
    ]
    assert overlaps(found) == [(0, 1, 100)]


def test_a_call_depends_on_the_gpu_by_its_size_or_by_an_earlier_offset():
    sizes = [10, 30_000, 10, 2**30, 10]
    calls = [
        *({"op": "rand", "shape": size} for size in sizes),
        {"op": "rand", "shape": 10, "seed": 1},
    ]
    found = report("replay", program(*calls), "--gpu", "t4", "--offsets-only")["calls"]
    assert [len(call["hazards"]) for call in found] == [0, 1, 0, 1, 1, 0]
    assert "call 3 leaves another offset" in found[4]["hazards"][0]["message"]
    assert "call 1 (uniform)" in refusal("replay", "program.json")


def test_a_seed_without_a_rank_seeds_them_all():
    draw = {"op": "rand", "shape": 4}
    calls = [
        {**draw, "rank": 1},
        {"rank": 2, "seed": 9},
        {"op": "manual_seed", "seed": 42},
        {"rank": 3, "seed": 7},
        *({**draw, "rank": rank} for rank in (0, 0, 1, 2, 3, 4)),
    ]
    found = report("replay", program(*calls), "--strict", status=1)["calls"]
    states = [(call["seed"], call["offset"]) for call in found]
    assert states == [(0, 0), (42, 0), (42, 4), (42, 0), (42, 0), (7, 0), (42, 0)]


def test_a_call_that_reads_one_which_depends_on_the_gpu_does_too():
    calls = [
        {"op": "rand", "name": "w", "shape": 100_000},
        {"op": "rand", "name": "W", "shape": 10, "seed": 1},
        {"op": "max", "input": "w"},
        {"op": "max", "input": "W"},
    ]
    found = report("replay", program(*calls), "--gpu", "t4")["calls"]
    assert [len(call["hazards"]) for call in found] == [1, 0, 1, 0]
    assert found[2]["hazards"][0]["message"] == "it reads call 0"


def test_a_split_tensor_repeats_itself_up_to_2_4():
    file = program({"op": "rand", "dtype": "f64", "shape": 2**28 + 2})
    for release, repeats in [("2.4", True), ("2.5", False)]:
        flags = ["--as", release, "--gpu", "a100"]
        run("replay", file, *flags, "--offsets-only", "--strict", status=int(repeats))
        draw = ["rand", "--dtype", "f64", "--shape", 2**28 + 2, *flags, "--slice"]
        first, second = tensor(*draw, "67239936:67239939"), tensor(*draw, "134217729:134217732")
        assert np.array_equal(first, second) == repeats


def test_a_release_needs_quotes_and_another_vendors_build_gets_a_warning():
    draw = {"op": "rand", "shape": 1}
    assert "write this in quotes" in refusal("replay", program(draw, rules=2.1))
    assert report("replay", program(draw, rules="2.10"))["rules"] == "torch-2.10"
    assert "not a CUDA build" in run("replay", program(draw, rules="2.6.0+ROCm6.1")).stderr
    assert run("replay", program(draw, rules="2.6.0+cu124")).stderr == ""


@pytest.mark.parametrize(("op", "key"), [("dropout", "strides"), ("bernoulli", "p_strides")])
def test_the_reader_of_a_strided_tensor_must_give_the_strides_that_it_sees(op, key):
    source = {"op": "rand", "shape": [4, 8], "strides": [1, 4]}
    reader = {"op": op, "input": "previous"}
    assert f"give '{key}' here too" in refusal("replay", program(source, reader))
    assert len(report("replay", program(source, {**reader, key: [1, 4]}))["calls"]) == 2


def test_two_gpus_or_releases_part_at_a_call_and_an_element():
    file = program(
        {"op": "rand", "shape": 9}, {"op": "rand", "shape": 2000}, {"op": "randperm", "shape": 10}
    )
    found = report("replay", file, "--cap", "1,3", "-o", "out", status=1)
    assert (found["first_call"], found["first_index"], found["offsets_part_after"]) == (1, 256, 1)
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "torch-2.14_at_cap_1",
        "torch-2.14_at_cap_3",
    ]
    text = run("replay", file, "--as", "2.6", "--as", "2.7", status=1).stdout
    assert "The tensors part at call 2 (randperm), element " in text
    assert report("replay", file, "--gpu", "a100,h100-sxm")["equal"] is True

    file = program({"op": "arange", "dtype": "i64", "end": 3.5})
    assert (
        "in shape: 3 under torch-2.13, and 4 under"
        in run("replay", file, "--as", "2.13,2.14", status=1).stdout
    )


def test_a_program_is_read_as_people_save_it():
    text = (
        '// weights\r\n{"Seed": 3, "GPU": "A100", "Calls": [\r\n\r\n'
        '{"OP": "RandN", "Shape": "2x3", "STD": 2}]}'
    )
    Path("p.json").write_bytes(text.encode("utf-8-sig"))
    (call,) = report("replay", "p.json")["calls"]
    assert (
        call["sha256"] == report("gen", "randn", "std=2", "--shape", "2,3", "--seed", 3)["sha256"]
    )
    assert report("replay", "p.json", "--seed", 4)["calls"][0]["seed"] == 4


@pytest.mark.slow
def test_the_manuals_commands_show_their_hazards():
    commands = 0
    for section in (ROOT / "docs/reference/hazards.md").read_text().split("\n## ")[1:]:
        for line in section.splitlines():
            if not line.startswith("    $ "):
                continue
            shown = section.split(line + "\n")[1].split("\n\n")[0].splitlines()
            command = f'samebits() {{ {shlex.quote(str(PROGRAM))} "$@"; }}; {line[6:]}'
            output = run("-c", command, program="bash", status=None).stdout
            assert all(expected.strip() in output for expected in shown), (line, output)
            commands += 1
    assert commands >= 8


@pytest.mark.parametrize(
    ("calls", "words"),
    [
        ([], "it has no calls"),
        ([{"shape": 3}], "[0]: the key 'op' is missing"),
        ([{"op": "randn"}], "the key 'shape' is missing"),
        ([{"op": "randn", "shape": 1, "stdd": 2}], "did you mean 'std'"),
        ([{"op": "randn", "shape": 1, "std": 2, "params": {"std": 3}}], "given twice"),
        ([{"op": "dropout", "input": "x"}], "'x' is neither an earlier call's name nor a file"),
        (
            [{"op": "rand", "shape": 1}, {"op": "geometric", "p": 2, "shape": 1}],
            "call 1 (geometric)",
        ),
        ([{"op": "rand", "shape": 1, "repeat": 60_000}] * 2, "the limit is 100,000"),
        (
            [{"op": "rand", "shape": 1}, *[{"op": "dropout", "input": "previous"}] * 65],
            "at most 64",
        ),
        ([{"op": "arange", "end": 3, "shape": 4}], "its parameters give 3"),
    ],
)
def test_a_mistake_is_named(calls, words):
    assert words in refusal("replay", program(*calls))
