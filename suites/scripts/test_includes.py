import pytest

from ci.check_includes import problems


@pytest.mark.parametrize(
    ("source", "include", "allowed"),
    [
        ("reference/a.hpp", "<cmath>", True),
        ("reference/a.hpp", "<fmt/core.h>", False),
        ("reference/a.hpp", '"harness/core/text.hpp"', False),
        ("kernels/cuda/a.cu", '"reference/philox.hpp"', False),
        ("kernels/cuda/a.cu", '"../../reference/philox.hpp"', False),
        ("kernels/cuda/a.cu", '"reference/sfu_tables.hpp"', False),
        ("kernels/simd/a.hpp", '"reference/sfu_tables.hpp"', True),
        ("kernels/simd/a.hpp", '"reference/sfu.hpp"', False),
        ("harness/frontends/cli/a.cpp", '"harness/core/text.hpp"', True),
        ("harness/core/a.cpp", '"harness/frontends/cli/console.hpp"', False),
        ("harness/gate/check/a.cpp", '"harness/emulator/emulator.hpp"', True),
        ("harness/gate/check/a.cpp", '"harness/emulator/ptx/syntax.hpp"', False),
        ("suites/support/a.cpp", '"harness/emulator/exec/memory.hpp"', False),
        ("suites/tests/a_test.cpp", '"harness/emulator/isa/floats.hpp"', False),
        ("suites/tests/emulator/a_test.cpp", '"harness/emulator/isa/floats.hpp"', True),
        ("harness/emulator/exec/a.cpp", '"harness/emulator/isa/warp.hpp"', True),
        ("harness/emulator/isa/fast/a.cpp", '"harness/emulator/exec/grid.hpp"', False),
        ("harness/emulator/emulator.hpp", '"harness/emulator/ptx/syntax.hpp"', False),
        ("harness/emulator/isa/a.cpp", '"kernels/simd/kernels.hpp"', False),
        ("harness/core/a.cpp", '"suites/tests/support.hpp"', False),
    ],
)
def test_direction(tmp_path, source, include, allowed):
    path = tmp_path / source
    path.parent.mkdir(parents=True)
    path.write_text(f"#include {include}\n")
    assert (list(problems(tmp_path)) == []) == allowed
