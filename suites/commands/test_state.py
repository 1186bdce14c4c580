import json
import struct
from pathlib import Path

import pytest

from suites.support.harness import refusal, report, run

SEED = 2**64 - 5
PADDING = b"\xff" * 800
TORCH_16 = struct.pack("<QQ", SEED, 2**40)


@pytest.mark.parametrize(
    ("contents", "name", "offset"),
    [
        (PADDING + TORCH_16, "torch-816", 2**40),
        (PADDING + TORCH_16[:8], "torch-808", 0),
        (TORCH_16, "torch-16", 2**40),
        (TORCH_16[:8], "torch-8", 0),
        (f'\ufeff{{"Device": 1,\r\n"seed": {SEED}, "offset": 9}}\r\n'.encode(), "paddle", 9),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_show(contents, name, offset):
    Path("state").write_bytes(contents)
    (state,) = report("state", "show", "state")["states"]
    assert (
        state.items() >= {"path": "state", "format": name, "seed": SEED, "offset": offset}.items()
    )


def test_convert_between_the_eras_of_pytorch():
    Path("old").write_bytes(PADDING + TORCH_16)
    run("state", "convert", "old", "--to", "torch-16", "-o", "new")
    assert Path("new").read_bytes() == TORCH_16
    run("state", "convert", "new", "--to", "torch-816", "-o", "new")
    assert Path("new").read_bytes() == PADDING + TORCH_16


def test_convert_writes_nothing_that_pytorch_would_refuse():
    Path("state").write_text('{"seed": 1, "offset": 9}')
    assert "multiple of 4" in refusal("state", "convert", "state", "--to", "torch-16", "-o", "new")
    assert not Path("new").exists()
    refusal("state", "convert", "state", "state", "--to", "paddle", "-o", "new")


def test_the_cpu_generators_state_is_told_apart():
    Path("state").write_bytes(bytes(5056))
    assert report("state", "show", "state")["states"][0]["generator"] == "cpu"
    assert "CPU generator's" in refusal("gen", "rand", "--shape", 1, "--state-in", "state")


@pytest.mark.parametrize("size", [0, 15, 17, 815, 5057])
def test_a_state_of_the_wrong_size(size):
    Path("state").write_bytes(bytes(size))
    assert f"{size} bytes is the wrong size" in refusal("state", "show", "state")
    assert "wrong size" in refusal("gen", "rand", "--shape", 1, "--state-in", "state")


@pytest.mark.parametrize("rules", ["torch", "paddle", "paddle-deterministic"])
def test_a_saved_state_continues_the_stream(rules):
    call = ["gen", "rand", "--dtype", "f64", "--shape", 1025, "--cap", 1, "--as", rules]
    first = report(*call, "--seed", SEED, "--state-out", "state")
    resumed = report(*call, "--state-in", "state", "--state-out", "state")
    direct = report(*call, "--seed", SEED, "--offset", first["offset_after"])
    assert resumed["sha256"] == direct["sha256"] != first["sha256"]
    assert report("state", "show", "state")["states"][0]["offset"] == direct["offset_after"]


def test_a_state_keeps_its_era_and_its_device():
    call = ["gen", "rand", "--shape", 1, "--state-in", "state", "--state-out", "state"]
    Path("state").write_bytes(PADDING + TORCH_16[:8])
    run(*call)
    assert Path("state").read_bytes() == PADDING + struct.pack("<QQ", SEED, 4)
    Path("state").write_text('{"device": 3, "seed": 1, "offset": 9}')
    run(*call, "--as", "paddle")
    assert json.loads(Path("state").read_text()) == {"device": 3, "seed": 1, "offset": 13}


def printed(state):
    numbers = ",\n        ".join(f"{byte:3}" for byte in state)
    return f"tensor([{numbers}], dtype=torch.uint8)"


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (printed(TORCH_16), "torch-16"),
        (printed(PADDING + TORCH_16), "torch-816"),
        ("\n".join("[rank0]: " + line for line in printed(TORCH_16).splitlines()), "torch-16"),
        (f"{{'cuda': {printed(TORCH_16)}}}", "torch-16"),
        (f'[rank0]:{{"cuda": {printed(TORCH_16)}}}', "torch-16"),
        (str(list(TORCH_16)), "torch-16"),
        (" ".join(map(str, TORCH_16)), "torch-16"),
        (f"0 {SEED} {2**40} 0x55f2d1d34f60 1 2 3", "paddle"),
    ],
    ids=range(8),
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_printed_state_is_read(text, name, encoding):
    Path("state").write_text(text + "\n", encoding=encoding, newline="\r\n")
    (state,) = report("state", "show", "state")["states"]
    assert (state["format"], state["seed"], state["offset"]) == (name, SEED, 2**40)


def test_each_of_several_printed_states_has_a_key():
    Path("all").write_text(f"[{printed(TORCH_16)}, {printed(struct.pack('<QQ', 7, 8))}]")
    found = report("state", "show", "all")["states"]
    assert [(state["path"], state["seed"]) for state in found] == [("all:0", SEED), ("all:1", 7)]
    assert report("gen", "rand", "--shape", 1, "--state-in", "all:1")["offset_after"] == 12
    assert "pick one" in refusal("gen", "rand", "--shape", 1, "--state-in", "all")
    assert "only one" in refusal("state", "convert", "all", "--to", "torch-16", "-o", "new")
    in_place = ["--state-in", "all:1", "--state-out", "all"]
    assert "never touched" in refusal("gen", "rand", "--shape", 1, *in_place)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("tensor([1, 0, 0,  ..., 0, 0, 0], dtype=torch.uint8)", "may be the CPU's"),
        (printed(TORCH_16[1:]), "15 bytes is the wrong size"),
        (printed([256] * 16), "256 is not one"),
        # These two have the sizes of raw states.
        ("1234567\n", "not a printed generator state"),
        ("seed 1 offset 4\n", "not a printed generator state"),
    ],
    ids=range(5),
)
def test_other_text_is_not_taken_for_a_state(text, words):
    Path("state").write_text(text)
    assert words in refusal("state", "show", "state")
