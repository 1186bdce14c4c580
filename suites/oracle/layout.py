"""Where the oracle's files are. ci/oracle sets the variables."""

import os
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
HOME = Path(os.environ.get("SAMEBITS_ORACLE", ROOT / "build/oracle")).resolve()
SAMEBITS = Path(os.environ.get("SAMEBITS_BUILD", ROOT / "build")).resolve() / "samebits"
DIGESTS = ROOT / "golden/binaries"
