"""Asks a build for its calls under `samebits run`, and holds the answers to the reference."""

import hashlib
import json
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from suites.oracle.builds import Build
from suites.oracle.calls import CAPS, SMALL, Call, calls_for
from suites.oracle.layout import HERE, HOME, SAMEBITS

# The whole of each result is compared here. Of a larger one, CI checks the digest of the end.
MOST_STORED_WHOLE = 2**17
STORED_END = 2**13
DIGEST_DIGITS = 16

# In f64 and past two waves, the offset that a draw leaves differs between releases.
FIRST_DRAW = {"seed": 123, "elements": 2 * 256 * CAPS[SMALL] + 1}

SWEEP_AXES = {"op": "ops", "dtype": "dtypes", "cap": "caps", "shape": "shapes", "seed": "seeds"}
SWEEP_AXES |= {"offset": "offsets", "input": "inputs", "strides": "strides", "params": "params"}


class CouldNotRun(Exception):
    pass


@dataclass
class Survey:
    """Each call is in one of the lists, with its `sha256`, its `problem` or its `reason`."""

    rules: str
    equal: list[Call] = field(default_factory=list)
    different: list[Call] = field(default_factory=list)
    skipped: list[Call] = field(default_factory=list)
    launches: int = 0
    elements: int = 0
    state_round_trips: bool | None = None  # None if it was not tried


def samebits(*arguments: object) -> Any:
    command = [SAMEBITS, *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode > 1:
        raise CouldNotRun(done.stderr or done.stdout)
    return json.loads(done.stdout)


def _dtypes_under(rules: str) -> dict[str, list[str]]:
    return {
        op["name"]: next(entry["dtypes"] for entry in op["support"] if entry["rules"] == rules)
        for op in samebits("list", "ops")["ops"]
    }


def _export(calls: Sequence[Call], rules: str, folder: Path) -> list[dict[str, Any]]:
    """The exported case of each call."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    sweeps = [
        {"rules": [rules]} | {axis: [call[key]] for key, axis in SWEEP_AXES.items() if key in call}
        for call in calls
    ]
    (folder / "suite.json").write_text(json.dumps({"version": 1, "sweeps": sweeps}))
    samebits("cases", "export", folder, "--suite", folder / "suite.json")
    return list(json.loads((folder / "cases.json").read_text())["cases"])


def _run_worker(build: Build, gpu: str, folder: Path) -> int:
    """Returns the number of launches."""
    worker = [build.home() / "bin/python", "-B", HERE / "worker.py", build.worker, folder]
    worker += filter(None, [build.kernels()])
    run = [SAMEBITS, "run", "--gpu", gpu, "--no-races", "--report", folder / "run.json", "--"]
    done = subprocess.run([*run, *worker], stderr=subprocess.PIPE, text=True, check=False)
    (folder / "run.txt").write_text(done.stderr)
    if done.returncode != 0:
        raise CouldNotRun(f"`samebits run` exited with {done.returncode}:\n{done.stderr}")
    return int(json.loads((folder / "run.json").read_text())["launches"])


def _digest(array: np.ndarray) -> str:
    return hashlib.sha256(array.tobytes()).hexdigest()


def _stored_result(file: Path, call: Call, offset_after: int) -> dict[str, Any]:
    elements = np.load(file).reshape(-1)
    result: dict[str, Any] = {}
    if elements.size > MOST_STORED_WHOLE:
        result["slice"] = f"{elements.size - STORED_END}:{elements.size}"
        elements = elements[-STORED_END:]
    if call["op"] not in ("arange", "range", "linspace", "max"):
        result["offset_after"] = offset_after
    return result | {"sha256": _digest(elements)[:DIGEST_DIGITS]}


def _judge(pairs: Sequence[tuple[Call, dict[str, Any]]], folder: Path, survey: Survey) -> None:
    report = samebits("check", "--results", folder, "--exact")
    problems = {failure["case"]: failure["problem"] for failure in report["failures"]}
    survey.elements += report["compared_elements"]
    for call, case in pairs:
        file = folder / case["output"]["file"]
        notes = json.loads(file.with_suffix(".json").read_text())
        if case["name"] in problems:
            survey.different.append(call | {"problem": problems[case["name"]]})
        elif "skipped" in notes:
            survey.skipped.append(call | {"reason": notes["skipped"]})
        else:
            survey.equal.append(call | _stored_result(file, call, notes["offset_after"]))


def _prepare_round_trip(rules: str, folder: Path) -> None:
    folder.mkdir()
    (folder / "first.json").write_text(json.dumps(FIRST_DRAW))
    draw = ["uniform", "--dtype=f64", "--shape", FIRST_DRAW["elements"]]
    setting = ["--as", rules, "--gpu", SMALL, "--seed", FIRST_DRAW["seed"]]
    samebits("gen", *draw, *setting, "--state-out", folder / "ours.bin")


def _state_round_trips(rules: str, folder: Path) -> bool:
    """Whether each side, from the state that the other saved, draws what PyTorch drew next."""
    setting = ["--as", rules, "--gpu", SMALL, "--state-in", folder / "theirs.pth"]
    samebits("gen", "normal", "--shape=300", *setting, "-o", folder / "predicted.npy")
    names = ("continued", "resumed", "predicted")
    return len({_digest(np.load(folder / f"{name}.npy")) for name in names}) == 1


def survey_of(build: Build, rules: str | None = None, ops: Sequence[str] = ()) -> Survey:
    """Under the build's own rules and of every op, unless the arguments say otherwise."""
    rules = samebits("list", "rules", rules or build.rules)["rules"][0]["name"]
    dtypes = _dtypes_under(rules)
    calls = [call for call in calls_for(dtypes) if build.covers(call)]
    if unasked := set(ops) - {call["op"] for call in calls}:
        raise CouldNotRun(f"{build.name} has no calls of {', '.join(sorted(unasked))}")

    survey = Survey(rules)
    for gpu, cap in CAPS.items():
        chosen = [call for call in calls if call["cap"] == cap and (not ops or call["op"] in ops)]
        if not chosen:
            continue
        folder = HOME / "results" / build.name / gpu
        cases = _export(chosen, rules, folder)
        tries_state = gpu == SMALL and build.worker == "pytorch"
        if tries_state:
            _prepare_round_trip(rules, folder / "state")
        survey.launches += _run_worker(build, gpu, folder)
        _judge(list(zip(chosen, cases, strict=True)), folder, survey)
        if tries_state:
            survey.state_round_trips = _state_round_trips(rules, folder / "state")
    return survey
