#!/usr/bin/env python3
"""Prints the support table of docs/reference/ops.md: ci/support_table.py build/samebits

With --update after the executable, it rewrites that table and the schema's list of ops instead.
"""

import itertools
import json
import re
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any

DOCS = Path(__file__).resolve().parents[1] / "docs"


def listed_ops(samebits: Path) -> list[dict[str, Any]]:
    return list(json.loads(subprocess.check_output([samebits, "list", "ops", "--json"]))["ops"])


def releases_text(support: list[dict[str, Any]]) -> str:
    """Neighbouring releases with the same evidence are one range."""
    runs = [
        (evidence, [entry["rules"].removeprefix("torch-") for entry in entries])
        for evidence, entries in itertools.groupby(support, key=lambda entry: entry["evidence"])
    ]
    if len(runs) == 1:
        return str(runs[0][0])
    return "; ".join(
        f"{' to '.join(dict.fromkeys([names[0], names[-1]]))} {evidence}"
        for evidence, names in runs
    )


def table(samebits: Path) -> str:
    lines = ["| Op | PyTorch | `paddle` | `paddle-deterministic` |", "|---|---|---|---|"]
    for op in listed_ops(samebits):
        *torch, paddle, deterministic = op["support"]
        cells = [
            f"`{op['name']}`",
            releases_text(torch),
            paddle["evidence"],
            deterministic["evidence"],
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def rewrite(file: Path, pattern: str, replacement: str) -> None:
    text, count = re.subn(pattern, replacement, file.read_text())
    if count != 1:
        sys.exit(f"{file} has {count} matches of {pattern}")
    file.write_text(text)


def update(samebits: Path) -> None:
    rewrite(DOCS / "reference/ops.md", r"\| Op \| PyTorch (.+\n)+", table(samebits))
    names = ", ".join(json.dumps(op["name"]) for op in listed_ops(samebits))
    lines = textwrap.indent(textwrap.fill(names, 92), " " * 8)
    rewrite(DOCS / "suite.schema.json", r'("op": \{\s*"enum": \[)[^]]*', f"\\1\n{lines}\n      ")


if __name__ == "__main__":
    if sys.argv[2:] == ["--update"]:
        update(Path(sys.argv[1]).resolve())
    else:
        print(table(Path(sys.argv[1])), end="")
