"""`load` and `launch`. test_triton.py has Triton's kernels."""

import ctypes
import os
import shlex
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import samebits
from samebits.kernels import KernelFault, NotModelled, load

ONE_THREAD = {"grid": 1, "block": 1}


def copy_bytes(kernel, out, source, count, stride=1):
    kernel("copy_bytes").launch(out, source, stride, count, **ONE_THREAD)


@pytest.mark.parametrize(
    ("dtype", "spelling"), [(np.float32, "float"), (ml_dtypes.bfloat16, "__nv_bfloat16")]
)
def test_a_launch_gives_numpys_bits(kernel, dtype, spelling):
    x = np.random.default_rng(0).normal(size=100).astype(dtype)
    out = np.zeros_like(x)
    report = kernel(f"scale<{spelling}>").launch(out, x, 0.3, 100, grid=4, block=(32, 1))
    samebits.assert_same_bits(out, x * dtype(0.3))
    assert not report.hardware
    assert str(report).startswith(f"scale<{spelling}> as a100 (PTX emulator; no GPU ran)")


def test_a_return_type_is_no_part_of_a_name(kernel):
    out = np.zeros(1, np.int32)
    assert kernel("count_to<3>").launch(out, **ONE_THREAD).kernel == "count_to<3>"
    assert out[0] == 3


def test_eight_bit_floats_keep_their_bits(kernel):
    x = np.arange(256, dtype=np.uint8).view(ml_dtypes.float8_e4m3fn)
    out = np.zeros_like(x)
    copy_bytes(kernel, out, x, 256)
    assert out.tobytes() == bytes(range(256))


def test_numbers_take_their_parameters_types(kernel):
    out = np.zeros(7)
    kernel("numbers").launch(out, True, -3, -1, 2**40, 0.1, 0.1, None, **ONE_THREAD)
    assert out.tolist() == [1, -3, 2**32 - 1, 2**40, float(np.float32(0.1)), 0.1, -1]
    typed = np.False_, np.int16(2), np.uint32(3), np.int64(4), np.float32(5), 6
    kernel("numbers").launch(out, *typed, np.array(7, np.int32), **ONE_THREAD)
    assert out.tolist() == [0, 2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize(
    ("position", "value", "message"),
    [
        (1, np.zeros(7, np.float32), r"should be double\*, but is an array of float32"),
        (1, np.zeros(7, np.int64), "an array of int64"),
        (1, np.zeros(7, ">f8"), "big-endian"),
        (1, np.zeros(7, object), "holds no numbers"),
        (1, [0.0] * 7, "is a list"),
        (1, 4096, "the number 4096"),
        (2, 2, "from 0 to 1, not 2"),
        (3, 2**15, "from -32768 to 32767"),
        (3, 1.0, "the real 1.0"),
        (3, np.int32(1), "short of 2 bytes, but is a scalar of int32"),
        (4, np.float32(1), "a scalar of float32"),
        (4, np.zeros(1), "but is an array"),
        (6, np.float64(1), "a scalar of float64"),
        (6, np.int32(1), "a scalar of int32"),
        (6, b"abc", "3 bytes long"),
        (7, None, "but is None"),
    ],
)
def test_an_argument_that_does_not_fit_is_refused(kernel, position, value, message):
    args = [np.zeros(7), True, 0, 0, 0, 0, 0, None]
    args[position - 1] = value
    with pytest.raises((TypeError, ValueError), match=f"argument {position} .*{message}"):
        kernel("numbers").launch(*args, **ONE_THREAD)


def test_a_number_is_refused_where_the_ptx_gives_no_type():
    Path("untyped.ptx").write_text(""".version 8.0
.target sm_80
.address_size 64
.visible .entry untyped(.param .b32 x) { ret; }
""")
    untyped = load("untyped.ptx", "untyped")
    with pytest.raises(TypeError, match=r"not known; write it as in np.int32\(1\)"):
        untyped.launch(1, **ONE_THREAD)
    untyped.launch(np.float32(1), **ONE_THREAD)
    untyped.launch(ctypes.c_int(1), **ONE_THREAD)
    with pytest.raises(ValueError, match="sm_80"):
        untyped.launch(np.float32(1), gpu="t4", **ONE_THREAD)


def test_a_tuple_is_laid_out_as_a_struct(kernel):
    out, x = np.zeros(3), np.float32([1, 2, 3])
    kernel("weigh").launch((np.int8(1), (out, np.int16(3)), np.float32(2), x), **ONE_THREAD)
    assert out.tolist() == [4, 6, 8]
    with pytest.raises(TypeError, match="member 2 of member 2 of argument 1 is not known"):
        kernel("weigh").launch((np.int8(1), (out, 3), np.float32(2), x), **ONE_THREAD)
    with pytest.raises(TypeError, match="Job of 48 bytes"):
        kernel("weigh").launch((np.int8(1), out), **ONE_THREAD)


def test_views_alias(kernel):
    x = np.arange(6, dtype=np.uint8)
    copy_bytes(kernel, x[2:], x[:4], 4)
    assert x.tolist() == [0, 1, 0, 1, 0, 1]


@pytest.mark.parametrize("stride", [2, -1, -3])
def test_a_view_is_the_address_of_its_first_element(kernel, stride):
    out, x = np.zeros(9, np.uint8), np.arange(1, 10, dtype=np.uint8)
    copy_bytes(kernel, out[::stride], x[::stride], len(x[::stride]), stride)
    wanted = np.zeros_like(x)
    wanted[::stride] = x[::stride]
    assert out.tolist() == wanted.tolist()


def test_a_view_is_aligned_as_on_a_gpu(kernel):
    out, x = np.zeros(4, np.float32), np.arange(8, dtype=np.float32)
    kernel("copy_vector").launch(out, x[4:], **ONE_THREAD)
    assert out.tolist() == [4, 5, 6, 7]
    with pytest.raises(KernelFault, match="misaligned"):
        kernel("copy_vector").launch(out, x[1:], **ONE_THREAD)


def test_a_stray_access_faults_and_changes_nothing(kernel):
    out, x = np.zeros(8, np.uint8), np.ones(8, np.uint8)
    with pytest.raises(KernelFault, match=r"(?s)kernels.cu:\d+.*the size of argument 1"):
        copy_bytes(kernel, out[:4], x, 5)
    with pytest.raises(KernelFault, match="outside the elements of argument 1"):
        copy_bytes(kernel, out[4:], x[::-1], 2, stride=-1)
    with pytest.raises(KernelFault):
        copy_bytes(kernel, out[:0], x, 1)
    assert not out.any()


@pytest.mark.parametrize("races", [True, False])
def test_a_store_between_a_views_elements_faults_unless_they_are_anothers(kernel, races):
    big, ones = np.zeros((2, 4), np.uint8), np.ones(8, np.uint8)
    with pytest.raises(KernelFault, match="between the elements of argument 1, at byte 3 "):
        kernel("copy_bytes").launch(big[:, :3], ones, 1, 4, races=races, **ONE_THREAD)
    assert not big.any()
    big[0, 3], big[1, 2] = 5, 6
    kernel("copy_bytes").launch(big[:, :3], big[:, 3], 3, 2, races=races, **ONE_THREAD)
    assert big[0].tolist() == [5, 0, 0, 6]


def test_a_read_only_array_is_never_written(kernel):
    pairs, ones = np.zeros((4, 2), np.uint8), np.ones(8, np.uint8)
    frozen = pairs[:, 1]
    frozen.flags.writeable = False
    with pytest.raises(KernelFault, match="argument 1, which is read-only"):
        copy_bytes(kernel, frozen, ones, 1)
    pairs[0, 1], pairs[1, 0] = 5, 6
    with pytest.raises(KernelFault, match="argument 2, which is read-only"):
        copy_bytes(kernel, pairs[:, 0], frozen, 2)
    copy_bytes(kernel, pairs[:, 0], frozen, 4, stride=2)
    assert pairs.tolist() == [[5, 5], [0, 0], [0, 0], [0, 0]]


def test_variables_start_afresh_or_from_an_array(kernel):
    out, calls = np.zeros(3, np.int32), np.array(100, np.int32)
    for _ in range(2):
        kernel("look_up").launch(out, grid=1, block=3)
        assert out.tolist() == [11, 12, 13]
    variables = {"offsets": np.int32([7, 8]), "calls": calls}
    kernel("look_up").launch(out, grid=1, block=3, variables=variables)
    assert (out.tolist(), calls) == ([107, 108, 103], 101)
    with pytest.raises(ValueError, match=r"no variable named 'call'; it has .*'tables::offsets'"):
        kernel("look_up").launch(out, grid=1, block=3, variables={"call": calls})
    with pytest.raises(ValueError, match="calls has 4 bytes, not 12"):
        kernel("look_up").launch(out, grid=1, block=3, variables={"calls": out.copy()})


def test_the_gpu_chooses_the_architecture(kernel):
    out = np.zeros(1, np.int32)
    for gpu, wanted in {None: 800, "NVIDIA H100 80GB HBM3": 900}.items():
        kernel("architecture").launch(out, gpu=gpu, **ONE_THREAD)
        assert out[0] == wanted
    for gpu in ("v100", "mi300x", "abacus"):
        with pytest.raises(ValueError, match=gpu):
            kernel("architecture").launch(out, gpu=gpu, **ONE_THREAD)
    with pytest.raises(KernelFault, match="at most 166,912"):
        kernel("architecture").launch(out, shared=170_000, **ONE_THREAD)


def test_a_function_is_called_with_the_setting(kernel):
    out, x = np.zeros(200, np.float32), np.ones(200, np.float32)
    kernel("scale<float>").launch(
        out, x, lambda at: at.cap, 200, grid=lambda at: at.multiprocessors, block=1
    )
    assert out.tolist() == [864] * 108 + [0] * 92


def test_the_order_is_chosen(kernel):
    def tickets(order):
        out = np.zeros(8, np.int32)
        kernel("take_tickets").launch(out, np.zeros(1, np.int32), grid=8, block=1, order=order)
        return out.tolist()

    assert tickets("forwards") == tickets("backwards")[::-1] == list(range(8))
    assert tickets(0) == tickets(0) != tickets(1)
    with pytest.raises(ValueError, match="order must be"):
        tickets("sideways")


def test_what_is_not_modelled_is_refused(kernel):
    with pytest.raises(NotModelled, match="clock"):
        kernel("read_clock").launch(np.zeros(1, np.int64), **ONE_THREAD)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"grid": 1}, TypeError, "needs block="),
        ({"grid": 1.5, "block": 1}, TypeError, "grid must be an integer"),
        ({"grid": -1, "block": 1}, ValueError, "grid must be from 0"),
        ({"grid": 2**25, "block": 1}, ValueError, "at most 16,777,216 blocks"),
        ({"grid": 0, "block": 1}, KernelFault, "cannot launch a grid"),
        ({"grid": 1, "block": 2048}, KernelFault, "cannot launch blocks"),
        ({**ONE_THREAD, "blocks": 1}, TypeError, "'blocks' is no option"),
    ],
)
def test_a_bad_launch_is_refused(kernel, options, error, message):
    with pytest.raises(error, match=message):
        kernel("architecture").launch(np.zeros(1, np.int32), **options)


def test_a_bad_load_is_refused(kernel):
    with pytest.raises(ValueError, match="no kernel named 'scal'"):
        kernel("scal")
    with pytest.raises(ValueError, match="there is no file"):
        load("absent.cu", "k")
    with pytest.raises(TypeError, match=r"architecture\(int\*\) takes 1 argument, not 0"):
        kernel("architecture").launch(**ONE_THREAD)


def test_an_edit_changes_only_the_copy(kernel):
    original, out = kernel("architecture"), np.zeros(2, np.int32)
    original.edited(lambda ptx: ptx.replace(", 800;", ", 5;")).launch(out, **ONE_THREAD)
    original.launch(out[1:], **ONE_THREAD)
    assert out.tolist() == [5, 800]


def test_a_file_is_compiled_again_only_if_it_or_a_header_changes(monkeypatch):
    counter = Path("nvcc")
    real = shlex.quote(os.environ["SAMEBITS_NVCC"])
    counter.write_text(f'#!/bin/sh\necho >>compilations\nexec {real} "$@"\n')
    counter.chmod(0o755)
    monkeypatch.setenv("SAMEBITS_NVCC", str(counter.absolute()))
    Path("two.cu").write_text("""#include "a value.h"
__global__ void first(int* out) { *out = VALUE; }
__global__ void second(int* out) { *out = VALUE + EXTRA; }
""")
    out = np.zeros(1, np.int32)
    for compilations, value in enumerate([1, 20], 1):
        Path("a value.h").write_text(f"#define VALUE {value}\n")
        for entry, extra in {"first": 0, "second": 3}.items():
            load("two.cu", entry, flags=["-DEXTRA=3"]).launch(out, **ONE_THREAD)
            assert out[0] == value + extra
        assert Path("compilations").read_text() == "\n" * compilations


def test_an_error_keeps_its_lines_and_is_not_remembered():
    Path("late.cu").write_text('#include "late.h"\n')
    with pytest.raises(ValueError, match=r"nvcc cannot compile .*:\n  .*late.h"):
        load("late.cu", "late")
    Path("late.h").write_text("__global__ void late() {}\n")
    assert load("late.cu", "late").entry == "_Z4latev"


def test_an_nvcc_from_pip_is_found(monkeypatch):
    nvcc = Path("site/nvidia/cu13/bin/nvcc")
    nvcc.parent.mkdir(parents=True)
    nvcc.write_text("#!/bin/sh\necho from pip\nexit 1\n")
    nvcc.chmod(0o755)
    monkeypatch.syspath_prepend("site")
    monkeypatch.setenv("PATH", "nowhere")
    monkeypatch.delenv("SAMEBITS_NVCC")
    monkeypatch.delenv("CUDA_HOME", raising=False)
    Path("empty.cu").touch()
    with pytest.raises(ValueError, match="from pip"):
        load("empty.cu", "k")
