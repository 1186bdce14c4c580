"""The host code of the cuda backend, on a driver whose GPU is the emulator."""

import pytest

from suites.support.harness import CASES, on_test_driver, refusal, report, run

GEN = ["gen", "rand", "--shape", 10, "--backend", "cuda"]


def test_it_is_the_default_where_there_is_a_driver(project):
    found = report("check", *project.flags, env=on_test_driver())
    assert (found["backend"], found["passed"], found["device"]["cap"]) == ("cuda", CASES, 160)


def test_the_test_driver_is_never_hardware(project):
    assert report("check", *project.flags, env=on_test_driver())["hardware"] is False
    assert "no GPU ran" in run("check", *project.flags, env=on_test_driver()).stdout
    message = refusal("check", *project.flags, "--require-gpu", env=on_test_driver(), status=3)
    assert "--require-gpu" in message


def test_without_a_gpu_the_emulator_runs_unless_one_is_required(project):
    for env in (None, on_test_driver("no-device")):
        assert report("check", *project.flags, env=env)["backend"] == "emulator"
        assert "no CUDA" in refusal("check", *project.flags, "--require-gpu", env=env, status=3)


def test_a_broken_driver_is_no_reason_to_emulate(project):
    message = refusal("check", *project.flags, env=on_test_driver("broken-driver"), status=3)
    assert "cannot start the CUDA driver" in message


@pytest.mark.parametrize(
    ("env", "words"),
    [
        ({"SAMEBITS_CUDA_DRIVER": "./missing.so"}, "no CUDA driver"),
        (on_test_driver("no-device"), "no CUDA device"),
        (on_test_driver("out-of-memory"), "out of memory"),
        (on_test_driver("failed-launch"), "the launch of uniform_f"),
    ],
)
def test_trouble_gets_a_plain_message(project, env, words):
    assert words in refusal(*GEN, env=env, status=3)
    assert (
        words
        in run("check", "uniform", *project.flags, "--backend", "cuda", env=env, status=3).stderr
    )


@pytest.mark.parametrize(
    ("fault", "words"),
    [("unwritten", "looks unwritten"), ("underrun", "out-of-bounds write at offset -1")],
)
def test_outputs_are_poisoned_and_guarded(project, fault, words):
    assert words in run("check", *project.flags, env=on_test_driver(fault), status=1).stdout


def test_the_survey_covers_every_input_it_is_asked_for():
    found = report("sfu", "--stride", 2**20, env=on_test_driver())
    by_name = {entry["instruction"]: entry for entry in found["instructions"]}
    assert len({entry["sha256"] for entry in by_name.values()}) == 10
    assert {(entry["modelled"], entry["unmodelled"]) for entry in by_name.values()} == {(4096, 0)}


def test_the_survey_finds_a_device_that_differs():
    found = report("sfu", "--stride", 2**20, env=on_test_driver("bit-flip"), status=1)
    assert all(entry["mismatches"] > 0 for entry in found["instructions"])
