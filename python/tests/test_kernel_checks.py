"""`check`, and what a report says."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import samebits
from samebits.kernels import KernelFault, NotInvariant, RaceFault
from suites.support.manual import examples

SOURCE = Path(__file__).with_name("kernels.cu")
ONE_THREAD = {"grid": 1, "block": 1}
ROWS, COLUMNS = 6, 200


def line_with(text):
    (number,) = (n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)
    return number


@pytest.fixture
def x():
    return np.random.default_rng(0).normal(size=(ROWS, COLUMNS)).astype(np.float32)


@pytest.fixture
def out():
    return np.zeros(ROWS, np.float32)


def check_sums(kernel, out, x, parts, **options):
    return kernel("row_sums").check(
        *(out, x, lambda at: at.rows or ROWS, COLUMNS, parts),
        grid=lambda at: min(at.multiprocessors, 4),
        block=parts,
        outputs=out,
        **options,
    )


def test_a_pass_leaves_the_answer_and_says_what_was_checked(kernel, out, x):
    report = check_sums(kernel, out, x, 1, batch=[out, x], gpus=["a100", "a100-pcie-40gb", "a30"])
    samebits.assert_same_bits(out, np.cumsum(x, axis=1)[:, -1])
    assert report.checked == ("races", "6 orders of blocks and warps", "each of 6 rows alone")
    assert report.unchecked == ()
    assert report.gpus == ("a100", "a30")
    assert "PTX emulator; no GPU ran" in str(report)


def test_a_pass_says_what_was_not_checked(kernel):
    out = np.zeros(3, np.int32)
    report = kernel("greet").check(out, 1, outputs=out, **ONE_THREAD)
    assert report.printed == "index 1\n"
    assert report.unexecuted == {str(SOURCE): [line_with("only for 2")]}
    assert str(report).splitlines()[3:] == [
        "  Not checked: other GPUs",
        "  Not checked: rows alone",
        "  Not checked: 2 of 3 elements of outputs[0], never stored",
        f"  Never executed: {SOURCE}:{line_with('only for 2')}",
    ]
    report = kernel("greet").launch(out, 2, races=False, **ONE_THREAD)
    assert (report.unexecuted, report.unchecked) == ({}, ("races",))


def test_a_float_atomic_fails_and_changes_nothing(kernel, out, x):
    place = f"kernels.cu:{line_with('void atomic_sum')}"
    with pytest.raises(NotInvariant, match=rf"order of blocks .*{place}.*\n  element 0: rerun 0x"):
        kernel("atomic_sum").check(out, x, grid=100, block=1, outputs=out[:1])
    assert not out.any()


def test_a_pass_names_the_float_atomics_that_were_executed(kernel, out):
    place, ones = f"kernels.cu:{line_with('void atomic_sum')}", np.ones(4, np.float32)
    report = kernel("atomic_sum").check(out, ones, grid=4, block=1, outputs=out[:1])
    assert report.float_atomics == [place]
    assert f"Float atomics at {place}: only the orders that were tried" in str(report)
    tickets = np.zeros(2, np.int32)
    assert kernel("take_tickets").launch(tickets[:1], tickets[1:], **ONE_THREAD).float_atomics == []


@pytest.mark.parametrize(
    ("count", "options", "message"),
    [
        (lambda at: 6 - (at.gpu == "a30"), {"gpus": ["a100", "a30"]}, "skips element 5 but"),
        (lambda at: 6 - (at.gpu == "a30"), {"gpus": ["a30", "a100"]}, "stores to element 5 but"),
        (lambda at: at.rows // 2 * 2, {}, "stores to element 0 but skips it for row 0 alone"),
    ],
)
def test_an_earlier_answer_does_not_stand_in_for_a_store(kernel, out, count, options, message):
    scale, x = kernel("scale<float>"), np.ones(ROWS, np.float32)
    scale.launch(out, x, 2, ROWS, grid=1, block=32)
    with pytest.raises(NotInvariant, match=message):
        scale.check(
            out, x, 2, count, grid=1, block=32, outputs=out, **options or {"batch": [out, x]}
        )


def test_a_race_is_a_fault_although_every_order_gives_one_answer(kernel):
    count, place = np.zeros(1, np.int32), f"kernels.cu:{line_with('void lost_update')}"
    with pytest.raises(RaceFault, match=f"as a100: lost_update: .*{place}.*{place}"):
        kernel("lost_update").check(count, outputs=count, grid=2, block=1)
    with pytest.raises(RaceFault):
        kernel("lost_update").launch(count, grid=2, block=1)
    report = kernel("lost_update").check(count, outputs=count, grid=2, block=1, races=False)
    assert count[0] == 2
    assert "races" not in report.checked
    assert report.unchecked[0] == "races, and outputs that are never stored"


def test_a_broken_lock_is_a_race_in_the_first_shuffle(kernel):
    words = np.zeros(2, np.int32)
    with pytest.raises(RaceFault, match="in order 0: tested_lock: read-write race"):
        kernel("tested_lock").check(words, outputs=words, grid=2, block=1, shuffles=1)


def test_a_cooperative_launch_must_fit_its_gpu(kernel, out):
    launch = {"block": 1, "cooperative": True}
    values = np.zeros(32 * 108 + 1, np.float32)
    kernel("atomic_sum").launch(out, values, grid=32 * 108, **launch)
    with pytest.raises(KernelFault, match="108 SMs have room for at most 3,456"):
        kernel("atomic_sum").launch(out, values, grid=32 * 108 + 1, **launch)


def test_only_the_outputs_are_compared(kernel):
    tickets, count = np.zeros(8, np.int32), np.zeros(1, np.int32)
    launch = {"grid": 8, "block": 1}
    kernel("take_tickets").check(tickets, count, outputs=count, **launch)
    with pytest.raises(NotInvariant, match=r"outputs\[1\] of take_tickets"):
        kernel("take_tickets").check(tickets, count, outputs=[count, tickets], **launch)


def test_bits_that_change_with_the_gpu_fail(kernel, out, x):
    with pytest.raises(NotInvariant, match=r"from a100 to a30 \(the launch has other dimensions"):
        check_sums(kernel, out, x, lambda at: at.multiprocessors // 8, gpus=["a100", "a30"])
    target = np.zeros(1, np.int32)
    with pytest.raises(NotInvariant, match="compiled for each architecture"):
        kernel("architecture").check(
            target, outputs=target, gpus=["a100", "h100-sxm"], **ONE_THREAD
        )


def test_bits_that_change_with_the_batch_fail_in_any_row(kernel, out, x):
    x[...] = 1
    x[4, 0] = 2**24  # its thread loses the ones that it adds
    with pytest.raises(NotInvariant, match="row 4 has other bits alone than in a batch of 6"):
        check_sums(kernel, out, x, lambda at: 32 // at.rows, batch=[x, out])


def test_a_row_alone_is_aligned_as_a_batch_of_one(kernel):
    out, x = np.zeros(2, np.float32), np.float32([[1, 2**24, -(2**24)]] * 2)
    with pytest.raises(NotInvariant, match="row 1 has other bits alone"):
        kernel("aligned_sums").check(
            out, x, grid=lambda at: at.rows, block=1, outputs=out, batch=[out, x]
        )


def test_a_fault_names_the_rerun(kernel, out, x):
    with pytest.raises(KernelFault, match="as a100, for row 0 alone: "):
        kernel("row_sums").check(
            out, x, ROWS, COLUMNS, 1, outputs=out, batch=[out, x], **ONE_THREAD
        )


def test_an_output_that_shows_nothing_fails(kernel, out, x):
    with pytest.raises(NotInvariant, match="never stored"):
        kernel("scale<float>").check(out, x, 2, 0, outputs=out, **ONE_THREAD)
    with pytest.raises(NotInvariant, match="all of its output is NaN"):
        kernel("scale<float>").check(out, x, np.nan, ROWS, outputs=out, grid=1, block=32)
    nans, copy = (np.full(4, value, ml_dtypes.float8_e4m3fn) for value in (np.nan, 0))
    with pytest.raises(NotInvariant, match="all of its output is NaN"):
        kernel("copy_bytes").check(copy, nans, 1, 4, outputs=copy, **ONE_THREAD)
    with pytest.raises(NotInvariant, match="all that it stored is NaN"):
        kernel("scale<float>").check(out, x, np.nan, ROWS - 1, outputs=out, grid=1, block=32)
    with pytest.raises(NotInvariant, match="all that it stored is NaN"):
        kernel("copy_bytes").check(copy, nans, 1, 3, outputs=copy, **ONE_THREAD)
    with pytest.raises(NotInvariant, match="all of its output is NaN"):
        kernel("copy_bytes").check(copy, nans, 1, 4, outputs=copy, races=False, **ONE_THREAD)
    nans[0] = 1
    kernel("copy_bytes").check(copy, nans, 1, 3, outputs=copy, **ONE_THREAD)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (lambda out, x: {"outputs": []}, "at least one output"),
        (lambda out, x: {"outputs": [0]}, "outputs must be an array"),
        (lambda out, x: {"outputs": out.copy()}, r"outputs\[0\] is not in any of"),
        (lambda out, x: {"batch": x}, "must list an output too"),
        (lambda out, x: {"batch": [out, x.T]}, "one number of rows"),
        (lambda out, x: {"batch": [out, x.copy()]}, r"batch\[1\] is not among"),
        (lambda out, x: {"gpus": "a100"}, "gpus must be a list"),
        (lambda out, x: {"gpus": []}, "gpus must be a list"),
        (lambda out, x: {"gpu": "a30"}, "takes no gpu="),
        (lambda out, x: {"shuffles": 0}, "from 1 to 200"),
    ],
)
def test_a_bad_check_is_refused(kernel, out, x, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        kernel("scale<float>").check(
            out, x, 2, 1, **ONE_THREAD | {"outputs": out} | options(out, x)
        )


def test_the_manual():
    for example in examples("reference/python-kernels.md", "python"):
        exec(example, {})
