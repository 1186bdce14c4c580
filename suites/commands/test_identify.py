import sys

import numpy as np
import pytest

from suites.support.harness import refusal, report, run, tensor

# What an H100 SXM printed; golden/recordings has the source.
H100 = ["identify", "randn", "--seed", 1, "--shape", 9483264]


@pytest.mark.parametrize(
    "flags",
    [
        ["--tail=-0.6970,-0.7780,0.3267"],
        ["--tail", "tensor([\u22120.6970, -0.7780,\r\n  0.3267], device='cuda:0')"],
        ["--tail", ">>> x[-3:]\ntensor([-0.6970, -0.7780,  0.3267], device='cuda:0')"],
        ["--tail", "Out[3]: tensor(0.3267, device='cuda:0')", "--values=-0.778", "--indices=-2"],
        ["--values", "tensor([..., -6.970e-01, -7.780e-01, 3.267e-01])"],
        ["--values=0.3267 -0.6970 -0.7780", "--indices=-1,9483261,-2"],
        [
            "--tail",
            "Tensor(shape=[3], dtype=float32, place=Place(gpu:0),\n [-0.697, -0.778, 0.3267])",
        ],
    ],
)
def test_three_printed_values_name_the_gpu(flags):
    found = report(*H100, *flags)
    assert found["caps"] == [1056]
    assert "h100-sxm" in found["gpus"]


def test_it_says_when_nothing_or_everything_fits():
    assert report(*H100, "--tail=0.1234,0.5678,0.9012", status=1)["caps"] == []
    head = ",".join(f"{value:.4f}" for value in tensor("randn", "--seed", 1, "--shape", 3))
    assert "cannot tell GPUs apart" in run(*H100, f"--head={head}").stdout
    assert report(*H100, f"--head={head}")["caps"] == list(range(1, 4097))


def test_a_summarised_matrix_and_a_file_fit_the_cap_that_drew_them():
    call = ["rand", "low=-3", "--seed", 7]
    values = tensor(*call, "--shape", "60,70", "--cap", 3)
    text = np.array2string(values, threshold=1, precision=4, max_line_width=sys.maxsize)
    assert report("identify", *call, "--shape", "60,70", "--values", text)["caps"] == [3]
    assert report("identify", *call, "--input", "generated.npy")["caps"] == [3]


def test_offsets_are_searched_when_asked():
    tensor("rand", "--seed", 7, "--shape", 2000, "--cap", 2, "--offset", 1236)
    command = ["identify", "rand", "--seed", 7, "--input", "generated.npy"]
    assert report(*command, status=1)["caps"] == []
    assert report(*command, "--max-offset", 2000)["fits"] == [{"offset": 1236, "caps": [2]}]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--shape 5", "give either --input, or --shape with"),
        ("--shape 5 --head 1 --offset 4 --max-offset 8", "either --offset, or"),
        ("--head 1", "give either --input, or --shape with"),
        ("--shape 2 --head 1,2,3", "3 items are printed where the shape has 2"),
        ("--shape 2 --head 1,x", "a printed value"),
        ("--shape 9 --values 1,2 --indices 1", "one value for each"),
        ("--shape 9 --values 1 --indices 9", "outside a tensor of 9"),
        ("--shape 9 --values " + "[" * 100, "levels of brackets"),
    ],
)
def test_bad_values_are_refused(flags, words):
    assert words in refusal("identify", "rand", "--seed", 1, *flags.split())


def test_whole_numbers_are_taken_to_be_i64_as_the_frameworks_draw_them():
    call = ["randint", f"high={2**40}", "--shape", 10**6, "--seed", 3]
    tail = tensor(*call, "--dtype", "i64", "--gpu", "a100")[-3:]
    assert report("identify", *call, "--tail", ",".join(map(str, tail)))["caps"] == [864]
