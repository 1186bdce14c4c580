"""What `samebits.check` must find in either framework on the CPU."""

import re

import samebits

RANGES = ("arange", "range")


def check_on_cpu(adapter_type):
    adapter = adapter_type("cpu", most_bytes=2**22)
    adapter.has_nvidia_special_functions = True  # it has none, but so it is asked for every op
    return samebits.check(adapter, caps=[2])


def rows(report, op):
    return {row["dtype"]: row for row in report.details["conformance"] if row["op"] == op}


def failures(report, *ops):
    return [f for f in report.details["failures"] if not ops or f["case"].split("/")[0] in ops]


def assert_max_and_integer_ranges_agree(report, excused):
    """`excused` is a pattern for the names of ranges on which the framework is known to differ."""
    assert failures(report, "max") == []
    for op in ("max", *RANGES):
        assert all(rows(report, op)[dtype]["exact"] > 3 for dtype in ("i32", "i64"))
    integers = [f["case"] for f in failures(report, *RANGES) if re.search("/i(32|64)/", f["case"])]
    assert [name for name in integers if not re.search(excused, name)] == []


def assert_every_stream_differs(report, ops, excused=()):
    """In its values: the framework must take each call, and give the right dtype and shape."""
    assert not report.ok
    assert [op for op in ops if not failures(report, op)] == []
    other = [f for f in failures(report, *ops) if f["mismatches"] == 0]
    assert [f for f in other if f["problem"] not in excused] == []
