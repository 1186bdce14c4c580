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


def machine_code(ptx, architecture, fuse, folder):
    cubin = folder / "kernel.cubin"
    run(f"-arch={architecture}", f"--fmad={fuse}", ptx, "-o", cubin, program=PTXAS)
    sections = re.findall(r" (\.text\.\w+)", run("-SW", cubin, program="readelf").stdout)
    assert sections
    return run(*(f"-x{name}" for name in sections), cubin, program="readelf").stdout


def fuses(ptx, architecture, folder):
    allowed, forbidden = (machine_code(ptx, architecture, on, folder) for on in ("true", "false"))
    return allowed != forbidden


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90", "sm_120"])
@pytest.mark.parametrize("module", sorted(path.stem for path in ROOT.glob("kernels/cuda/*.cu")))
def test_ptxas_finds_nothing_to_fuse(module, architecture, tmp_path):
    stem = f"{module}.sm_75" if architecture == "sm_75" else module
    assert not fuses(BUILD / f"kernels/{stem}.ptx", architecture, tmp_path)


def test_a_fusion_would_be_noticed(tmp_path):
    (tmp_path / "fusable.ptx").write_text(FUSABLE)
    assert fuses(tmp_path / "fusable.ptx", "sm_90", tmp_path)
