#!/usr/bin/env python3
"""Prints the support table of docs/reference/ops.md: ci/support_table.py build/samebits"""

import itertools
import json
import subprocess
import sys
from pathlib import Path
from typing import Any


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
    for op in json.loads(subprocess.check_output([samebits, "list", "ops", "--json"]))["ops"]:
        *torch, paddle, deterministic = op["support"]
        cells = [
            f"`{op['name']}`",
            releases_text(torch),
            paddle["evidence"],
            deterministic["evidence"],
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(table(Path(sys.argv[1])), end="")
