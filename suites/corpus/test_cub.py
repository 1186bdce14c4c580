"""CUB's device-wide algorithms, launched as its dispatchers do on an A100."""

import numpy as np
import pytest

from suites.corpus.expected import noise, unwritten

CUB = "cub/cub_device"
STATELESS = ()  # an operator, or another argument without members


def whole_numbers(rng, count):
    """Their sums are exact in any order."""
    return rng.integers(-100, 100, count).astype(np.float32)


def test_sum(corpus, rng):
    x, blocks = whole_numbers(rng, 5 * 4096 - 7), 3
    parts, total = unwritten(blocks), unwritten(1)
    shares = tuple(np.uint32([5, 2, 2 * 4096, 4096, 2 * 4096, x.size, blocks, x.size, x.size, 0]))
    corpus.cuda(CUB, "DeviceReduceKernel<...>").launch(
        x, parts, x.size, shares, STATELESS, STATELESS, grid=blocks, block=256
    )
    corpus.cuda(CUB, "DeviceReduceSingleTileKernel<..., float*, int, ...>").launch(
        parts, total, blocks, STATELESS, 0.0, STATELESS, grid=1, block=256
    )
    assert total[0] == x.sum()


def test_sum_of_one_tile(corpus, rng):
    x, total = whole_numbers(rng, 3000), unwritten(1)
    corpus.cuda(CUB, "DeviceReduceSingleTileKernel<..., float*, unsigned int, ...>").launch(
        x, total, x.size, STATELESS, 0.0, STATELESS, grid=1, block=256
    )
    assert total[0] == x.sum()


def test_sums_of_segments(corpus, rng):
    x, edges, sums = whole_numbers(rng, 9500), np.int32([0, 100, 100, 5000, 9500]), unwritten(4)
    corpus.cuda(CUB, "DeviceSegmentedReduceKernel<...>").launch(
        x, sums, edges, edges[1:], STATELESS, 0.0, grid=4, block=256
    )
    np.testing.assert_array_equal(sums, [part.sum() for part in np.split(x, edges[1:-1])])


@pytest.mark.parametrize("tiles", [1, 4])
def test_scan_with_look_back(corpus, rng, tiles):
    threads, items = 288, 8
    x = whole_numbers(rng, tiles * threads * items - 100)
    sums, states = unwritten(x.size), unwritten(32 + tiles, dtype=np.uint64)
    corpus.cuda(CUB, "DeviceScanInitKernel<...>").launch((states,), tiles, grid=1, block=128)
    corpus.cuda(CUB, "DeviceScanKernel<...>").launch(
        x, sums, (states,), 0, STATELESS, STATELESS, x.size, grid=tiles, block=threads
    )
    np.testing.assert_array_equal(sums, np.cumsum(x))


def test_sort_of_one_tile(corpus, rng):
    keys, ordered = noise(rng, 4000), unwritten(4000)
    corpus.cuda(CUB, "DeviceRadixSortSingleTileKernel<...>").launch(
        keys, ordered, None, None, keys.size, 0, 32, STATELESS, grid=1, block=256
    )
    np.testing.assert_array_equal(ordered, np.sort(keys))


def test_radix_sort(corpus, rng):
    """The keys share their first byte, for which a full tile takes a short cut."""
    threads, items, tiles, passes = 384, 21, 2, 4
    original = rng.uniform(2, 8, tiles * threads * items - 5000).astype(np.float32)
    keys, count = original.copy(), original.size
    starts = np.zeros((passes, 256), np.uint32)
    corpus.cuda(CUB, "DeviceRadixSortHistogramKernel<...>").launch(
        starts, keys, count, 0, 32, STATELESS, grid=3, block=128
    )
    corpus.cuda(CUB, "DeviceRadixSortExclusiveSumKernel<...>").launch(
        starts, grid=passes, block=256
    )
    for byte in range(passes):
        look_back, tickets = np.zeros((tiles, 256), np.int32), np.zeros(1, np.int32)
        moved = unwritten(count)
        corpus.cuda(CUB, "DeviceRadixSortOnesweepKernel<...>").launch(
            *(look_back, tickets, None, starts[byte], moved, keys, None, None),
            *(count, 8 * byte, 8, STATELESS),
            grid=tiles,
            block=threads,
        )
        keys = moved
    np.testing.assert_array_equal(keys, np.sort(original))
