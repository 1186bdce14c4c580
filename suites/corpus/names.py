"""The names of the corpus's kernels. A family is all the instances of one template."""

import functools
import re
import subprocess
from pathlib import Path

# The corpus's own kernel, which stands in for CUTLASS's host code, and CUB's empty one.
NOT_COUNTED = {"host_side", "EmptyKernel"}


def demangled(entries: list[str]) -> list[str]:
    """Without the parameters."""
    command = ["c++filt", "--no-params", "--no-recurse-limit"]
    return subprocess.check_output(command, input="\n".join(entries), text=True).splitlines()


@functools.cache
def spellings(module: Path) -> dict[str, str]:
    """By the name in the PTX."""
    entries = re.findall(r"\.entry ([\w$]+)", module.read_text())
    return dict(zip(entries, demangled(entries), strict=True))


def entry_like(module: Path, pattern: str) -> str:
    """In the pattern, three dots stand for any text."""
    expression = re.compile(r"\b" + ".*".join(map(re.escape, pattern.split("..."))) + "$")
    found = [entry for entry, spelling in spellings(module).items() if expression.search(spelling)]
    assert len(found) == 1, f"{pattern} fits {len(found)} kernels of {module}"
    return found[0]


def family_of(spelling: str) -> str:
    return spelling.split("<")[0].split("::")[-1]
