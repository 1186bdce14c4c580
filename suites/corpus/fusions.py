"""Holds what `samebits lint` says of each sum and approximate instruction to the machine code."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from suites.corpus import machine_code
from suites.corpus.machine_code import APPROXIMATION, PRODUCT, SUM, Instruction, Statement
from suites.support.harness import report


class Site(NamedTuple):
    function: str
    line: int  # of the tagged PTX
    opcode: str
    claim: str
    is_sure: bool
    holds: bool | None  # None if the machine code does not show


class Oracle:
    def __init__(self, code: dict[int, Statement], seen: dict[int, list[Instruction]]) -> None:
        self._code = code
        self._own = seen
        self._by_value: dict[int, list[Instruction]] = defaultdict(list)
        self._units = set()
        for line, statement in code.items():
            self._by_value[statement.result] += seen[line]
            if APPROXIMATION.match(statement.opcode) and "unit" in self._roles(line):
                self._units.add(self._unit_key(statement))

    def _seen(self, line: int) -> list[Instruction]:
        """ptxas computes a value once, whichever statements ask for it."""
        return self._own[line] or self._by_value[self._code[line].result]

    def _roles(self, line: int) -> set[str]:
        return {instruction.role for instruction in self._seen(line)}

    def _is_a_product(self, line: int) -> bool:
        return line in self._code and bool(PRODUCT.match(self._code[line].opcode))

    @staticmethod
    def _unit_key(statement: Statement) -> object:
        name = statement.opcode.split(".")[0].replace("div", "rcp")
        return statement.function, name, statement.sources[-1].number

    def has_own_code(self, line: int) -> bool:
        return bool(self._own[line])

    def judge_sum(self, line: int, product_line: int) -> tuple[str, bool | None]:
        roles = self._roles(line) & {"add", "fma"}
        products = [one for one in self._code[line].sources if self._is_a_product(one.line)]
        if not product_line:
            return "apart" if products else "no product", roles == {"add"} if roles else None
        rivals = [one for one in products if one.line != product_line]
        if len(products) != 2 or len(rivals) != 1:
            return "fused", roles == {"fma"} if roles else None
        if roles != {"fma"}:
            return "fused, of two", False if roles else None

        # The product that is not fused is the addend.
        addends = {self._code[one.addend].result for one in self._seen(line) if one.addend}
        if self._code[product_line].result == rivals[0].number:
            return "fused, of two", True
        if self._code[product_line].result in addends:
            return "fused, of two", False
        is_only_the_rival_made = "mul" in self._roles(rivals[0].line) - self._roles(product_line)
        return "fused, of two", rivals[0].number in addends or is_only_the_rival_made or None

    def judge_approximation(self, line: int, problem: str) -> tuple[str, bool | None]:
        statement = self._code[line]
        own = {instruction.role for instruction in self._own[line]}
        if "of a constant" in problem:
            return "folded", "unit" not in own
        if "merges this reciprocal" in problem:
            inner = {instruction.role for instruction in self._own[statement.sources[-1].line]}
            return "merged", "unit" not in own & inner
        if "unit" in own or self._unit_key(statement) in self._units:
            return "not folded", True
        return "not folded", False if own else None


def sites(ptx: str, architectures: list[int], folder: Path) -> dict[int, list[Site]]:
    """By architecture, the sites of the kernels in which ptxas might fuse or fold."""
    ptx = machine_code.tagged(ptx)
    code = machine_code.statements(ptx)
    entries = machine_code.kernels_with_sites(ptx, code)
    found: dict[int, list[Site]] = {architecture: [] for architecture in architectures}
    if not entries:
        return found

    (folder / "linted.ptx").write_text(ptx)
    linted = report("lint", folder / "linted.ptx", status=None)
    left_out = {kernel["entry"] for kernel in linted["kernels"]} - set(entries)
    findings = {(one["line"], one["rule"]): one for one in linted["findings"]}

    for architecture in architectures:
        listing = machine_code.listing(ptx, entries, architecture, folder)
        oracle = Oracle(code, machine_code.read_listing(listing))
        for line, statement in code.items():
            if statement.function in left_out:
                continue
            if SUM.match(statement.opcode):
                product_line = findings.get((line, "fusable"), {}).get("product_line", 0)
                claim, holds = oracle.judge_sum(line, product_line)
            elif APPROXIMATION.match(statement.opcode):
                claim, holds = oracle.judge_approximation(line, findings[line, "approx"]["problem"])
            else:
                continue
            if holds is False and not oracle.has_own_code(line):
                holds = None  # it may be dead code that merely equals another statement
            is_sure = (line, "unsure-fusion") not in findings
            site = Site(statement.function, line, statement.opcode, claim, is_sure, holds)
            found[architecture].append(site)
    return found
