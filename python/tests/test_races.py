"""The race detector on what nvcc makes of CUDA's own ways to synchronise."""

from pathlib import Path

import numpy as np
import pytest

from samebits.kernels import RaceFault, load

IDIOMS = {
    "grid_sync": "read-write",
    "split_barrier": "read-write",
    "group_copy": "missing-wait",
    "pipeline": "read-write|missing-wait",
    "wide_tile": "read-write",
    "release_and_acquire": "read-write",
    "semaphore": "read-write",
}


@pytest.mark.slow
@pytest.mark.parametrize("order", ["forwards", "backwards", 0])
@pytest.mark.parametrize("idiom", IDIOMS)
def test_an_idiom_is_a_race_only_without_one_of_its_steps(idiom, order):
    kernel = load(Path(__file__).with_name("idioms.cu"), idiom)
    values, out = np.arange(1, 513, dtype=np.int32), np.zeros(512, np.int32)
    launch = {"grid": 4, "block": 128, "cooperative": idiom == "grid_sync", "order": order}
    kernel.launch(out, values, np.zeros(1024, np.int32), True, **launch)
    np.testing.assert_array_equal(out, values[np.arange(512) ^ 127])
    with pytest.raises(RaceFault, match=rf"({IDIOMS[idiom]}) race .*idioms.cu:\d+.*idioms.cu:\d+"):
        kernel.launch(out, values, np.zeros(1024, np.int32), False, **launch)
