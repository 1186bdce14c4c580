"""What real Paddle prints, pasted into `identify` and `state show`."""

import json
import subprocess

import paddle
import pytest

from suites.frameworks.agreement import PROGRAM
from suites.frameworks.printouts import PASTES, check_paste


@pytest.mark.parametrize("dtype", ["f32", "f64"])
@pytest.mark.parametrize("name", PASTES)
def test_a_paste_is_read(name, dtype, tmp_path):
    check_paste(name, dtype, paddle.to_tensor, tmp_path)


def test_a_state_is_read(tmp_path):
    paddle.seed(123)
    path = tmp_path / "state.txt"
    path.write_text(str(paddle.get_rng_state()[0]))
    found = json.loads(subprocess.check_output([PROGRAM, "state", "show", path, "--json"]))
    assert [(one["seed"], one["offset"], one["device"]) for one in found["states"]] == [
        (123, 0, -1)
    ]
