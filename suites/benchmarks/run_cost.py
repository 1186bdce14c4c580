"""Prints what `samebits run` costs, for docs/internals/speed.md. Usage: run_cost.py BUILD

It imports nothing large, since a child's peak memory starts from its parent's.
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

BUILD = Path(sys.argv[1])
MAX_SECONDS = 0.3
MAX_GROWTH_MIB = 2


def measure(name, flags, words, status=0, repeats=1):
    """Prints a row. Times and memory include the program's, which cannot run without samebits."""
    command = [BUILD / "samebits", "run", *flags, "--", BUILD / "suites/programs/verdicts", *words]
    walls, cpus, peak = [], [], 0
    quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
    for _ in range(repeats):
        start = time.perf_counter()
        _, result, usage = os.wait4(subprocess.Popen(command, **quiet).pid, 0)
        walls.append(time.perf_counter() - start)
        if os.waitstatus_to_exitcode(result) != status:
            sys.exit(f"{command} did not exit with {status}")
        cpus.append(usage.ru_utime + usage.ru_stime)
        peak = max(peak, usage.ru_maxrss / 1024)
    wall, cpu = statistics.median(walls), statistics.median(cpus)
    print(f"| {name} | {wall:.3f} s | {cpu:.3f} s | {peak:.0f} MiB |", flush=True)
    return wall, peak


print("| Work | Wall time | CPU time | Peak memory |\n|---|---|---|---|")
overhead, _ = measure("One launch of one thread", [], ["number", "1"], repeats=9)
peaks = [measure(f"{n:,} launches", [], ["chain", str(n)])[1] for n in (1000, 100_000)]
blaming = [
    measure(
        f"{n:,} launches as two GPUs, with the blame",
        ["--gpu", "a100,h100-sxm"],
        ["chain", str(n)],
        1,
    )[1]
    for n in (1000, 100_000)
]
if overhead > MAX_SECONDS:
    sys.exit(f"a run of one launch took more than {MAX_SECONDS} s")
if max(peaks[1] - peaks[0], blaming[1] - blaming[0]) > MAX_GROWTH_MIB:
    sys.exit("memory grew with the number of launches")
