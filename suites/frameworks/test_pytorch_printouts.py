"""What real PyTorch prints, pasted into `identify` and `state show`."""

import json
import struct
import subprocess

import pytest
import torch

from suites.frameworks.agreement import PROGRAM
from suites.frameworks.printouts import PASTES, check_paste


@pytest.mark.parametrize("dtype", ["f32", "f16", "f64"])
@pytest.mark.parametrize("name", PASTES)
def test_a_paste_is_read(name, dtype, tmp_path):
    check_paste(name, dtype, lambda values: torch.tensor(values, requires_grad=True), tmp_path)


def test_a_list_of_states_is_read(tmp_path):
    raw = [struct.pack("<QQ", 123, 40), b"\xff" * 800 + struct.pack("<QQ", 2**63, 4)]
    path = tmp_path / "states.txt"
    path.write_text(str([torch.tensor(list(state), dtype=torch.uint8) for state in raw]))
    found = json.loads(subprocess.check_output([PROGRAM, "state", "show", path, "--json"]))
    assert [(one["seed"], one["offset"]) for one in found["states"]] == [(123, 40), (2**63, 4)]
