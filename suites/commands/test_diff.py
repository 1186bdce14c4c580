import numpy as np
import pytest

from suites.support.harness import refusal, report, run, tensor

BASE = np.random.default_rng(6).standard_normal((40, 50)).astype(np.float32)


def diff(left, right, *flags, status=1):
    np.save("a.npy", left)
    np.save("b.npy", right)
    return report("diff", "a.npy", "b.npy", *flags, status=status)


def with_bits(array, where, change):
    changed = array.copy()
    bits = changed.reshape(-1).view(np.uint32)
    bits[where] = change(bits[where])
    return changed


def filled(where, bits):
    return with_bits(BASE, where, lambda _: bits)


@pytest.mark.parametrize(
    ("cause", "left", "right", "count", "first"),
    [
        ("equal", filled(3, 0x7FC00001), filled(3, 0x7FC00001), 0, None),
        ("dtype", BASE, BASE.view(np.int32), None, None),
        ("shape", BASE, BASE.reshape(50, 40), None, None),
        ("signed-zero", filled(7, 0), filled(7, 0x80000000), 1, 7),
        ("nan-payload", filled(9, 0x7FC00000), filled(9, 0xFFC00001), 1, 9),
        ("rounding", BASE, with_bits(BASE, slice(5, None, 5), lambda bits: bits + 1), 399, 5),
        ("unwritten", BASE, filled(slice(1024, None), 0), 976, 1024),
        ("unwritten", filled(slice(0, 3), 0xCDCDCDCD), BASE, 3, 0),
        ("bit-flip", BASE, with_bits(BASE, [11, 1999], lambda bits: bits ^ 1 << 27), 2, 11),
        ("unknown", BASE, BASE[::-1], 2000, 0),
        ("unknown", filled(0, 0x4E6E6B28), with_bits(-BASE, 0, lambda _: 0x4E6E6B29), 2000, 0),
    ],
)
def test_each_pattern_has_its_cause(cause, left, right, count, first):
    found = diff(left, right, status=int(cause != "equal"))
    assert (found["cause"], found["mismatches"], found["first_index"]) == (cause, count, first)
    assert found["equal"] == (cause == "equal")


@pytest.mark.parametrize("threads", [1, 3])
def test_counts_and_distances_are_those_that_numpy_finds(threads):
    rng = np.random.default_rng(threads)
    left = rng.integers(-(2**20), 2**20, 500_000)
    right = left + rng.integers(-40, 40, left.size) * (rng.random(left.size) < 0.01)
    found = diff(left, right, "--threads", threads)
    where, apart = np.flatnonzero(left != right), np.abs(left - right)
    assert (found["first_index"], found["last_index"]) == (where[0], where[-1])
    assert sum(row["elements"] for row in found["ulp_histogram"]) == where.size
    for row in found["ulp_histogram"]:
        assert row["elements"] == np.sum((apart >= row["from"]) & (apart <= row["to"]))


def draw_both(call, left, right):
    run("gen", *call.split(), *left.split(), "-o", "a.npy")
    run("gen", *call.split(), *right.split(), "-o", "b.npy")
    return ["diff", "a.npy", "b.npy"]


@pytest.mark.slow
def test_two_gpus_are_named_only_when_every_element_is_regenerated():
    command = draw_both("randn std=2 --shape 300000 --seed 42", "--gpu a100", "--gpu h100-sxm")
    unproven = report(*command, status=1)
    assert unproven["cause"] == "unknown"
    assert "cap 864" in unproven["hint"]

    command += ["--op", "randn", "std=2", "--seed", 42]
    found = report(*command, status=1)
    assert (found["cause"], found["first_index"]) == ("grid-cap", 221_184)
    assert [found[side]["draw"]["caps"] for side in ("left", "right")] == [[864], [1056]]
    assert "h200" in found["right"]["draw"]["gpus"]
    assert "they part at element 221,184" in run(*command, status=1).stdout

    np.save("b.npy", with_bits(np.load("b.npy"), 123_456, lambda bits: bits ^ 1))
    found = report(*command, status=1)
    assert found["cause"] == "unknown"
    assert "draw" not in found["right"]


@pytest.mark.parametrize(
    ("op", "flags", "cause", "value"),
    [
        ("rand", "--seed 43", "seed", 43),
        pytest.param("rand", "--seed 42 --offset 400", "offset", 400, marks=pytest.mark.slow),
        ("randint high=1e9", "--seed 42 --as 2.6", "rules", "torch-2.6"),
    ],
)
def test_another_seed_offset_or_release_is_found(op, flags, cause, value):
    command = draw_both(f"{op} --shape 500 --dtype f64", "--seed 42", flags)
    found = report(*command, "--op", *op.split(), "--seed", 42, status=1)
    assert (found["cause"], found["right"]["draw"][cause]) == (cause, value)


def test_categories_are_explained_given_the_shape_of_their_weights():
    call = ["multinomial", "samples=3", "--shape=4,50"]
    for seed in (1, 2):
        run("gen", *call, "--seed", seed, "-o", f"{seed}.npy")
    files = ["1.npy", "2.npy", "--seed=1", "--op"]
    assert report("diff", *files, *call, status=1)["cause"] == "seed"
    assert "needs --shape" in refusal("diff", *files, *call[:2])


def test_containers_are_compared_key_by_key():
    np.savez("a.npz", same=BASE, changed=BASE, gone=BASE)
    np.savez("b.npz", new=BASE, changed=filled(4, 1), same=BASE)
    found = report("diff", "a.npz", "b.npz", status=1)
    assert [(each["key"], each["first_index"]) for each in found["tensors"]] == [("changed", 4)]
    assert (found["compared"], found["only_left"], found["only_right"]) == (2, ["gone"], ["new"])
    assert report("diff", "a.npz:gone", "b.npz:new")["equal"]
    assert "did you mean 'same'" in refusal("diff", "a.npz:sane", "b.npz:same")

    np.savez("b.npz", same=BASE, changed=BASE)
    assert not report("diff", "a.npz", "b.npz", status=1)["equal"]


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_shards_are_joined_along_their_axis(axis):
    whole = BASE.reshape(10, 20, 10)
    np.save("whole.npy", whole)
    names = [f"rank{rank}.npy" for rank in range(3)]
    for name, shard in zip(names, np.array_split(whole, 3, axis), strict=True):
        np.save(name, shard)
    assert report("diff", "whole.npy", "--shards", *names)["equal"]

    swapped = [names[0], names[2], names[1]]
    joined = np.concatenate([np.load(name) for name in swapped], axis)
    found = report("diff", "whole.npy", "--shards", *swapped, "--axis", axis - 3, status=1)
    assert found["mismatches"] == np.sum(joined != whole)
    assert found["first_index"] == np.flatnonzero(joined != whole)[0]


def test_one_wrong_copy_of_a_replicated_tensor_is_found():
    np.savez("whole.npz", w=BASE, bias=BASE[0])
    np.savez("0.npz", w=BASE[:20], bias=BASE[0])
    np.savez("1.npz", w=BASE[20:], bias=BASE[1])
    found = report("diff", "whole.npz", "--shards", "0.npz", "1.npz", status=1)
    assert [each["key"] for each in found["tensors"]] == ["bias"]


def test_the_page_marks_the_place_and_keeps_keys_as_text(tmp_path):
    key = "<script>\x1b[31m"
    np.savez("a.npz", **{key: BASE})
    np.savez("b.npz", **{key: filled(3 * 50 + 17, 1)})
    assert "\x1b" not in run("diff", "a.npz", "b.npz", "--html", "diff.html", status=1).stdout
    page = (tmp_path / "diff.html").read_text()
    assert "<script>" not in page
    assert page.count("<path") == page.count("M17 3h1") == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.npy", "takes two files"),
        ("a.npy b.npy --op rand", "needs --seed"),
        ("a.npy b.npy --op max --seed 1", "draws nothing"),
        ("a.npy b.npy --axis 1", "needs --shards"),
        ("a.npy b.npy --shards --axis 2", "have no axis 2"),
        ("a.npy b.npy --html b.npy", "names one of the files"),
    ],
)
def test_bad_usage_is_refused(words, message):
    diff(BASE, BASE + 1)
    assert message in refusal("diff", *words.split())


def test_in_containers_the_one_tensor_that_differs_is_explained():
    draw = ["randn", "--shape", 300_000, "--seed", 7, "--gpu"]
    t4, a100 = (tensor(*draw, gpu) for gpu in ("t4", "a100"))
    np.savez("a.npz", **{"net/b": np.ones(3), "net/w": t4})
    np.savez("b.npz", **{"net/b": np.ones(3), "net/w": a100})
    np.savez("c.npz", **{"net/b": np.zeros(3), "net/w": a100})
    belief = ["--op", "randn", "--seed", 7]
    found = report("diff", "a.npz", "b.npz", *belief, status=1)
    assert (found["key"], found["cause"], found["compared"]) == ("net/w", "grid-cap", 2)
    assert "as in a.npz:net/b" in refusal("diff", "a.npz:net", "c.npz:net", *belief)
    assert "its parameters" in report("diff", "a.npz", "b.npz", *belief, "std=2", status=1)["hint"]
