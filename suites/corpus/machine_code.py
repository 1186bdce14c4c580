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

from suites.corpus.layout import CORPUS
from suites.support.harness import run

PTXAS = Path(os.environ.get("SAMEBITS_CUDA_BIN", "/usr/local/cuda/bin"), "ptxas")
CACHE = CORPUS / "scratch/ptxas"

FREE_SUM = re.compile(r"(add|sub)(\.ftz|\.sat)*\.(b?f16(x2)?|f32|f64)$")
APPROXIMATION = re.compile(r"(rcp|rsqrt|sqrt|ex2|lg2|sin|cos|div)\.(approx|full)(\.ftz)?\.f32$")
STATEMENT = re.compile(r"^[ \t]*((?:@!?[%\w$]+\s+)?[a-z][\w.:]*)(?<!:)(\s[^;]*)?;", re.MULTILINE)


def tagged(ptx):
    """The same code, in which the source line of each statement is its line in the PTX."""
    ptx = re.sub(r"//.*|^\s*\.(loc|file)\s.*", "", ptx, flags=re.MULTILINE)
    ptx = re.sub(r"\.section\s+\.debug_\w+\s*\{[^}]*\}", "", ptx)
    ptx = re.sub(r";", ";\n", ptx)
    ptx = re.sub(r"^\s*((?:(?:[{}]|[\w$]+:(?!:))\s*)+)", r"\1\n", ptx, flags=re.MULTILINE)
    ptx = STATEMENT.sub(lambda found: "\0" + " ".join(found[0].split()), ptx)
    lines = [line for line in ptx.splitlines() if line.strip()]
    lines = [line.replace("\0", f".loc 1 {number} 0 ") for number, line in enumerate(lines, 1)]
    return "\n".join([*lines, '.file 1 "tagged.ptx"\n'])


@dataclass
class Statement:
    function: str
    opcode: str
    sources: list  # for each, a number that equal values share, and the line that computed it
    result: int = -1  # that number for its own result


def statements(ptx):
    """The statements of tagged PTX by line. A value is followed through moves and negations."""
    found, values, numbers, function = {}, {}, {}, None
    for line, text in enumerate(ptx.splitlines(), 1):
        if name := re.search(r"\.(?:entry|func)\s+(?:\([^)]*\)\s*)?([\w$]+)", text):
            function, values = name[1], {}
        parts = re.match(r"\.loc 1 \d+ 0 (@\S+ )?([^\s;]+) ?(\{.*?\}|[^,;]*),?(.*);", text)
        if not parts:
            continue
        guard, opcode, results, rest = parts.groups()
        sources = [values.get(word, (word, 0)) for word in re.findall(r"[^\s,]+", rest)]
        found[line] = Statement(function, opcode, sources)
        is_pure = re.match(r"ld\.param|(add|sub|mul|fma|div|cvt|rcp|ex2|max|min|abs)\.", opcode)
        key = (function, opcode, *(str(number) for number, _ in sources))
        if opcode.startswith("mul."):
            key = (function, "mul", *sorted(key[2:]))
        for i, result in enumerate(re.findall(r"[%\w$]+", results) if results[:1] != "[" else []):
            if not guard and re.match(r"(mov|neg)\.", opcode) and len(sources) == 1:
                values[result] = sources[0]
            else:
                identity = (key if is_pure and not guard else line, i)
                values[result] = (numbers.setdefault(identity, len(numbers)), line)
                found[line].result = values[result][0]
    return found


def role(opcode, operands):
    """Half-precision sums and products are often spelt as multiply-adds with 1 or -0."""
    name = opcode.split(".")[0].removeprefix("U").removesuffix("32I").removesuffix("_")
    if name == "HFMA2" and operands[2:4] == ["1", "1"]:
        return "add"
    if name == "HFMA2" and operands[-1].startswith("-RZ"):
        return "mul"
    return "unit" if name == "MUFU" else name.lower()[1:4] if re.match(ARITHMETIC, name) else None


ARITHMETIC = r"[FDH](ADD|MUL|FMA)2?$"


def read_listing(listing):
    """Each arithmetic instruction as its line, its role and, for a multiply-add, the line of the
    multiplication that gave its addend, or 0."""
    found, products, line = [], {}, 0
    for text in listing.splitlines():
        if place := re.search(r'//## File "[^"]*", line (\d+)', text):
            line = int(place[1])
        elif parts := re.match(r"\s+/\*[0-9a-f]+\*/\s+(?:@\S+ )?(\S+) (.*?) ?;", text):
            operands = parts[2].split(", ")
            registers = [(re.findall(r"\bU?R\d+", word) or [None])[0] for word in operands]
            what = role(parts[1], operands)
            last = products.get(registers[-1], 0)
            if what:
                found.append((line, what, last if what == "fma" else 0))
            is_copy = re.match(r"U?MOV|IMAD\.MOV|R2UR", parts[1])
            if registers[0] and "[" not in operands[0]:
                products[registers[0]] = line if what == "mul" else last if is_copy else 0
    return found


def instructions(ptx, entries, architecture, folder):
    """What `read_listing` finds in these kernels of tagged PTX, by line."""
    version = run("--version", program=PTXAS).stdout
    key = hashlib.sha256(f"{version}{entries}{ptx}".encode()).hexdigest()[:24]
    saved = CACHE / f"{key}.sm_{architecture}.sass"
    if not saved.exists():
        source, cubin = folder / "tagged.ptx", folder / "tagged.cubin"
        source.write_text(ptx)
        flags = [f"-arch=sm_{architecture}", "-lineinfo", "-e", ",".join(entries)]
        run(*flags, source, "-o", cubin, program=PTXAS)
        listing = run("-c", "-g", "-ndf", cubin, program="nvdisasm").stdout
        CACHE.mkdir(parents=True, exist_ok=True)
        saved.with_suffix(".part").write_text(re.sub(r"[ \t]+", " ", listing))
        saved.with_suffix(".part").replace(saved)
    by_line = defaultdict(list)
    for line, what, addend in read_listing(saved.read_text()):
        by_line[line].append((what, addend))
    return by_line


def kernels_with_sites(ptx, code):
    entries = set(re.findall(r"\.entry\s+([\w$]+)", ptx))
    wanted = {
        statement.function
        for statement in code.values()
        if FREE_SUM.match(statement.opcode) or APPROXIMATION.match(statement.opcode)
    }
    return sorted(wanted & entries)
