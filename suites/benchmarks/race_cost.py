"""Times kernels on one core of the emulator, with and without the race detector.

Usage: race_cost.py [KERNEL...]. The package's own copying of arrays is left out of the times.
"""

import sys
import time
from pathlib import Path
from unittest import mock

import numpy as np

import samebits.kernels
from samebits import _native

SOURCE = Path(__file__).with_suffix(".cu")
COUNT = 1 << 20
ROWS = {"grid": COUNT // 256, "block": 256}


def launches():
    noise = np.random.default_rng(1).standard_normal(COUNT, np.float32)
    out = np.zeros_like(noise)
    square = 256 * 256
    return {
        "softmax": ((out, noise, 4096), {"grid": COUNT // 4096, "block": 256}),
        "tiled_product": (
            (out[:square], noise[:square], noise[-square:], 256),
            {"grid": (16, 16), "block": (16, 16)},
        ),
        "double_in_place": ((noise.astype(np.float16),), ROWS),
        "histogram": ((np.zeros(256, np.int32), noise.view(np.uint8)[::4].copy()), ROWS),
        "sums_of_eight": ((out[: COUNT // 8], noise), ROWS),
        "last_block_sums": ((out[: ROWS["grid"]], np.zeros(1, np.uint32), noise), ROWS),
    }


def least_time(kernel, arguments, config, races):
    """The processor time of the quickest of five launches, in milliseconds."""
    times = []

    class TimedRun(_native.Run):
        def launch(self, *given):
            start = time.process_time()
            super().launch(*given)
            times.append(1000 * (time.process_time() - start))

    with mock.patch.object(_native, "Run", TimedRun):
        for _ in range(5):
            copies = [one.copy() if isinstance(one, np.ndarray) else one for one in arguments]
            kernel.launch(*copies, races=races, **config)
    return min(times)


if __name__ == "__main__":
    print("| Kernel | Without, ms | With, ms | Ratio |\n|---|---|---|---|")
    for name, launch in launches().items():
        if name in (sys.argv[1:] or [name]):
            kernel = samebits.kernels.load(SOURCE, name)
            off, on = (least_time(kernel, *launch, races) for races in (False, True))
            print(f"| `{name}` | {off:.1f} | {on:.1f} | {on / off:.1f} |")
