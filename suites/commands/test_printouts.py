"""What `identify` makes of pasted text, and when it doubts a fit."""

import random

import numpy as np
import pytest

from suites.support.harness import refusal, report, run, tensor

RANDN = ["identify", "randn", "--seed", 1, "--shape", 600000]
# Its first values are -0.2963 and 2.6764. An A100's last ones are 0.3307, 0.0057 and -0.7437.


@pytest.mark.parametrize(
    "template",
    [
        "(-0.2963, {})",
        "[tensor(-0.2963), tensor({})]",
        "tensor(-0.2963) tensor({}, device='cuda:0')",
        "tensor(-0.2963, grad_fn=<SelectBackward0>) {}",
        "a=tensor([-0.2963]) b=tensor([{}])",
        "[-0.2963]\r\n[{}]",
        "-0.2963\r{}",
        "w: -0.2963 {}",
        "[np.float32(-0.296278), np.float32({})]",
        "Array([-0.296278, {}], dtype=float32)",
        "tf.Tensor([-0.296278 {}], shape=(2,), dtype=float32)",
        "[rank0]: tensor([-0.2963,\n[rank0]:         {}])",
        "3: tensor([-0.2963,\n3:   {}])",
        "[1,0]<stdout>:tensor([-0.2963, {}])",
        "[2026-01-02 10:00:00,123][INFO] step 5 loss=2.31 w=tensor([-0.2963, {}]) (train.py:7)",
        "2026-01-02T10:00:00.1Z tensor([-0.2963,\n2026-01-02T10:00:00.2Z  {}])",
        "\x1b[36m(Worker pid=12)\x1b[0m 7 torch.Size([2]) tensor([-0.2963, {}]) cuda:0",
        "Parameter containing:\ntensor([-0.2963, {}], requires_grad=True)",
        "{{'w': tensor([-0.2963, {}])}}",
        "DTensor(local_tensor=tensor([-0.2963, {}]), device_mesh=DeviceMesh('cuda', [0, 1]))",
        "```\n(Pdb) p x[:2]\ntensor([\u22120.2963,\u00a0{}])\n```",
        "tensor([-0.2963, {},",
        "-0.2963, {}], device='cuda:0')",
    ],
)
def test_every_printed_value_counts(template):
    assert report(*RANDN, "--head", template.format("2.6764"))["caps"] != []
    assert report(*RANDN, "--head", template.format("9.9999"), status=1)["caps"] == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[-0.2963, 2.67x4]", "not '2.67x4'"),
        ("tensor([-0.2963]) and 2.6764", "not 'and'"),
        ("tensor([-0.2963])\n2.67x4", "not '2.67x4'"),
        ("a=-0.2963 b=2.6764", "cannot tell the values from the labels"),
        ("tensor([-0.2963)]", "do not pair up"),
        ("1,024", "leading zero"),
        ("[1., ..., 2.]\n[3., ..., 4.]", 'only one "..."'),
        ("tensor([])", "there is no value"),
    ],
)
def test_text_that_may_hold_a_value_is_refused(text, words):
    assert words in refusal(*RANDN, f"--head={text}")


def test_skipped_text_is_named():
    text = "[rank0]: loss=2.31 tensor([-0.2963, 2.6764])"
    assert "'[rank0]: loss=2.31'" in run(*RANDN, "--head", text).stdout
    assert report(*RANDN, "--head", "tensor([-0.2963, 2.6764], device='cuda:0')")["notes"] == []


def test_values_at_indices_may_have_any_brackets():
    values = tensor("rand", "--shape", "2,2,2")[None, :, 0, 0]
    call = ["identify", "rand", "--seed", 0, "--shape", "2,2,2", "--values", repr(values)]
    assert report(*call, "--indices", "tensor([0, 4])")["caps"] != []
    assert report(*call, "--indices", "0,5", status=1)["caps"] == []


def test_a_list_beside_a_scalar_is_of_the_flattened_matrix():
    call = ["identify", "randn", "--seed", 1, "--shape", "600,1000", "--tail"]
    assert report(*call, "tensor([0.3307, 0.0057]) tensor(-0.7437)")["caps"] == [864]
    report(*call, "tensor([0.3307, 0.0057]) tensor(9.9)", status=1)


def test_a_printed_slice_is_found():
    call = ["randn", "--seed", 42, "--shape", "90,70"]
    values = tensor(*call, "--cap", 3)

    def identify(flag, part, *flags, **options):
        text = np.array2string(part, threshold=1, precision=4)
        return report("identify", *call, flag, text, *flags, **options)

    for flag, part, note in (
        ("--values", values[:40], "rows 0 to 39"),
        ("--tail", values[-10:], "rows 80 to 89"),
        ("--tail", values.ravel()[-200:], "elements 6100 to 6299"),
    ):
        found = identify(flag, part)
        assert (found["caps"], found["notes"]) == (
            [3],
            [f"The printout is a slice: it fits as {note}."],
        )
    assert "--rows" in identify("--values", values[20:40], status=1)["notes"][0]
    assert identify("--values", values[20:40], "--rows", "20:40")["caps"] == [3]


def test_no_printed_digit_of_numpy_is_ignored():
    """Any part from either end, in any style, fits; with one printed value changed, it does not."""
    chooser = random.Random(0)
    call = ["randn", "--seed", 5, "--shape", "9,10,11"]
    values = tensor(*call, "--cap", 1)
    for _ in range(25):
        flag = chooser.choice(["--head", "--tail"])
        sizes = [chooser.choice([1, 2, 8, 9]), chooser.choice([2, 10]), chooser.choice([3, 11])]
        part = values[tuple(slice(n) if flag == "--head" else slice(-n, None) for n in sizes)]
        show = chooser.choice([repr, str, lambda part: str(part.tolist())])
        prefix = chooser.choice(["", "[rank3]: ", "0: ", "12:00:01.500 INFO "])
        changed = part.copy()
        changed[tuple(chooser.choice([0, -1]) for _ in sizes)] += 0.5
        for array, status in ((part, 0), (changed, 1)):
            with np.printoptions(threshold=20, precision=5):
                text = "\n".join(prefix + line for line in show(array).splitlines())
            assert (1 in report("identify", *call, flag, text, status=status)["caps"]) != status


def test_a_fit_that_chance_explains_is_doubted():
    search = ["identify", "randn", "--seed", 0, "--shape", 1, "--values=-1.6582"]
    found = report(*search, "--max-offset", 10**6)
    density = np.exp(-(1.6582**2) / 2) / np.sqrt(2 * np.pi)
    assert found["chance_fits"] == pytest.approx(250_001 * density * 1e-4, rel=0.25)
    assert found["may_be_chance"]
    assert "no better than chance" in run(*search, "--max-offset", 10**6).stdout

    strong = report(*RANDN, "--tail=0.3307,0.0057,-0.7437")
    assert (strong["caps"], strong["may_be_chance"]) == ([864], False)
    # The head confirms the seed, but says nothing about the cap.
    assert report(*RANDN, "--head=-0.2963,2.6764", "--tail=-0.74")["may_be_chance"]


@pytest.mark.parametrize(
    ("call", "values"),
    [
        (["rand"], "0.25"),
        (["randn", "--dtype", "bf16"], "0.5000"),
        (["randint", "high=10"], "3,7"),
        (["bernoulli", "p=0.25"], "1,1,0,1"),
    ],
)
def test_chance_fits_is_what_unrelated_caps_give(call, values):
    found = report("identify", *call, "--seed", 9, "--shape", 10**7, "--tail", values)
    expected = found["chance_fits"]
    assert expected > 4
    assert abs(len(found["caps"]) - expected) < 3.5 * np.sqrt(expected)


def test_a_whole_tensor_is_not_chance_even_if_it_is_mostly_zeros():
    call = ["bernoulli", "p=0.001", "--seed", 3]
    tensor(*call, "--shape", 100_000, "--cap", 7)
    found = report("identify", *call, "--input", "generated.npy")
    assert (found["caps"], found["may_be_chance"]) == ([7], False)
