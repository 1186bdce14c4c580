"""Reads from ptxas's machine code what became of each floating-point statement of some PTX.

Every statement is put on a line of its own, with a `.loc` that names that line. nvdisasm then says
which statement each machine instruction came from.
"""

import hashlib
import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from suites.corpus.layout import CORPUS
from suites.support.harness import run

PTXAS = Path(os.environ.get("SAMEBITS_CUDA_BIN", "/usr/local/cuda/bin"), "ptxas")
CACHE = CORPUS / "machine-code"

FLOAT = r"\.(b?f16(x2)?|f32(x2)?|f64)$"
SUM = re.compile(rf"(add|sub)(\.ftz|\.sat|\.r[nzmp])*{FLOAT}")
FREE_SUM = re.compile(rf"(add|sub)(\.ftz|\.sat)*{FLOAT}")
PRODUCT = re.compile(rf"(mul|div\.(approx|full))(\.ftz)?{FLOAT}|rcp\.approx\.f32")
APPROXIMATION = re.compile(r"(rcp|rsqrt|sqrt|ex2|lg2|sin|cos|div)\.(approx|full)(\.ftz)?\.f32$")
STATEMENT = re.compile(r"^[ \t]*((?:@!?[%\w$]+\s+)?[a-z][\w.:]*)(?<!:)(\s[^;]*)?;", re.MULTILINE)


def tagged(ptx: str) -> str:
    """The same code, in which the source line of each statement is its line in the PTX."""
    ptx = re.sub(r"//.*|^\s*\.(loc|file)\s.*", "", ptx, flags=re.MULTILINE)
    ptx = re.sub(r"\.section\s+\.debug_\w+\s*\{[^}]*\}", "", ptx)
    ptx = re.sub(r";", ";\n", ptx)
    ptx = re.sub(r"^\s*((?:(?:[{}]|[\w$]+:(?!:))\s*)+)", r"\1\n", ptx, flags=re.MULTILINE)
    ptx = STATEMENT.sub(lambda found: "\0" + " ".join(found[0].split()), ptx)
    lines = [line for line in ptx.splitlines() if line.strip()]
    lines = [line.replace("\0", f".loc 1 {number} 0 ") for number, line in enumerate(lines, 1)]
    return "\n".join([*lines, '.file 1 "tagged.ptx"\n'])


class Value(NamedTuple):
    number: int | str  # which equal values share
    line: int  # that computed it, or 0


@dataclass
class Statement:
    function: str
    opcode: str
    sources: list[Value]
    result: int = -1  # the number of its value


def statements(ptx: str) -> dict[int, Statement]:
    """The statements of tagged PTX by line. A value is followed through moves and negations."""
    found: dict[int, Statement] = {}
    values: dict[str, Value] = {}
    numbers: dict[object, int] = {}
    function = ""
    for line, text in enumerate(ptx.splitlines(), 1):
        if name := re.search(r"\.(?:entry|func)\s+(?:\([^)]*\)\s*)?([\w$]+)", text):
            function, values = name[1], {}
        parts = re.match(r"\.loc 1 \d+ 0 (@\S+ )?([^\s;]+) ?(\{.*?\}|[^,;]*),?(.*);", text)
        if not parts:
            continue
        guard, opcode, results, rest = parts.groups()
        sources = [values.get(word, Value(word, 0)) for word in re.findall(r"[^\s,]+", rest)]
        found[line] = Statement(function, opcode, sources)
        is_pure = re.match(r"ld\.param|(add|sub|mul|fma|div|cvt|rcp|ex2|max|min|abs)\.", opcode)
        operands = [str(source.number) for source in sources]
        key = (function, opcode, *(sorted(operands) if opcode.startswith("mul.") else operands))
        for i, result in enumerate(re.findall(r"[%\w$]+", results) if results[:1] != "[" else []):
            if not guard and re.match(r"(mov|neg)\.", opcode) and len(sources) == 1:
                values[result] = sources[0]
            else:
                identity = (key if is_pure and not guard else line, i)
                found[line].result = numbers.setdefault(identity, len(numbers))
                values[result] = Value(found[line].result, line)
    return found


def kernels_with_sites(ptx: str, code: dict[int, Statement]) -> list[str]:
    """Those with an approximate instruction, or with both a product and a sum that could fuse."""

    def having(pattern: re.Pattern[str]) -> set[str]:
        return {one.function for one in code.values() if pattern.match(one.opcode)}

    entries = set(re.findall(r"\.entry\s+([\w$]+)", ptx))
    sums, products, approximations = (
        found | having(re.compile("call")) if found - entries else found
        for found in map(having, (FREE_SUM, PRODUCT, APPROXIMATION))
    )
    return sorted(entries & ((sums & products) | approximations))


class Instruction(NamedTuple):
    role: str  # add, mul, fma, or unit for the special-function unit
    addend: int  # of an fma: the line of the multiplication that gave its addend, or 0


def role_of(opcode: str, operands: list[str]) -> str | None:
    """16-bit sums and products, and moves of a constant, are often spelt as multiply-adds."""
    name = opcode.split(".")[0].removeprefix("U").removesuffix("32I").removesuffix("_")
    if name == "HFMA2" and operands[1:3] == ["-RZ", "RZ"]:
        return None
    if name == "HFMA2" and operands[2:4] in (["1", "1"], ["-1", "-1"]):
        return "add"
    if name == "HFMA2" and operands[-1].startswith("-RZ"):
        return "mul"
    if name in ("FADD", "DADD", "HADD2") and operands[-1].startswith("-RZ"):
        return None  # a negation or a flush
    if name == "MUFU":
        return "unit"
    return name[1:4].lower() if re.match(r"[FDH](ADD|MUL|FMA)2?$", name) else None


def read_listing(listing: str) -> dict[int, list[Instruction]]:
    """The floating-point instructions by line."""
    found: dict[int, list[Instruction]] = defaultdict(list)
    products: dict[str, int] = {}  # by register, the line of the multiplication that it holds
    line = 0
    for text in listing.splitlines():
        if place := re.search(r'//## File "[^"]*", line (\d+)', text):
            line = int(place[1])
        elif parts := re.match(r"\s+/\*[0-9a-f]+\*/\s+(?:@\S+ )?(\S+) (.*?) ?;", text):
            operands = parts[2].split(", ")
            registers = [(re.findall(r"\bU?R\d+", word) or [""])[0] for word in operands]
            role = role_of(parts[1], operands)
            last = products.get(registers[-1], 0)
            if role:
                found[line].append(Instruction(role, last if role == "fma" else 0))
            is_copy = re.match(r"U?MOV|IMAD\.MOV|R2UR", parts[1])
            if registers[0] and "[" not in operands[0]:
                products[registers[0]] = line if role == "mul" else last if is_copy else 0
    return found


def listing(ptx: str, entries: list[str], architecture: int, folder: Path) -> str:
    """The disassembly of these kernels of tagged PTX. It is kept, since it is slow to make."""
    version = run("--version", program=PTXAS).stdout
    key = hashlib.sha256(f"{version}{entries}{ptx}".encode()).hexdigest()[:24]
    saved = CACHE / f"{key}.sm_{architecture}.sass"
    if not saved.exists():
        source, cubin = folder / "tagged.ptx", folder / "tagged.cubin"
        source.write_text(ptx)
        flags = [f"-arch=sm_{architecture}", "-lineinfo", "-e", ",".join(entries)]
        run(*flags, source, "-o", cubin, program=PTXAS)
        text = run("-c", "-g", "-ndf", cubin, program="nvdisasm").stdout
        CACHE.mkdir(parents=True, exist_ok=True)
        saved.with_suffix(".part").write_text(re.sub(r"[ \t]+", " ", text))
        saved.with_suffix(".part").replace(saved)
    return saved.read_text()
