"""Files that real Paddle wrote."""

import json
import subprocess
from typing import Any

import paddle

from suites.frameworks.agreement import PROGRAM


def samebits(*words: Any, status: int) -> Any:
    done = subprocess.run([PROGRAM, *words, "--json"], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def test_a_saved_generator_state_is_data(tmp_path):
    for name, seed in (("a", 5), ("copy", 5), ("b", 6)):
        paddle.seed(seed)
        state = {"w": paddle.ones([2]), "rng": paddle.get_rng_state()}
        paddle.save(state, str(tmp_path / name))
    samebits("diff", tmp_path / "a", tmp_path / "copy", status=0)
    found = samebits("diff", tmp_path / "a", tmp_path / "b", status=1)
    assert {"key": "rng/0/seed", "left": "5", "right": "6", "counts": True} in found["values"]
    (state,) = samebits("state", "show", tmp_path / "b", status=0)["states"]
    assert (state["generator"], state["seed"]) == ("cpu", 6)
