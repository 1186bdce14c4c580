"""Holds `identify` to what a framework really prints."""

import subprocess

import numpy as np

from suites.frameworks.agreement import PROGRAM

CALL = ["randn", "--seed", "3", "--shape", "260,200"]

# Each gives the flag, and the text that a user would paste after it.
PASTES = {
    "whole": lambda x: ("--values", repr(x)),
    "first rows": lambda x: ("--values", str(x[:230])),
    "last rows": lambda x: ("--tail", str(x[-25:])),
    "corner": lambda x: ("--tail", str(x[-2:, -3:])),
    "flat slice": lambda x: ("--head", str(x.flatten()[:2000])),
    "scalar": lambda x: ("--tail", str(x[-1, -1])),
    "list of scalars": lambda x: ("--tail", str(list(x[-1, -3:]))),
    "tuple of rows": lambda x: ("--head", str((x[0], x[1]))),
    "rows in a loop": lambda x: ("--tail", "\n".join(f"{i} {x[i]}" for i in (258, 259))),
    "with its shape": lambda x: ("--values", f"{x.shape} {x} {x.dtype}"),
    "log": lambda x: ("--values", "\n".join(f"[rank0]: {line}" for line in str(x).splitlines())),
    "NumPy": lambda x: ("--values", repr(np.array(x.tolist())[:230])),
}


def check_paste(name, dtype, from_numpy, folder):
    """The paste fits, and stops fitting once the values at the end that it shows are changed."""
    path = folder / "drawn.npy"
    command = [PROGRAM, "gen", *CALL, "--dtype", dtype, "--gpu", "t4", "-o", path]
    subprocess.run(command, check=True, capture_output=True)
    drawn = np.load(path)
    changed = drawn.copy()
    changed[0, 1] = changed[-1, -1] = 7
    for values, status in ((drawn, 0), (changed, 1)):
        flag, text = PASTES[name](from_numpy(values))
        flags = ["--dtype", dtype] if name == "NumPy" else []
        command = [PROGRAM, "identify", *CALL, *flags, f"{flag}={text}"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == status, (text, done.stdout, done.stderr)
