"""Rehearses ci/gpu-qualify, so that time on a real GPU is not spent on our own mistakes."""

import json

import pytest

from suites.support.harness import BUILD, run

STEPS = ("check", "audit", "isa", "sfu", "benchmarks")


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a bundle")
    run("--install", BUILD, "--component", "bundle", "--prefix", folder, program="cmake")
    return folder


def qualify(bundle, out, *flags, **options):
    run(*flags, out, program=bundle / "gpu-qualify", **options)
    lines = (out / "summary.txt").read_text().splitlines()
    return {line.split()[0]: line for line in lines}


def test_the_rehearsal_passes_and_claims_no_gpu(bundle, tmp_path):
    assert sum(path.stat().st_size for path in bundle.rglob("*")) < 64 << 20
    steps = qualify(bundle, tmp_path, "--rehearse")
    assert "REHEARSAL" in steps
    assert all(steps[name].endswith("passed") for name in STEPS)
    check = json.loads((tmp_path / "check.json").read_text())
    assert (check["backend"], check["hardware"], check["complete"]) == ("cuda", False, True)


def test_one_failing_step_does_not_stop_the_rest(bundle, tmp_path):
    steps = qualify(
        bundle, tmp_path, "--rehearse", env={"SAMEBITS_TEST_FAULT": "bit-flip"}, status=1
    )
    assert steps["check"].endswith("FAILED")
    assert steps["audit"].endswith("FAILED")
    assert steps["sfu"].endswith("FAILED")
    assert steps["benchmarks"].endswith("passed")


def test_without_a_gpu_it_does_not_pass(bundle, tmp_path):
    assert "COULD NOT RUN" in qualify(bundle, tmp_path, status=3)["check"]


def test_a_pytorch_that_cannot_be_checked_is_neither_skipped_nor_blamed(bundle, tmp_path):
    """This bundle lacks the module, which `ci/bundle` adds."""
    (tmp_path / "torch.py").write_text("class cuda:\n    is_available = bool\n")
    steps = qualify(bundle, tmp_path, env={"PYTHONPATH": str(tmp_path)}, status=3)
    assert "COULD NOT RUN: this python3 cannot load" in steps["pytorch"]
    assert steps["speed"].endswith("skipped: PyTorch sees no GPU")
