"""Holds wmma's fragments, which the ISA leaves unspecified, to ptxas's machine code.

Each load and store becomes a kernel that also moves the fragment's registers as they are. The few
machine instructions in such a kernel are run here, beside the emulator.
"""

import re

import numpy as np
import pytest

import samebits.kernels
from suites.corpus.machine_code import PTXAS
from suites.support.harness import on_test_driver, run

SIZE = 4096  # of the output and of the input, which follows it in memory
LANES = np.arange(32)


def kernel_around(opcode, registers):
    size = 8 if "wide" in registers[0] else 4
    fragment = "{" + ", ".join(registers) + "}"
    places = [(name, f"[%own+{i * size}]") for i, name in enumerate(registers)]
    access = opcode.replace(".sync", ".global.sync")
    if "store" in opcode:
        code = [f"ld.global.b{8 * size} {name}, {place};" for name, place in places]
        code.append(f"{access} [%out], {fragment};")
    else:
        code = [f"st.global.b{8 * size} {place}, {name};" for name, place in places]
        code.insert(0, f"{access} {fragment}, [%in];")
    return f""".visible .entry {opcode.replace(".", "_")}(.param .u64 out, .param .u64 in) {{
        .reg .b32 %a<8>, %b<8>, %c<8>, %d<8>, %lane;
        .reg .b64 %a_wide<8>, %b_wide<8>, %c_wide<8>, %d_wide<8>, %out, %in, %own;
        ld.param.u64 %out, [out]; ld.param.u64 %in, [in]; mov.u32 %lane, %tid.x;
        mad.wide.u32 %own, %lane, 64, {"%in" if "store" in opcode else "%out"};
        {" ".join(code)}
    }}\n"""


class Warp:
    """Addresses are small, so the high word of one is never read, and nothing carries."""

    def __init__(self, memory, first_parameter):
        self.memory = memory
        self.values = {"RZ": 0, "SR_LANEID": LANES, "SR_TID.X": LANES}
        self.values[f"c[0x0][{first_parameter + 8:#x}]"] = SIZE

    def read(self, operand):
        if re.fullmatch(r"-?0x\w+", operand):
            return int(operand, 16)
        return self.values.get(operand, 0) + np.zeros(32, np.int64)

    def words(self, opcode, first):
        """The registers of a transfer."""
        stem, number = re.fullmatch(r"(U?R)(\d+)", first).groups()
        count = 4 if ".128" in opcode else 2 if ".64" in opcode else 1
        return [f"{stem}{int(number) + i}" for i in range(count)]

    def addresses(self, operand):
        base, offset = re.search(r"\[(R\d+)(?:\.64)?(?:\+(-?\w+))?\]", operand).groups("0")
        return self.read(base) + int(offset, 16)

    def step(self, opcode, operands):
        name = opcode.split(".")[0]
        result, *sources = (one for one in operands if not re.fullmatch(r"!?P\w", one))
        if name == "STG":
            for i, register in enumerate(self.words(opcode, sources[0])):
                self.memory.view(np.uint32)[self.addresses(result) // 4 + i] = self.read(register)
        elif name == "LDG":
            at = self.addresses(sources[0])
            for i, register in enumerate(self.words(opcode, result)):
                is_byte = ".U8" in opcode
                loaded = self.memory[at] if is_byte else self.memory.view(np.uint32)[at // 4 + i]
                self.values[register] = loaded
        elif name in ("LDC", "LDCU", "ULDC"):
            at = int(sources[0][len("c[0x0][") : -1], 16)
            for i, register in enumerate(self.words(opcode, result)):
                self.values[register] = self.read(f"c[0x0][{at + 4 * i:#x}]")
        else:
            self.values[result] = computed(opcode, *map(self.read, sources)) & 0xFFFFFFFF


def computed(opcode, a, b=0, c=0, table=0):
    match opcode:
        case "S2R" | "MOV":
            return a
        case "HFMA2" | "IADD3.X" | "LEA.HI.X":  # a zero, or the high word of an address
            return 0
        case "IADD3" | "IADD.64" | "VIADD":
            return a + b + c
        case "IMAD" | "IMAD.MOV.U32" | "IMAD.SHL.U32" | "IMAD.WIDE" | "IMAD.WIDE.U32":
            return a * b + c
        case "IMAD.HI.U32":
            return a * (b & 0xFFFFFFFF) >> 32
        case "LEA":
            return (a << c) + b
        case "SHF.L.U32":
            return a << b
        case "SHF.R.U32.HI":
            return c >> b
        case "LOP3.LUT":
            rows = [(a >> i & 1) * 4 + (b >> i & 1) * 2 + (c >> i & 1) for i in range(32)]
            return sum((table >> row & 1) << i for i, row in enumerate(rows))
        case "PRMT":
            both = a | c << 32
            return sum((both >> 8 * (b >> 4 * i & 7) & 0xFF) << 8 * i for i in range(4))
        case "MOVM.16.MT88":
            halves = a.astype(np.uint32).view(np.uint16).reshape(8, 8)
            return halves.T.flatten().view(np.uint32)
    raise NotImplementedError(opcode)


@pytest.mark.parametrize(
    ("gpu", "target", "first_parameter"),
    [
        ("t4", "sm_75", 0x160),
        ("a100", "sm_80", 0x160),
        ("h100-sxm", "sm_90", 0x210),
        ("b200", "sm_100", 0x380),
        ("rtx-5090", "sm_120", 0x380),
    ],
)
def test_each_lane_holds_what_the_machine_code_gives_it(
    gpu, target, first_parameter, rng, tmp_path
):
    ptx, cubin = tmp_path / "fragments.ptx", tmp_path / "fragments.cubin"
    run("isa", "wmma.load*", "wmma.store*", "--write-ptx", ptx, env=on_test_driver(gpus=gpu))
    statements = re.findall(r"^(wmma\S+) .*\{(.*)\}", ptx.read_text(), re.MULTILINE)
    kernels = [kernel_around(opcode, registers.split(", ")) for opcode, registers in statements]
    ptx.write_text(f".version 9.0\n.target {target}\n.address_size 64\n" + "".join(kernels))
    run(f"-arch={target}", ptx, "-o", cubin, program=PTXAS)
    listing = run("-c", cubin, program="nvdisasm").stdout.replace(".reuse", "")
    functions = re.findall(r"^\.text\.(\w+):(.*?)EXIT", listing, re.MULTILINE | re.DOTALL)
    assert len(functions) == len(kernels) > 70

    unequal = []
    for entry, code in functions:
        out, source = np.zeros(SIZE, np.uint8), rng.integers(256, size=SIZE, dtype=np.uint8)
        warp = Warp(np.concatenate([out, source]), first_parameter)
        for opcode, operands in re.findall(r"\*/ +([A-Z]\S*) (.+?) ?;", code):
            warp.step(opcode, operands.split(", "))
        samebits.kernels.load(ptx, entry, gpu=gpu).launch(out, source, grid=1, block=32)
        assert out.any()
        if out.tobytes() != warp.memory[:SIZE].tobytes():
            unequal.append(entry)
    assert not unequal, " ".join(unequal)
