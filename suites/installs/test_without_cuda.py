import pytest

from suites.installs.shell import assert_checks_and_predicts, build_in_a_copy, run


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    prefix = build_in_a_copy(tmp_path_factory.mktemp("no-cuda"), "Without the CUDA toolkit")
    return prefix / "bin/samebits"


def test_the_vector_kernels_pass_the_gate(program):
    assert_checks_and_predicts(program, "--backend", "simd")


def test_diff_and_state_work(program):
    for gpu in ("a100", "h100-sxm"):
        call = ["randn", "--shape=300000", "--gpu", gpu]
        run(program, "gen", *call, "-o", f"{gpu}.h5", "--state-out", "state.bin")
    found = run(program, "diff", "a100.h5", "h100-sxm.h5", "--op=randn", "--seed=0", status=1)
    assert "grid-cap" in found.stdout
    assert "torch-16" in run(program, "state", "show", "state.bin").stdout


@pytest.mark.parametrize(
    "words",
    [
        "check",
        "check --backend emulator",
        "check --backend cuda",
        "check --require-gpu",
        "gen rand --shape 3 --backend emulator",
        "gen rand --shape 3 --backend cuda",
        "audit --out records",
        "audit --out records --emulate a100",
        "sfu",
        "run -- /bin/true",
    ],
)
def test_what_needs_kernels_says_what_is_missing(program, words):
    done = run(program, *words.split(), status=3, hide_gpus=False)
    assert "built without the CUDA toolkit" in done.stdout + done.stderr
