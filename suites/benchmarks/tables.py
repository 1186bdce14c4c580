"""Prints the measured tables of docs/internals/speed.md. Usage: tables.py BUILD PYTHON_WITH_TORCH

It imports nothing large, since a child's peak memory starts from its parent's.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD, TORCH_PYTHON = Path(sys.argv[1]), sys.argv[2]
SAMEBITS = BUILD / "samebits"
SAMPLERS = ("uniform", "normal")
OPS = (*SAMPLERS, "randint", "exponential", "bernoulli", "dropout", "arange", "max")
DTYPES = ("f16", "bf16", "f32", "f64")


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


class Benchmarks:
    """One run of samebits and its peers, whose repetitions are shuffled together."""

    def __init__(self):
        found = json.loads(
            output_of(
                BUILD / "suites/samebits_and_peers",
                "--benchmark_filter=^(reference|simd|random123|curand|emulator/(uniform|normal)/f32)",
                "--benchmark_min_time=0.08",
                "--benchmark_repetitions=9",
                "--benchmark_enable_random_interleaving",
                "--benchmark_format=json",
            )
        )
        self.context = found["context"]
        self.medians = {
            "/".join(entry["run_name"].split("/")[:3]): entry
            for entry in found["benchmarks"]
            if entry.get("aggregate_name") == "median"
        }

    def rate(self, who, op, dtype="f32", clock="cpu_time"):
        entry = self.medians[f"{who}/{op}/{dtype}"]
        return entry["elements"] / entry[clock] * {"ns": 1e9, "ms": 1e3}[entry["time_unit"]]


def cost(*arguments):
    """The median CPU seconds of three runs of the command on one thread, and its peak MiB."""
    seconds, peak = [], 0
    for _ in range(3):
        command = [SAMEBITS, *map(str, arguments), "--threads", "1"]
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if status != 0:
            sys.exit(f"{command} failed")
        seconds.append(usage.ru_utime + usage.ru_stime)
        peak = max(peak, usage.ru_maxrss / 1024)
    return statistics.median(seconds), peak


def cost_of_gen(op, elements):
    return cost("gen", op, "--shape", elements, "--gpu", "h100-sxm", "-o", "-")


def cost_of_suite(cases):
    sweep = {"ops": ["uniform"], "shapes": [2000], "seeds": list(range(cases)), "caps": [2]}
    with tempfile.TemporaryDirectory() as folder:
        suite = Path(folder, "seeds.json")
        suite.write_text(json.dumps({"sweeps": [sweep]}))
        flags = ["--suite", suite, "--golden", Path(folder, "golden")]
        output_of(SAMEBITS, "golden", "update", *flags)
        return cost("check", "--backend", "emulator", *flags)


def millions(rate):
    return f"{rate / 1e6:,.0f}"


def print_table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    print("".join(f"| {' | '.join(line)} |\n" for line in lines))


def race(work, ours, peer, theirs):
    return [work, millions(ours), peer, millions(theirs), f"{ours / theirs:.2f}x"]


def races(runs):
    rate = runs.rate
    elements = int(runs.medians["simd/normal/f32"]["elements"])
    script = Path(__file__).with_name("torch_randn.py")
    version, randn = output_of(TORCH_PYTHON, "-B", script, str(elements)).split()
    random123 = max(rate(f"random123-{layout}", "uniform") for layout in ("stream", "grid"))

    yield race("`simd` uniform", rate("simd", "uniform"), "Random123", random123)
    normal = ("`simd` normal", rate("simd", "normal"))
    yield race(*normal, f"`torch.randn` {version}", float(randn))
    yield race(*normal, "cuRAND's host generator", rate("curand-host", "normal"))
    for op in SAMPLERS:
        two, one = (rate(f"simd-threads-{count}", op, clock="real_time") for count in (2, 1))
        yield race(f"`simd` {op}, two threads", two, "One thread", one)
    for op in SAMPLERS:
        peer = ("cuRAND's header, thread by thread", rate("curand-header", op))
        yield race(f"`emulator` {op}", rate("emulator", op), *peer)
    for op in SAMPLERS:
        seconds, peak = cost_of_gen(op, 2**30)
        work = f"`gen {op} -o -`, 2^30 elements, peak memory {peak:.0f} MiB"
        yield race(work, 2**30 / seconds, f"`simd` {op}", rate("simd", op))


def against_the_reference(runs, op, dtype):
    fast = runs.rate("simd", op, dtype)
    return f"{millions(fast)} ({fast / runs.rate('reference', op, dtype):.1f}x)"


def instruction_sets(runs):
    for name in ("avx512", "avx2", "baseline"):
        if f"simd-{name}/uniform/f32" in runs.medians:
            yield [f"`{name}`", *(millions(runs.rate(f"simd-{name}", op)) for op in SAMPLERS)]
    yield ["The reference", *(millions(runs.rate("reference", op)) for op in SAMPLERS)]


def scaling():
    for power in (7, 8, 9):
        seconds, peak = cost_of_gen("normal", 10**power)
        each = f"{seconds / 10**power * 1e9:.2f} ns"
        yield [
            f"`gen normal -o -`, 10^{power} elements",
            f"{seconds:.3f} s",
            each,
            f"{peak:.0f} MiB",
        ]
    for cases in (1000, 10_000):
        seconds, peak = cost_of_suite(cases)
        each = f"{seconds / cases * 1e3:.2f} ms"
        yield [f"`check`, a suite of {cases:,} cases", f"{seconds:.3f} s", each, f"{peak:.0f} MiB"]


def main():
    runs = Benchmarks()
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(
        f"{processor[1] if processor else 'Unnamed processor'}, {runs.context['num_cpus']} cores,",
        f"load {runs.context['load_avg'][0]:.1f} at the start; {runs.context['simd']}\n",
    )
    print_table(["Work", "M/s", "Peer", "M/s", "Ratio"], races(runs))
    print_table(
        ["Op", *DTYPES],
        ([f"`{op}`", *(against_the_reference(runs, op, dtype) for dtype in DTYPES)] for op in OPS),
    )
    print_table(["`SAMEBITS_SIMD`", *SAMPLERS], instruction_sets(runs))
    print_table(["Work", "CPU time", "For each element or case", "Peak memory"], scaling())


main()
