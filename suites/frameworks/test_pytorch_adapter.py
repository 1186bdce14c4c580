"""The Python package with real PyTorch on the CPU."""

import json
import sys

import pytest
import torch

import samebits
from samebits import qualify
from samebits.adapters import PyTorch
from suites.frameworks.conformance import (
    assert_every_stream_differs,
    assert_max_and_integer_ranges_agree,
    check_on_cpu,
)
from suites.support.manual import python_examples


@pytest.fixture(scope="module")
def report():
    return check_on_cpu(PyTorch)


def test_max_and_integer_ranges_agree(report):
    assert_max_and_integer_ranges_agree(report, excused=r"=-?\d{19}")  # its size overflows


def test_the_cpus_random_streams_are_reported_as_different(report):
    fills = ["uniform", "normal", "exponential", "geometric", "cauchy", "log_normal", "bernoulli"]
    others = ["random", "randint", "randperm", "dropout", "multinomial"]
    # On the CPU, the mask of an empty tensor has that tensor's dtype.
    masks = [f"the output is {dtype} 0, not bool 0" for dtype in ("f16", "bf16", "f32", "f64")]
    assert_every_stream_differs(report, fills + others, excused=masks)


def test_the_generator_is_left_as_it_was():
    before = torch.get_rng_state()
    assert samebits.check(PyTorch("cpu"), "uniform/f32/shape=255").failed > 0
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("padding", [0, 800])
def test_a_philox_device_is_given_the_state_and_asked_for_the_offset(monkeypatch, padding):
    """The CPU stands in for a GPU: its state is Philox's, and its uniform_ is our prediction."""
    rules = "torch-2.0" if padding else "torch"
    gpu = samebits.Generator(77, cap=2, rules=rules)

    def uniform_(tensor, low, high):
        drawn = gpu.compute(
            "uniform", tensor.shape, tensor.dtype, strides=tensor.stride(), low=low, high=high
        )
        return tensor.copy_(samebits.to_torch(drawn))

    monkeypatch.setattr(torch, "get_rng_state", lambda: samebits.to_torch(gpu.get_state()))
    monkeypatch.setattr(torch, "set_rng_state", gpu.set_state)
    monkeypatch.setattr(torch.Tensor, "uniform_", uniform_)
    adapter = PyTorch("cpu", cap=2, most_bytes=2**22)
    adapter.rules = rules
    assert len(gpu.get_state()) == padding + 16
    assert samebits.check(adapter, "uniform", exact=True).ok
    assert (gpu.seed, gpu.offset) == (77, 0)

    def draws_once_more(*arguments):
        tensor = uniform_(*arguments)
        gpu.uniform(1)
        return tensor

    monkeypatch.setattr(torch.Tensor, "uniform_", draws_once_more)
    assert "the offset afterwards" in str(samebits.check(adapter, "uniform", fail_fast=True))


def test_the_live_comparison_makes_calls_that_pytorch_takes(tmp_path, capsys):
    adapter = PyTorch("cpu", cap=1)
    adapter.has_nvidia_special_functions = True  # so that no op is skipped
    assert qualify.record(adapter, "no GPU", tmp_path / "cpu.json") == qualify.DIFFERS
    found = json.loads(capsys.readouterr().out)
    assert found["recorded"] > 150
    assert all("most_bytes" in error["error"] for error in found["errors"])
    assert all(failure["mismatches"] > 0 for failure in found["check"]["failures"])


def test_without_a_gpu_the_live_comparison_is_skipped(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(sys, "argv", ["qualify", str(tmp_path / "recordings.json")])
    assert qualify.main() == 77
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "dtype", [torch.bfloat16, torch.float16, torch.float64, torch.bool, torch.uint8]
)
def test_a_result_reaches_pytorch_without_a_copy(dtype):
    array = samebits.Generator(3).bernoulli((4, 5), dtype)
    tensor = samebits.to_torch(array)
    assert (tensor.dtype, tensor.data_ptr()) == (dtype, array.ctypes.data)
    assert tensor.tolist() == array.tolist()


@pytest.mark.parametrize(
    "dtype", [torch.bfloat16, torch.float32, torch.float8_e4m3fn, torch.complex64]
)
def test_tensors_are_compared_by_their_bits(dtype):
    values = torch.tensor([[0.0, float("nan")], [1.5, 2.0]])
    tensor = values.to(dtype, copy=True).requires_grad_()
    samebits.assert_same_bits(tensor.t(), values.t().contiguous().to(dtype))
    values[0, 0] = -0.0
    assert samebits.diff(tensor, values.to(dtype)).mismatches == 1


def test_a_state_dict_against_its_checkpoint(tmp_path):
    model = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2)).bfloat16()
    torch.save(model.state_dict(), tmp_path / "model.pt")
    samebits.assert_same_bits(model.state_dict(), tmp_path / "model.pt")
    model[0].bias.data[1] += 1
    with pytest.raises(AssertionError, match=r"0\.bias"):
        samebits.assert_same_bits(model.state_dict(), tmp_path / "model.pt")


@pytest.mark.parametrize("size", [0, 5, 7, 8])
def test_shards_are_split_as_dtensor_splits_them(size):
    from torch.distributed.tensor import Shard

    wanted = [Shard.local_shard_size_and_offset(size, 4, rank)[0] for rank in range(4)]
    shards = [samebits.Generator().uniform(size, part=samebits.Shard(rank, 4)) for rank in range(4)]
    assert list(map(len, shards)) == wanted


@pytest.mark.parametrize("example", python_examples("torch"), ids=["to_torch", "adapter"])
def test_the_manual(example):
    exec(example, {})
