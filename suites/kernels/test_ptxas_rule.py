"""The emulator fuses and folds as ptxas does. These tests need no disassembler: they write the
emulator's choices into the PTX, and see whether the machine code changes."""

import itertools
import os
import random
import re
from pathlib import Path

import numpy as np
import pytest

from suites.support.harness import report, run
from suites.support.kernel_suites import declaration, output, suite_of

PTXAS = Path(os.environ.get("SAMEBITS_CUDA_BIN", "/usr/local/cuda/bin"), "ptxas")
HEADER = ".version 9.0\n.target sm_80\n.address_size 64\n"


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def machine_code(ptx, architecture):
    """By kernel."""
    Path("assembled.ptx").write_text(ptx)
    run(f"-arch=sm_{architecture}", "assembled.ptx", "-o", "assembled.cubin", program=PTXAS)
    sections = [f"-x.text.{name}" for name in re.findall(r"\.entry (\w+)", ptx)]
    dump = run(*sections, "assembled.cubin", program="readelf").stdout
    return dict(re.findall(r"'\.text\.(\w+)':([^\0]*?)\n\n", dump))


def with_rounding(ptx, lines):
    """Forbids ptxas to fuse the products or the sums on these lines."""
    return "\n".join(
        text.replace(".f", ".rn.f") if line in lines else text
        for line, text in enumerate(ptx.splitlines(), 1)
    )


def random_kernel(name, kind, rng):
    """Up to four sums of up to three products, some of which take a parameter or meet a fence."""
    word = "b64" if kind == "f64" else "b32"
    load, store = f"ld.volatile.global.{word} {{}}, [out]", f"st.volatile.global.{word} [out], {{}}"
    pairs = rng.sample(list(itertools.combinations("abcuv", 2))[:-1], rng.randint(1, 4))
    lines = [f".reg .{word} a, b, c, u, v, z", ".reg .b64 out", "ld.param.u64 out, [to]"]
    for i, product in enumerate("abc"):
        factor = rng.choice([load, load, f"ld.param.{word} {{}}, [scales + {8 * i}]"])
        lines += [load.format("u"), factor.format("v"), f"mul.{kind} {product}, u, v"]
    lines += rng.choice([[], [], [], ["membar.gl"], [store.format("a")]])
    for pair in pairs:
        operation, sources = rng.choice(["add", "sub"]), ", ".join(rng.sample(pair, 2))
        lines += [load.format("u"), load.format("v"), f"{operation}.{kind} z, {sources}"]
        lines.append(store.format("z"))
    body = "".join(f"{line};\n" for line in lines)
    return f".visible .entry {name}(.param .u64 to, .param .b64 scales[3]) {{\n{body}}}\n"


@pytest.mark.parametrize("architecture", [80, 90, 120])
def test_fusions(architecture):
    rng = random.Random(architecture)
    kinds = ["f32", "f64", "f16x2"] * 20
    ptx = HEADER + "".join(random_kernel(f"k{i}", kind, rng) for i, kind in enumerate(kinds))
    Path("random.ptx").write_text(ptx)
    findings = report("lint", "random.ptx", status=1)["findings"]
    assert {finding["rule"] for finding in findings} == {"fusable"}
    fusions = [finding for finding in findings if finding["product_line"]]
    products = {line for line, text in enumerate(ptx.splitlines(), 1) if text.startswith("mul")}
    apart = products - {fusion["product_line"] for fusion in fusions}
    last_sums = {fusion["kernel"]: fusion["line"] for fusion in fusions}
    assert len(last_sums) > 30
    real = machine_code(ptx, architecture)

    def changed_by_rounding(lines):
        other = machine_code(with_rounding(ptx, lines), architecture)
        return {kernel for kernel in real if real[kernel] != other[kernel]}

    assert changed_by_rounding(apart) == set()
    assert changed_by_rounding(last_sums.values()) == last_sums.keys()


def storing(statements_by_kernel):
    """Each statement leaves a word in x, and the kernel stores them all."""
    ptx = HEADER
    for name, statements in statements_by_kernel.items():
        ptx += f".visible .entry {name}(.param .u64 to) {{\n.reg .b32 x; .reg .b64 out;\n"
        ptx += "ld.param.u64 out, [to];\n"
        for i, statement in enumerate(statements):
            ptx += f"{statement}; st.volatile.global.b32 [out + {4 * i}], x;\n"
        ptx += "ret;\n}\n"
    return ptx


def test_foldings():
    rng = np.random.default_rng(0)
    positive = np.float32([0, 1e-45, 3e-39, 1, 3e38, *rng.uniform(0, 130, 40)])
    signed = np.float32([*positive, *-positive, -126.5, -140.3, -149.5])
    functions = {}
    for name in ("rcp", "rsqrt", "sqrt", "ex2", "lg2", "sin", "cos"):
        domains = {"rsqrt": positive, "sqrt": positive, "lg2": positive[3:]}
        arguments = domains.get(name, signed).view(np.uint32)
        for opcode in (f"{name}.approx.f32", f"{name}.approx.ftz.f32"):
            functions[opcode.replace(".", "_")] = [f"{opcode} x, 0f{x:08X}" for x in arguments]

    file = Path("functions.ptx")
    file.write_text(storing(functions))
    kernels = [
        declaration(file, name, output(len(statements), dtype="u32"), block=1)
        for name, statements in functions.items()
    ]
    run("check", *suite_of(*kernels), "--exact", "--dump", "dump")
    results = {}
    for name in functions:
        (dumped,) = (path for path in Path("dump").rglob("*.npy") if f"/{name}" in str(path))
        results[name] = [f"mov.b32 x, {word}" for word in np.load(dumped)]
    for architecture in (80, 90, 120):
        real = machine_code(storing(functions), architecture)
        emulated = machine_code(storing(results), architecture)
        assert [name for name in functions if real[name] != emulated[name]] == []


@pytest.mark.parametrize(
    ("inner", "merged"),
    [("rcp", "mov.b32 x, x"), ("ex2", "neg.f32 x, x; ex2.approx.ftz.f32 x, x")],
)
def test_a_reciprocal_is_merged(inner, merged):
    load = "ld.volatile.global.b32 x, [out];"
    written = f"{inner}.approx.ftz.f32 x, x; rcp.approx.ftz.f32 x, x"
    code = machine_code(storing({"written": [load + written], "merged": [load + merged]}), 90)
    assert code["written"] == code["merged"]
