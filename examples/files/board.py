#!/usr/bin/env python3
"""Stands in for a board: answers an export's cases of `max` and `arange` with NumPy."""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Case = dict[str, Any]


def compute(case: Case, folder: Path, faulty: bool) -> NDArray[Any] | None:
    params = case["params"]
    if case["op"] == "max" and case["dtype"] != "bf16":
        values = np.load(folder / case["input"]["file"])
        axes = tuple(params.get("axes", [])) if values.ndim > 0 else ()
        # Starting from zero is the classic mistake: it hides a row of negative numbers.
        start = {"initial": 0} if faulty else {}
        return np.asarray(values.max(axes or None, keepdims=params["keepdim"], **start))
    if case["op"] == "arange" and case["dtype"] == "i64":
        first, end = case["slice"] or (0, case["output"]["shape"][0])
        return int(params["start"]) + int(params["step"]) * np.arange(first, end, dtype=np.int64)
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what `samebits cases export` wrote")
    parser.add_argument("--faulty", action="store_true", help="put a bug into max")
    arguments = parser.parse_args()
    folder = arguments.folder

    about = {"name": f"NumPy {np.__version__}", "has_nvidia_special_functions": False}
    (folder / "results/about.json").write_text(json.dumps(about))
    for case in json.loads((folder / "cases.json").read_text())["cases"]:
        path = folder / case["output"]["file"]
        if (result := compute(case, folder, arguments.faulty)) is not None:
            np.save(path, result)
        else:
            path.with_suffix(".json").write_text(json.dumps({"skipped": "the board lacks them"}))


if __name__ == "__main__":
    main()
