"""The stand-in for CUDA's runtime and driver, through programs that know nothing of it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from suites.support.harness import BUILD, ROOT, run

PROGRAMS = BUILD / "suites/programs"
CARELESS = PROGRAMS / "careless"
THROUGH_DRIVER = (sys.executable, "-S", ROOT / "suites/fixtures/programs/through_driver.py")
CUDA_BIN = Path(os.environ["SAMEBITS_CUDA_BIN"])

FUSED, UNFUSED = "0x3a000400\n", "0x3a000000\n"  # 2^-11 + 2^-24, and 2^-11
HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"
KERNEL = """
.visible .entry square_less_one(.param .f32 a, .param .u64 .ptr .align 1 out)
{
  .reg .f32 %f<4>;
  .reg .b64 %rd<2>;
  ld.param.f32 %f1, [a];  // a } in a comment
  ld.param.u64 %rd1, [out];
  mul.f32 %f2, %f1, %f1;
  add.f32 %f3, %f2, 0fBF800000;
  st.global.f32 [%rd1], %f3;
  ret;
}
"""


def judge(*command, status=0, flags=()):
    done = run("run", "--report", "report.json", *flags, "--", *command, status=status)
    return {**json.loads(Path("report.json").read_text()), "stdout": done.stdout}


def refused(*command, flags=()):
    """The name and the reason of the only refusal."""
    (refusal,) = judge(*command, status=3, flags=flags)["refusals"]
    return refusal["name"], refusal["reason"]


def toolkit_library(pattern):
    found = sorted(CUDA_BIN.parent.glob(f"lib*/{pattern}"))
    if not found:
        pytest.skip(f"this toolkit has no {pattern}")
    return found[0]


def fat_binary(text, *options):
    Path("module.ptx").write_text(text)
    images = "--image3=kind=ptx,sm=80,file=module.ptx"
    subprocess.run([CUDA_BIN / "fatbinary", "--create=image", "-64", *options, images], check=True)
    return Path("image")


def cubin(*options):
    Path("module.ptx").write_text(HEADER + KERNEL)
    command = [CUDA_BIN / "ptxas", "-arch=sm_80", *options, "module.ptx", "-o", "image"]
    subprocess.run(command, check=True)
    return Path("image")


@pytest.mark.slow
def test_thrust_and_cub_pass_unedited():
    report = judge(PROGRAMS / "algorithms", flags=("--gpu", "a100,l4"))
    assert report["stdout"].count(": right\n") == 6
    assert report["equal"]


@pytest.mark.slow
def test_look_back_scans_end_when_blocks_run_backwards():
    assert judge(PROGRAMS / "algorithms", flags=("--orders", 3, "--no-races"))["equal"]


def test_a_catch2_program_passes_unedited():
    report = judge(PROGRAMS / "runtime_tests")
    assert re.search(r"All tests passed \(\d+ assertions in 9 test cases\)", report["stdout"])


@pytest.mark.parametrize(
    ("gpu", "architecture", "multiprocessors"),
    [("t4", 80, 40), ("a100", 80, 108), ("l4", 80, 58), ("h100-sxm", 90, 132), ("b200", 90, 148)],
)
def test_the_capability_is_that_of_the_ptx_and_the_size_that_of_the_gpu(
    gpu, architecture, multiprocessors
):
    report = judge(CARELESS, "describe", flags=("--gpu", gpu))
    words = f"ran {architecture}, ptx {architecture}, device {architecture}, {multiprocessors} SMs"
    assert report["stdout"].startswith(words)
    assert any("compute capability" in note for note in report["notes"]) == (
        gpu not in ("a100", "h100-sxm")
    )


@pytest.mark.parametrize("program", ["careless", "careless_relocatable"])
def test_a_kernel_prints_when_the_host_waits(program):
    assert judge(PROGRAMS / program, "print")["stdout"] == "before\ndevice\nafter\ncudaSuccess\n"


def test_the_device_outlasts_the_programs_exit_handlers():
    assert judge(CARELESS, "exit-late")["stdout"] == "cudaSuccess\ndevice\n80\n"


@pytest.mark.parametrize(
    ("task", "code", "words"),
    [
        ("long-copy", "InvalidValue", "8 bytes at offset 0 of a device allocation of 4 bytes"),
        ("long-fill", "InvalidValue", "8 bytes at offset 0 of a device allocation of 4 bytes"),
        ("swapped-copy", "InvalidValue", "host address, where device memory is needed"),
        ("to-symbol", "InvalidMemcpyDirection", "puts the variable on the host"),
        ("from-symbol", "InvalidMemcpyDirection", "puts the variable on the host"),
        ("peer-copy", "InvalidDevice", "there is no device 1"),
        ("hint-stream", "InvalidResourceHandle", "the stream was never created, or is destroyed"),
        ("hint-memory", "InvalidValue", "the memory is not managed"),
        ("hint-device", "InvalidDevice", "there is no device 7"),
        ("hint-flags", "InvalidValue", "a prefetch has no flags"),
        ("hint-advice", "InvalidDevice", "there is no device 7"),
        ("hint-attach", "InvalidValue", "only a whole allocation"),
        ("hint-cache", "InvalidValue", "no such cache preference"),
        ("call-in-callback", "NotPermitted", "may not call CUDA"),
        ("assert", "Assert", "an assertion failed: value == 0"),
        ("double-free", "InvalidValue", "already freed"),
        ("dead-stream", "InvalidResourceHandle", "the stream was never created, or is destroyed"),
        ("large-block", "InvalidConfiguration", "cannot launch blocks of 65x1x1"),
        ("much-shared", "InvalidValue", "its attribute allows 49,152"),
        ("pinned-overrun", "IllegalAddress", "offset 4 of a host allocation of 4 bytes"),
    ],
)
def test_a_fault_counts_though_the_program_ignores_it(task, code, words):
    report = judge(CARELESS, task, status=1)
    assert report["stdout"].endswith(f"cudaError{code}\n")
    (finding,) = report["findings"]
    assert finding["kind"] == "fault"
    assert words in finding["problem"]


@pytest.mark.parametrize(
    ("task", "code", "words"),
    [
        ("mislabelled-copy", "cudaSuccess", "named the host for device memory"),
        ("overlapping-copy", "cudaSuccess", "overlapped"),
        ("second-device", "cudaErrorInvalidDevice", "asked for device 1"),
    ],
)
def test_what_a_gpu_tolerates_is_only_noted(task, code, words):
    report = judge(CARELESS, task, flags=("--gpu", "a100"))
    assert report["stdout"] == f"{code}\n"
    (note,) = report["notes"]
    assert words in note


def test_pinned_memory_is_poisoned_but_need_not_all_be_used():
    (finding,) = judge(CARELESS, "unwritten-pinned", flags=("--orders", 3), status=1)["findings"]
    assert finding["kind"] == "unwritten-memory"
    assert judge(CARELESS, "part-of-pinned", flags=("--orders", 3))["equal"]


def test_managed_and_pinned_memory_have_the_same_addresses_in_every_run():
    report = judge(CARELESS, "print-pointers", flags=("--orders", 3))
    assert report["equal"]
    assert report["stdout"].count("0x") == 2


@pytest.mark.slow
def test_a_kernel_that_passes_the_step_limit_is_refused_but_a_deadlock_is_a_fault():
    def load(loop, status):
        Path("image").write_text(HEADER + KERNEL.replace("ret;", f"again: {loop} bra again;"))
        return judge(*THROUGH_DRIVER, "load", "image", flags=("--no-races",), status=status)

    report = load("add.f32 %f1, %f1, %f1;" * 100, status=3)
    assert report["findings"] == []
    assert "limit of 268,435,456 steps" in report["refusals"][0]["reason"]
    report = load("ld.volatile.global.f32 %f1, [%rd1];", status=1)
    assert "deadlock" in report["findings"][0]["problem"]


@pytest.mark.parametrize(
    ("command", "name", "way_out"),
    [
        ((CARELESS, "graph"), "cudaStreamBeginCapture", "Launch the work directly"),
        ((CARELESS, "cluster"), "tell_architecture", "Launch it without them"),
        ((PROGRAMS / "careless_without_ptx",), "careless_without_ptx", "code=compute_80"),
        ((PROGRAMS / "careless_static",), "careless_static", "-cudart shared"),
        (("env", PROGRAMS / "careless_static"), "careless_static", "-cudart shared"),
    ],
)
def test_a_refusal_counts_though_the_program_ignores_it(command, name, way_out):
    found, reason = refused(*command)
    assert found.endswith(name)
    assert way_out in reason


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "file", "function"),
    [("cuBLAS", "libcublas.so.*", "cublasCreate_v2"), ("cuDNN", "libcudnn.so.*", "cudnnCreate")],
)
def test_closed_libraries_are_refused_by_name(name, file, function):
    assert refused(*THROUGH_DRIVER, "create_handle", toolkit_library(file), function)[0] == name


def test_a_child_has_a_device_of_its_own_unless_it_is_forked_too_late():
    report = judge(CARELESS, "fork-first")
    assert (report["launches"], report["stdout"]) == (2, "child: cudaSuccess\ncudaSuccess\n")
    assert judge("sh", "-c", '"$0" && "$0"', CARELESS)["launches"] == 2
    report = judge(CARELESS, "fork-later", status=1)
    assert report["stdout"].startswith("child: cudaErrorInitializationError")
    assert "forked" in report["findings"][0]["problem"]


@pytest.mark.slow
def test_memory_does_not_grow_with_the_launches():
    def peak_kib(launches):
        return int(judge(CARELESS, "repeat", launches)["stdout"].split()[1])

    assert peak_kib(10_000) < peak_kib(100) + 500


@pytest.mark.parametrize(
    ("mode", "flag"),
    [("none", 0), ("speed", 0x2000), ("size", 0x8000)],
    ids=["plain", "lz4", "zstd"],
)
def test_every_packing_of_a_fat_binary_is_read(mode, flag):
    image = fat_binary(HEADER + KERNEL, f"--compress-mode={mode}")
    assert int.from_bytes(image.read_bytes()[56:64], "little") & 0xA000 == flag
    assert judge(*THROUGH_DRIVER, "load", image)["stdout"] == FUSED


@pytest.mark.parametrize(
    ("make", "bits"),
    [
        (lambda: fat_binary(HEADER + KERNEL, "--cmdline=--fmad false"), UNFUSED),
        (lambda: fat_binary(HEADER + KERNEL, "--cmdline=-O0"), UNFUSED),
        (lambda: cubin("-lineinfo"), FUSED),
        (lambda: cubin("-lineinfo", "--fmad=false"), UNFUSED),
    ],
)
def test_the_options_that_an_image_records_for_ptxas_are_obeyed(make, bits):
    assert judge(*THROUGH_DRIVER, "load", make())["stdout"] == bits


@pytest.mark.parametrize(
    ("machine_code", "ptx", "gpu", "is_noted"),
    [
        ("90a", "90", "h100-sxm", True),
        ("90a", "90a", "h100-sxm", False),
        ("90a", "90", "b200", False),
        ("86", "80", "l4", True),
        ("86", "80", "a100", False),
        ("100f", "100", "b200", True),
    ],
)
def test_machine_code_that_a_gpu_would_prefer_is_noted(machine_code, ptx, gpu, is_noted):
    header = HEADER.replace("8.0", "8.8").replace("sm_80", f"sm_{ptx}")
    Path("module.ptx").write_text(header + KERNEL)
    ptxas = [CUDA_BIN / "ptxas", f"-arch=sm_{machine_code}", "module.ptx", "-o", "cubin"]
    subprocess.run(ptxas, check=True)
    images = [f"kind=elf,sm={machine_code},file=cubin", f"kind=ptx,sm={ptx},file=module.ptx"]
    options = ["--create=image", "-64", *(f"--image3={image}" for image in images)]
    subprocess.run([CUDA_BIN / "fatbinary", *options], check=True)
    notes = judge(*THROUGH_DRIVER, "load", "image", flags=("--gpu", gpu))["notes"]
    words = f"machine code for sm_{machine_code}. The emulator ran its PTX for sm_{ptx},"
    assert [words in note for note in notes] == [True] * is_noted


def test_only_the_launched_kernel_is_parsed_and_it_keeps_its_line_numbers():
    others = "".join(f'.entry k{i}() {{\n {{ no PTX "}}" /* }} */ }}\n}}\n' for i in range(1000))
    text = HEADER + others + KERNEL.replace("[%rd1]", "[%rd1+4]") + others.replace(" k", " l")
    Path("image").write_text(text)
    line = text[: text.index("st.global")].count("\n") + 1
    (finding,) = judge(*THROUGH_DRIVER, "load", "image", status=1)["findings"]
    assert f"PTX line {line} " in finding["problem"]


def test_the_driver_has_libraries_fills_and_occupancy():
    Path("image").write_text(HEADER + ".global .u32 words[6] = {1, 2, 3, 4, 5, 6};" + KERNEL)
    report = judge(*THROUGH_DRIVER, "use_a_library", "image", flags=("--gpu", "l4"))
    # Two blocks of 768 fill the 1,536 threads of each of 58 SMs.
    assert report["stdout"] == "102abcd 1020304 102abcd eeeeee04 40400000 6 116 768\n"


def test_images_that_cannot_run_are_refused():
    assert "-lineinfo" in refused(*THROUGH_DRIVER, "load", cubin())[1]
    image = fat_binary(HEADER + KERNEL, "--compress-mode=size")
    assert "Name a newer GPU" in refused(*THROUGH_DRIVER, "load", image, flags=("--gpu", "t4"))[1]
    whole = image.read_bytes()
    for at, damage, words in [
        (20, bytes(4), "an entry's header has 0 bytes"),
        (24, b"\xff" * 8, "the binary is damaged"),
        (72, b"\xff" * 8, "at most 536,870,912 bytes"),
        (72, b"\x01" + bytes(7), "do not unpack to 1 bytes"),
        (0, b"text", "neither a fat binary"),
    ]:
        image.write_bytes(whole[:at] + damage + whole[at + len(damage) :])
        assert words in refused(*THROUGH_DRIVER, "load", image)[1]


@pytest.mark.slow
@pytest.mark.parametrize(("options", "bits"), [((), FUSED), (("--fmad=false",), UNFUSED)])
def test_nvrtc_gives_ptx_for_a_cubin(options, bits):
    source = """extern "C" __global__ void square_less_one(float a, float* out) {
                  asm("{ .reg .f32 p; mul.f32 p, %1, %1; add.f32 %0, p, 0fBF800000; }"
                      : "=f"(*out) : "f"(a));
                }"""
    nvrtc = toolkit_library("libnvrtc.so.*")
    report = judge(*THROUGH_DRIVER, "compile_and_load", nvrtc, source, "-arch=sm_80", *options)
    assert report["stdout"] == bits


def test_cuda_12_gets_its_own_version_and_layout():
    report = judge(*THROUGH_DRIVER, "describe_as_cuda_12", status=3)  # it launches nothing
    assert report["stdout"] == f"12\n13\n8 108 2048 {163 << 10} 1 -1\n"


def test_cuda_12_names_a_device_in_its_hints():
    assert judge(*THROUGH_DRIVER, "hint_as_cuda_12", status=1)["stdout"] == "0 0 101\n" * 6


@pytest.mark.parametrize("name", ["libcuda.so", "libcudart.so"])
def test_dlopen_finds_it_without_a_version(name):
    assert judge(*THROUGH_DRIVER, "open_by_name", name, status=3)["stdout"] == "True\n"


def test_a_program_may_watch_the_drivers_log():
    report = judge(*THROUGH_DRIVER, "watch_log", status=3)  # it launches nothing
    assert report["refusals"] == []
    assert report["stdout"] == "cuLogsRegisterCallback: 1\n"


def exported(library):
    lines = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True).splitlines()
    return {name.split("@")[0] for _, kind, name in map(str.split, lines) if kind != "A"}


@pytest.mark.parametrize("real", ["libcudart.so.13", "stubs/libcuda.so"])
def test_it_has_every_symbol_of_nvidias_libraries_and_no_other_kind(real):
    ours = exported(BUILD / "libsamebits_stand_in.so")
    assert exported(toolkit_library(real)) - ours == set()
    assert {name for name in ours if not re.match("cu|__cuda|nvrtc|__odr_asan", name)} == set()
