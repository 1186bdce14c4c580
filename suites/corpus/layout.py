"""Where `ci/corpus` keeps the corpus. SAMEBITS_CORPUS names another folder."""

import os
from pathlib import Path

from suites.support.harness import ROOT

CORPUS = Path(os.environ.get("SAMEBITS_CORPUS", ROOT / "build/corpus")).resolve()
SOURCES = CORPUS / "src"
PTX = CORPUS / "ptx"


def modules() -> list[Path]:
    """Every PTX file of the corpus. Its folder has the name of its project."""
    found = sorted(PTX.glob("*/*.ptx"))
    if not found:
        raise FileNotFoundError(f"{PTX} holds no kernels: run ci/corpus")
    return found
