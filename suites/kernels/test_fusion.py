"""The emulator reads PTX, so a multiply and an add that ptxas fused later would go unseen."""

import os
import re
from pathlib import Path

import pytest

from suites.support.harness import BUILD, ROOT, run

PTXAS = Path(os.environ.get("SAMEBITS_CUDA_BIN", "/usr/local/cuda/bin"), "ptxas")

FUSABLE = """.version 9.0
.target sm_75
.address_size 64
.visible .entry square_minus(.param .u64 address) {
  .reg .f32 %f<4>; .reg .b64 %rd;
  ld.param.u64 %rd, [address];
  ld.global.v2.f32 {%f0, %f1}, [%rd];
  mul.f32 %f2, %f0, %f0;
  sub.f32 %f3, %f2, %f1;
  st.global.f32 [%rd], %f3;
  ret;
}
"""


def assemble(ptx, architecture, fuse, folder):
    cubin = folder / f"{fuse}.cubin"
    run(f"-arch={architecture}", f"--fmad={fuse}", ptx, "-o", cubin, program=PTXAS)
    return cubin


def machine_code(cubin):
    sections = re.findall(r" (\.text\.\w+)", run("-SW", cubin, program="readelf").stdout)
    assert sections
    return run(*(f"-x{name}" for name in sections), cubin, program="readelf").stdout


def fuses(ptx, architecture, folder, built=None):
    """`built` is the build's own machine code, for which ptxas was allowed to fuse."""
    allowed = built or assemble(ptx, architecture, "true", folder)
    return machine_code(allowed) != machine_code(assemble(ptx, architecture, "false", folder))


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90", "sm_120"])
@pytest.mark.parametrize("module", sorted(path.stem for path in ROOT.glob("kernels/cuda/*.cu")))
def test_ptxas_finds_nothing_to_fuse(module, architecture, tmp_path):
    stem = f"{module}.sm_75" if architecture == "sm_75" else module
    built = BUILD / f"kernels/{module}.{architecture}.cubin"
    ptx = BUILD / f"kernels/{stem}.ptx"
    assert not fuses(ptx, architecture, tmp_path, built if built.exists() else None)


def test_a_fusion_would_be_noticed(tmp_path):
    (tmp_path / "fusable.ptx").write_text(FUSABLE)
    assert fuses(tmp_path / "fusable.ptx", "sm_90", tmp_path)
