"""What `isa` and `lint` say about matrix instructions."""

import os
from pathlib import Path

import pytest

from suites.support.harness import on_test_driver, refusal, report, run

PTXAS = Path(os.environ.get("SAMEBITS_CUDA_BIN", "/usr/local/cuda/bin"), "ptxas")
MATRIX = ["*mma*", "*matrix*"]
PRODUCT = "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"


@pytest.mark.slow
@pytest.mark.parametrize("gpu", ["t4", "h100-sxm", "rtx-5090"])
def test_isa_runs_every_matrix_instruction_of_a_gpu(gpu):
    found = report("isa", *MATRIX, env=on_test_driver(gpus=gpu))
    assert found["exact"] == found["instructions"] > 60
    assert not found["hardware"]


def test_isa_names_the_operands_of_a_wrong_element():
    opcode = "mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32"
    (found,) = report("isa", opcode, env=on_test_driver("bit-flip"), status=1)["unequal"]
    assert (found["instruction"], found["compared"]) == (opcode, 8192)
    for mismatch in found["first_mismatches"]:
        *factors, c = (int(operand, 16) for operand in mismatch["operands"])
        d = c + sum(a * b for a, b in zip(factors[:16], factors[16:], strict=True))
        assert int(mismatch["emulator"], 16) == int(mismatch["device"], 16) ^ 1 == d % 2**32


@pytest.mark.parametrize("fault", ["bit-flip", "unwritten"])
def test_every_probe_of_a_layout_can_fail(fault):
    patterns = ["*matrix*", "wmma.load*", "wmma.store*", "wgmma*swizzle*"]
    found = report("isa", *patterns, env=on_test_driver(fault, gpus="h100-sxm"), status=1)
    assert found["failed"] == found["instructions"] > 80


def test_isa_says_what_has_no_rule():
    gb10 = on_test_driver(gpus="gb10")
    assert f"no rule is known for {PRODUCT}" in refusal("isa", PRODUCT, env=gb10, status=3)
    assert report("isa", PRODUCT, "movmatrix*", env=gb10)["unmodelled"] == [PRODUCT]
    assert "not compared" in run("isa", PRODUCT, "movmatrix*", env=gb10).stdout
    assert "on this GPU" in refusal("isa", "wgmma*", env=on_test_driver(), status=3)


@pytest.mark.parametrize(("target", "is_inferred"), [(75, True), (80, False), (120, True)])
def test_lint_notes_a_product_that_no_recording_covers(target, is_inferred):
    Path("product.ptx").write_text(f""".version 9.0
.target sm_{target}
.address_size 64
.visible .entry product() {{
  .reg .b32 %r<4>;
  {PRODUCT} {{%r0, %r1, %r2, %r3}}, {{%r0, %r1}}, {{%r2}}, {{%r0, %r1, %r2, %r3}};
}}""")
    found = report("lint", "product.ptx")["findings"]
    assert [(one["rule"], one["severity"], one["line"]) for one in found] == [
        ("inferred-product", "note", 6)
    ] * is_inferred


@pytest.mark.parametrize("multiply", ["mul.f32", "mul.rn.f32"])
@pytest.mark.parametrize("target", [90, 100, 120])
def test_lint_is_unsure_where_ptxas_fuses_a_multiply_into_c(target, multiply):
    Path("scaled.ptx").write_text(f""".version 9.0
.target sm_{target}
.address_size 64
.visible .entry scaled(.param .u64 out) {{
  .reg .b32 %r<4>; .reg .b64 %out;
  ld.param.u64 %out, [out]; ld.global.v4.b32 {{%r0, %r1, %r2, %r3}}, [%out];
  {multiply} %r3, %r3, %r2;
  mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32
      {{%r0, %r1, %r2, %r3}}, {{%r0, %r1, %r0, %r1}}, {{%r0, %r1}}, {{%r0, %r1, %r2, %r3}};
  st.global.v4.b32 [%out], {{%r0, %r1, %r2, %r3}};
}}""")

    def machine_code(fuses):
        run(f"-arch=sm_{target}", f"--fmad={fuses}", "scaled.ptx", "-o", "cubin", program=PTXAS)
        return run("-x.text.scaled", "cubin", program="readelf").stdout

    rules = [finding["rule"] for finding in report("lint", "scaled.ptx")["findings"]]
    assert ("unsure-fusion" in rules) == (machine_code("true") != machine_code("false"))
    assert ("unsure-fusion" in rules) == (target < 120 and multiply == "mul.f32")
