"""The Python package with real Paddle on the CPU."""

import paddle
import pytest

import samebits
from samebits.adapters import Paddle
from suites.frameworks.conformance import (
    assert_every_stream_differs,
    assert_max_and_integer_ranges_agree,
    check_on_cpu,
)


@pytest.fixture(scope="module")
def report():
    return check_on_cpu(Paddle)


def test_max_and_integer_ranges_agree(report):
    # This release truncates real parameters, as the modelled one does not, and its sizes overflow.
    assert_max_and_integer_ranges_agree(report, excused=r"=-?\d+\.\d|=-?\d{10}")


def test_the_cpus_random_streams_are_reported_as_different(report):
    fills = ["uniform", "normal", "exponential", "poisson", "bernoulli"]
    assert_every_stream_differs(
        report, [*fills, "random", "randint", "randperm", "dropout", "multinomial"]
    )


def test_the_generator_is_given_the_state_and_then_left_as_it_was(monkeypatch):
    def state():
        return paddle.get_rng_state()[0].__getstate__()

    seen, uniform, before = set(), paddle.uniform, state()
    monkeypatch.setattr(paddle, "uniform", lambda *given: seen.add(state()[1:3]) or uniform(*given))
    samebits.check(Paddle("cpu", most_bytes=2**16), "uniform/f32", caps=[1])
    assert 2**64 - 1 in {seed for seed, _ in seen}
    assert {0, 1, 2, 3} <= {offset for _, offset in seen}
    assert state() == before


def test_a_device_that_is_not_there_is_refused_at_once():
    with pytest.raises(ValueError, match="not compiled with CUDA"):
        Paddle("gpu", cap=864)


def test_tensors_are_compared_by_their_bits():
    array = samebits.Generator().normal(9, "bf16")
    samebits.assert_same_bits(paddle.to_tensor(array.view("uint16")), array)
