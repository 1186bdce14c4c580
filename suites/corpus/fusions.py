"""Holds what `samebits lint` says of each sum and approximate instruction to the machine code."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from suites.corpus import machine_code
from suites.corpus.machine_code import APPROXIMATION, FREE_SUM
from suites.support.harness import report


@dataclass
class Tally:
    counts: Counter = field(default_factory=Counter)  # by claim and verdict
    wrong: list = field(default_factory=list)  # the sure sites that the machine code contradicts


def is_a_product(statement):
    return statement and statement.opcode.startswith(("mul.", "div.approx", "div.full"))


def judge_sum(statement, product_line, seen, code):
    """The claim, and whether the machine code bears it out: None if it does not show."""
    roles = {role for role, _ in seen} & {"add", "fma"}
    if not product_line:
        has_product = any(is_a_product(code.get(line)) for _, line in statement.sources)
        return "apart" if has_product else "no product", "fma" not in roles if roles else None
    fused = [number for number, line in statement.sources if line == product_line]
    rivals = [
        number
        for number, line in statement.sources
        if is_a_product(code.get(line)) and [number] != fused
    ]
    if len(rivals) != 1 or len(fused) != 1:
        return "fused", roles == {"fma"} if roles else None
    if roles != {"fma"}:
        return "fused, of two", False if roles else None
    # The product that is not fused is the addend.
    addends = {code[line].result for role, line in seen if role == "fma" and line in code}
    if fused[0] in addends:
        return "fused, of two", False
    return "fused, of two", True if rivals[0] in addends else None


def judge_approximation(statement, is_folded, line, seen, units):
    if is_folded:
        return "folded", all(role != "unit" for role, _ in seen)
    # ptxas computes a function of one argument once, whichever statements ask for it.
    return "not folded", line in units or unit_key(statement) in units


def unit_key(statement):
    name = statement.opcode.split(".")[0].replace("div", "rcp")
    return statement.function, name, statement.sources[-1][0]


def compare(ptx, architecture, folder):
    ptx = machine_code.tagged(ptx)
    code = machine_code.statements(ptx)
    entries = machine_code.kernels_with_sites(ptx, code)
    tally = Tally()
    if not entries:
        return tally
    instructions = machine_code.instructions(ptx, entries, architecture, folder)
    units = {line for line, seen in instructions.items() if any(r == "unit" for r, _ in seen)}
    units |= {unit_key(code[n]) for n in units if n in code and code[n].sources}

    (folder / "linted.ptx").write_text(ptx)
    findings = defaultdict(dict)
    for finding in report("lint", folder / "linted.ptx", status=None)["findings"]:
        findings[finding["line"]][finding["rule"]] = finding

    for line, statement in code.items():
        said, seen = findings[line], instructions[line]
        if FREE_SUM.match(statement.opcode):
            product_line = said.get("fusable", {}).get("product_line")
            claim, holds = judge_sum(statement, product_line, seen, code)
        elif APPROXIMATION.match(statement.opcode):
            is_folded = "of a constant" in said["approx"]["problem"]
            claim, holds = judge_approximation(statement, is_folded, line, seen, units)
        else:
            continue
        if "unsure-fusion" in said:
            claim = "unsure"
        elif holds is False:
            tally.wrong.append((line, statement.opcode, claim, seen))
        tally.counts[claim, {True: "agrees", False: "differs", None: "unseen"}[holds]] += 1
    return tally
