"""Shapes and other lists of numbers, as people type and paste them."""

import json
import shlex
from pathlib import Path

import pytest

from suites.support.harness import refusal, report


@pytest.mark.parametrize(
    "text",
    [
        "2,128",
        "2x128",
        "2 \u00d7 128",
        "(2, 128,)",
        "[  2 128]",
        "torch.Size([2, 128])",
        "paddle.Size([2, 128])",
        "shape=[2, 128]",
        "(np.int64(2), np.int64(128))",
        "tensor([  2, 128], device='cuda:0')",
    ],
)
def test_a_shape_may_be_pasted(text):
    assert report("gen", "rand", "--shape", text)["shape"] == [2, 128]


@pytest.mark.parametrize("text", ["range(2, 128)", "[[2], [128]]", "2 128", "(2, 128", "2,,128"])
def test_what_is_no_list_of_sizes_is_refused(text):
    assert "a size in the shape must be" in refusal("gen", "rand", "--shape", text)


@pytest.mark.parametrize(
    "command",
    [
        "gen rand --shape 1,000,000",
        "gen rand --shape 1,024",
        "gen rand --shape 1,823x781",
        "gen rand --shape 1.000",
        "gen rand --shape '[1 000 000]'",
        "gen rand --shape 2,2 --strides 1,024",
        "check --caps 1,056",
        "replay small.json --cap 1,056",
        "replay million.json",
        "identify rand --seed 0 --shape 1,000 --head 0.5",
        "identify rand --seed 0 --shape 2000 --values 0.5,0.5 --indices 1,024",
    ],
)
def test_thousands_separators_are_refused_in_a_list(command):
    for name, shape in (("small", "8"), ("million", "1,000,000")):
        Path(f"{name}.json").write_text(json.dumps([{"op": "randn", "shape": shape}]))
    assert "thousands separators" in refusal(*shlex.split(command))


@pytest.mark.parametrize(
    "flags", ["--offset 1,024", "--seed 1,234", "--cap 1,056", "--slice 0:1,000", "high=0,5"]
)
def test_a_comma_in_a_single_number_is_named(flags):
    assert "without commas" in refusal("gen", "rand", "--shape", 2000, *flags.split())


def test_caps_and_slices_may_have_brackets():
    def names(caps):
        return report("list", "cases", "arange/i32", "--caps", caps)

    assert names("[3, 5]") == names("3,5") != names("3")
    assert "is empty" in refusal("check", "--caps", "[]")
    assert report("gen", "rand", "--shape", 9, "--slice", "[2:5]")["shape"] == [3]
