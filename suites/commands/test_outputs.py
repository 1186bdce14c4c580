"""No command writes over a file that it reads, or writes two outputs to one file."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from suites.support.harness import PROGRAM, ROOT, environment, refusal, report, run, snapshot

SUITE = {"sweeps": [{"ops": ["uniform"], "shapes": [4], "caps": [1]}]}
STATE = np.frombuffer((7).to_bytes(8, "little") + (40).to_bytes(8, "little"), np.uint8)


@pytest.fixture(autouse=True)
def _inputs(_elsewhere):
    save_file({"w": np.ones(4, np.float32), "rng": STATE}, "checkpoint.safetensors")
    np.save("state.npy", STATE)
    np.save("w.npy", np.ones(4, np.float32))
    Path("state.bin").write_bytes(STATE.tobytes())
    Path("suite.json").write_text(json.dumps(SUITE))
    Path("waivers.json").write_text('{"waivers": []}')
    Path("hosts.txt").write_text("n1\n")
    Path("k.cu").write_bytes((ROOT / "examples/kernels/uniform.cu").read_bytes())
    kernel = {"file": "k.cu", "entry": "k", "grid": 1, "block": 1}
    kernel["arguments"] = [{"output": "f32", "shape": 1}]
    Path("kernels.json").write_text(json.dumps({"kernels": [kernel]}))


def symbolic_link(name):
    Path(f"link-{name}").symlink_to(name)
    return f"link-{name}"


def hard_link(name):
    Path(f"link-{name}").hardlink_to(name)
    return f"link-{name}"


def through_a_linked_folder(name):
    Path("here").symlink_to(".")
    return f"here/{name}"


@pytest.mark.parametrize("alias", [str, symbolic_link, hard_link, through_a_linked_folder])
@pytest.mark.parametrize(
    ("command", "victim"),
    [
        ("gen rand --shape 4 --state-in {} --state-out", "checkpoint.safetensors"),
        ("gen rand --shape 4 --state-in {} --state-out", "state.npy"),
        ("gen rand --shape 4 --state-in {} -o", "state.bin"),
        ("gen dropout --input {}:w -o", "checkpoint.safetensors"),
        ("gen dropout --input {} --state-out", "w.npy"),
        ("check --suite {} --junit", "suite.json"),
        ("check --suite suite.json --waivers {} --junit", "waivers.json"),
        ("check --suite kernels.json --junit", "k.cu"),
        ("diff w.npy {} --html", "state.npy"),
        ("fleet . --expect {} --html", "hosts.txt"),
    ],
)
def test_an_input_is_never_replaced(command, victim, alias):
    output = alias(victim)
    before = snapshot(Path())
    assert "an input is never touched" in refusal(*command.format(victim).split(), output)
    assert snapshot(Path()) == before


def test_a_replay_does_not_write_over_its_own_input():
    Path("first.json").write_text('[{"op": "rand", "shape": [4]}]')
    run("replay", "first.json", "-o", "out")
    (written,) = Path("out").iterdir()
    Path("second.json").write_text('[{"op": "rand", "shape": [4]}]')
    np.save(written, STATE)
    before = written.read_bytes()
    assert "never touched" in refusal("replay", "second.json", "--state-in", written, "-o", "out")
    assert written.read_bytes() == before


@pytest.mark.parametrize("alias", ["./{}".format, symbolic_link, through_a_linked_folder])
@pytest.mark.parametrize(
    "command", ["gen rand --shape 100 -o x.bin --state-out", "fleet . --junit x.bin --html"]
)
def test_two_outputs_cannot_share_a_file(command, alias):
    assert "two outputs name the same file" in refusal(*command.split(), alias("x.bin"))
    assert not Path("x.bin").exists()


def test_redirected_standard_output_is_an_output_too():
    command = f"'{PROGRAM}' gen rand --shape 4 -o - --state-out x.bin >x.bin"
    assert "two outputs" in refusal("-c", command, program="bash")


def test_a_raw_state_is_updated_in_place_and_a_device_is_shared():
    run("gen", "rand", "--shape=4", "--state-in=state.bin", "--state-out=./state.bin")
    run("state", "convert", "state.bin", "--to=torch-816", "-o", "state.bin")
    (state,) = report("state", "show", "state.bin")["states"]
    assert (state["format"], state["seed"], state["offset"]) == ("torch-816", 7, 44)
    run("fleet", ".", "--junit", os.devnull, "--html", os.devnull, status=3)


def test_a_hangup_leaves_no_partial_file():
    Path("out").mkdir()
    command = [PROGRAM, "gen", "randn", "--shape=1e9", "--cap=9", "--backend=reference"]
    with subprocess.Popen(
        [*command, "-o", "out/x.npy"],
        env=environment(),
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not any(Path("out").iterdir()):
            time.sleep(0.01)
        process.send_signal(signal.SIGHUP)
    assert process.returncode == 3
    assert list(Path("out").iterdir()) == []


def test_an_export_does_not_replace_its_own_suite():
    Path("cases.json").write_text(json.dumps(SUITE))
    assert "never touched" in refusal("cases", "export", ".", "--suite", "cases.json")
    assert json.loads(Path("cases.json").read_text()) == SUITE


def test_two_identical_replays_get_two_folders():
    Path("program.json").write_text('[{"op": "rand", "shape": [4]}]')
    run("replay", "program.json", "--as=torch,2.14", "-o", "out")
    assert len(list(Path("out").glob("*/*.npy"))) == 2
