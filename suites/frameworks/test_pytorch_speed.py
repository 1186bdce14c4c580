"""The GPU run's comparison of speeds, on the CPU, so that a GPU never meets its first mistake."""

import pytest
import torch

from ci.benchmark_with_pytorch import BOUND_BY_MEMORY, DTYPES, OPS, beside_pytorch


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize(("rate", "is_faster"), [(1e30, True), (1e-3, False)])
def test_each_op_is_timed_and_judged(op, dtype, rate, is_faster):
    run = {"name": f"cuda/{op}/{dtype}/manual_time", "elements": 256.0, "items_per_second": rate}
    row = beside_pytorch(torch, "cpu", run)
    assert (row["op"], row["dtype"], row["elements"]) == (op, dtype, 256)
    assert (row["meets_target"], row["ratio"] > 1) == (is_faster, is_faster)
    assert ("share_of_copy_bandwidth" in row) == (op in BOUND_BY_MEMORY)
