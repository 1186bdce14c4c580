"""Takes Triton functions from their projects' files, without importing the projects."""

import ast
import contextlib
import functools
import sys
import types
from typing import Any

from suites.corpus.layout import SOURCES

FOLDERS = {"liger": SOURCES / "liger/liger_kernel/ops", "vllm-triton": SOURCES / "vllm/vllm"}

# What the files import, in so far as their kernels use it.
PRELUDE = """
import math
from collections.abc import Callable
from typing import Any
import triton
import triton.language as tl
from triton.language.extra import libdevice as tldevice
from triton.language.extra.libdevice import rsqrt, tanh
HAS_TRITON = True
RCP_LN2 = 1 / math.log(2)
class float8_info:
    min, max = -448.0, 448.0
"""


@functools.cache
def _module(project: str, file: str) -> types.ModuleType:
    path = FOLDERS[project] / file
    module = types.ModuleType(f"corpus:{project}/{file}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(PRELUDE, vars(module))
    for source in [FOLDERS[project] / "utils.py", path] if project == "liger" else [path]:
        for statement in ast.parse(source.read_text()).body:
            if isinstance(statement, ast.FunctionDef | ast.Assign | ast.AnnAssign):
                # A statement that needs one of the missing imports is host code.
                with contextlib.suppress(NameError):
                    exec(compile(ast.Module([statement], []), source, "exec"), vars(module))
    return module


def function(project: str, file: str, name: str) -> Any:
    """The `@triton.jit` function `name`, with the file's own text and line numbers."""
    return getattr(_module(project, file), name)
