"""Counters and scales are not taken for faults, and real faults still are."""

from typing import Any

import numpy as np
import pytest

from suites.support.harness import report


def cause(key: str, left: Any, right: Any) -> str:
    np.savez("a", **{key: left})
    np.savez("b", **{key: right})
    return str(report("diff", "a.npz", "b.npz", status=1)["cause"])


@pytest.mark.parametrize(
    ("dtype", "usual", "odd", "expected"),
    [
        ("f4", 1024, 512, "unknown"),
        ("f4", 2**-10, 2**-12, "unknown"),
        ("f4", 0.3, 0.6, "unknown"),
        ("f4", 1000, 1004, "unknown"),
        ("i8", 1000, 488, "unknown"),
        ("i8", 3 << 20, 1 << 20, "unknown"),
        ("i8", 1000, 1000 + 2**40, "bit-flip"),
        ("f4", 0.3, 0.3 * 2**-16, "bit-flip"),
        ("f4", 1, np.inf, "bit-flip"),
    ],
)
def test_one_differing_bit_is_a_flip_only_in_an_unusual_pair(dtype, usual, odd, expected):
    left, right = np.array([usual] * 8, dtype), np.array([usual] * 7 + [odd], dtype)
    assert cause("x", left, right) == expected


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("samples_seen", "counter"),
        ("step_0", "counter"),
        ("globalStep", "counter"),
        ("STEPS/3", "counter"),
        ("step_embedding", "unknown"),
    ],
)
def test_counters_that_were_reset_are_not_unwritten(key, expected):
    assert cause(key, np.full(8, 1000), np.zeros(8, int)) == expected


def test_a_large_float_is_a_counter_only_by_its_name():
    assert cause("loss", np.float32(3e9), np.float32(7e12)) == "unknown"
    assert cause("loss", np.float32(2e7), np.float32(2e7 + 2)) == "rounding"
    assert cause("step", np.float32(2e7), np.float32(2e7 + 2)) == "counter"
