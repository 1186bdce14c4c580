"""What `diff` pairs with what, and which differences beside the tensors change its exit status."""

import dataclasses
import datetime
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from suites.commands.test_file_contents import W, listed, pickled_pair, saved
from suites.support.harness import refusal, report, run


def dump(**files: Any) -> None:
    for name, contents in files.items():
        Path(name).write_bytes(pickle.dumps(contents))


@pytest.mark.parametrize(
    ("p", "q"), [((0, "q"), (0, "k")), (0.1, 0.5), ((0,), (0, 1)), (np.int64(1), np.int64(2))]
)
@pytest.mark.parametrize("dtype", [np.float32, object])
def test_the_keys_of_entries_that_are_paired_by_position_count(p, q, dtype):
    x, y = W.astype(dtype), (W + 1).astype(dtype)
    command = pickled_pair({p: x, q: y}, {q: x, p: y})
    assert report(*command, status=1)["cause"] == "value"
    run("diff", "a", "a", "--all")
    run("diff", "a:x/#0", "b:x/#0", "--all")


def test_such_keys_do_not_count_for_settings_or_for_a_lone_tensor():
    assert listed(report(*pickled_pair({0.1: "a"}, {0.5: "a"}))) == {"x/#0/(key)": ("0.1", "0.5")}
    dump(lone={(0, "q"): W}, bare=W)
    run("diff", "lone", "bare")


@pytest.mark.parametrize("protocol", [2, 5])
@pytest.mark.parametrize(
    ("left", "right", "texts"),
    [
        (np.float64(1.5), 2.5, ("1.5", "2.5")),
        (np.float32(0.1), 0.1, ("0.10000000149011612", "0.1")),
        (np.int8(-3), np.bool_(True), ("-3", "True")),
        (np.str_("\u00e9"), np.str_(""), ("'\u00e9'", "''")),
        (np.complex64(0), None, ("complex64 of the bytes 0000000000000000", "None")),
        (datetime.time(1, 2), datetime.time(1, 2, 3, 4), ("01:02:00", "01:02:03.000004")),
    ],
)
def test_numpy_scalars_and_times_are_plain_values(left, right, texts, protocol):
    command = pickled_pair(left, right, protocol)
    assert listed(report(*command)) == {"x": texts}
    run(*command, "--all", status=1)


def test_a_numpy_scalar_equals_the_same_python_value():
    run(*pickled_pair([np.float64(1.5), np.int32(7), np.str_("a")], [1.5, 7, "a"]), "--all")


def test_a_dict_that_np_save_wrapped_keeps_its_plain_values():
    for name, step in (("a", 1), ("b", 2)):
        np.save(name, {"w": W, "step": step})
    assert listed(report("diff", "a.npy", "b.npy")) == {"0/step": ("1", "2")}
    run(*pickled_pair(np.array(1, object), np.array(2, object)), status=1)


@pytest.mark.parametrize("beside", [np.float64(1), b"abc"])
def test_an_equal_lone_pair_is_described_at_the_top_of_the_json(beside):
    found = report(*pickled_pair(beside, beside))
    assert (found["key"], found["largest_ulp"], found["tensors"]) == ("w", 0, [])
    assert found["left"] == found["right"] == {"dtype": "f32", "shape": [6]}


def test_the_bytes_of_keys_are_limited():
    nested: Any = [[b""] * 200] * 200
    for letter in "abcd":
        nested = {letter * 4000: nested}
    dump(a=nested)
    assert "the limit is 128 MiB" in refusal("state", "show", "a")


def test_lone_tensors_of_unlike_keys_are_paired_with_a_warning():
    dump(a={"m": {"weight": W}, "o": W}, b={"m": {"bias": W}, "o": W})
    warning = "'weight' was compared with 'bias'"
    assert warning in run("diff", "a:m", "b:m").stderr
    assert run("diff", "a:m/weight", "b:m/bias").stderr == ""
    dump(whole={"weight": W}, first={"weight": W[:3]}, second={"bias": W[3:]})
    assert warning in run("diff", "whole", "--shards", "first", "second").stderr


def test_a_tensor_that_a_shard_lacks_is_named():
    dump(whole={"w": W, "n": W}, first={"w": W[:3], "n": W}, second={"w": W[3:]})
    command = "diff", "whole", "--shards", "first", "second"
    assert "n: in 1 of 2 shards" in run(*command).stdout.splitlines()
    assert report(*command)["partly_held"] == [{"key": "n", "shards": 1}]


@pytest.mark.parametrize("write", [np.save, np.savez, lambda file, array: pickle.dump(array, file)])
def test_a_truncated_document_does_not_hide_those_before_it(write):
    large = np.arange(50_000.0)  # longer than the reach of a search for a zip's directory
    first, other = (saved(lambda file: write(file, each)) for each in (large, large + 1))  # noqa: B023
    Path("a").write_bytes(first * 3)
    Path("cut").write_bytes((first + other + first)[:-200])
    found = report("diff", "a", "cut", status=2)
    assert (found["compared"], found["mismatches"]) == (2, large.size)
    (unreadable,) = found["unreadable"]
    assert unreadable.startswith("cut:2: it is truncated")


def test_a_long_double_is_not_called_f16():
    found = report(*pickled_pair(W.astype(np.longdouble), W.astype(np.float16)), status=1)
    assert (found["left"]["dtype"], found["right"]["dtype"]) == ("float128", "f16")


@dataclasses.dataclass
class GeneratorState:
    params: Any


def test_only_paddles_class_is_paddles_generator_state():
    found = report(*pickled_pair(GeneratorState(W), GeneratorState(W + 1)), status=1)
    assert found["key"] == "x/params"


def test_many_small_pickles_end_to_end_are_all_read():
    for name, last in (("a", 1), ("b", 2)):
        Path(name).write_bytes(pickle.dumps(W) + pickle.dumps("x" * 300) * 999 + pickle.dumps(last))
    assert listed(report("diff", "a", "b")) == {"1000": ("1", "2")}
