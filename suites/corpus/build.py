"""Compiles the corpus to PTX, each project with its own flags. What exists is kept.

python -m suites.corpus.build [MODULE...]    # such as ggml/ggml_core
"""

import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from suites.corpus.layout import CORPUS, PTX, SOURCES
from suites.corpus.packages import fetch

UNITS = Path(__file__).parent / "units"
RELEASE = ["-O3", "-DNDEBUG"]

VLLM_FILES = [
    "activation_kernels.cu",
    "attention/merge_attn_states.cu",
    "layernorm_kernels.cu",
    "pos_encoding_kernels.cu",
    "quantization/awq/gemm_kernels.cu",
    "quantization/w8a8/int8/scaled_quant.cu",
]


def ggml_flags() -> list[str]:
    root = fetch("ggml")
    source = root / "src/ggml-cuda/mmvq.cu"
    kernels, _ = source.read_text().split("static void mul_mat_vec_q_switch_type(", maxsplit=1)
    generated = CORPUS / "include"
    generated.mkdir(exist_ok=True)
    (generated / "mmvq_kernels.cuh").write_text(f'#line 1 "{source}"\n{kernels}')
    folders = [root / "include", root / "src", source.parent, generated]
    return ["-std=c++17", *RELEASE, "-use_fast_math", "-extended-lambda", *includes(*folders)]


def vllm_flags() -> list[str]:
    return [
        *["-std=c++20", *RELEASE, "--expt-relaxed-constexpr", "--expt-extended-lambda"],
        *["-DENABLE_FP8", "-DUSE_CUDA", "-DTORCH_TARGET_VERSION=0x020B000000000000ULL"],
        *includes(fetch("vllm") / "csrc", fetch("torch") / "torch/include"),
    ]


def cutlass_flags() -> list[str]:
    headers = fetch("flashinfer") / "flashinfer/data/cutlass/include"
    return ["-std=c++17", *RELEASE, "--expt-relaxed-constexpr", *includes(headers)]


def flashinfer_flags() -> list[str]:
    root = fetch("flashinfer") / "flashinfer/data"
    cccl = [root / "cccl" / folder for folder in ("cub", "libcudacxx/include", "thrust")]
    return [
        *cutlass_flags(),
        *["-use_fast_math", "-DFLASHINFER_ENABLE_F16", "-DFLASHINFER_ENABLE_BF16"],
        *includes(root / "include", *cccl),
    ]


def toolkit_flags() -> list[str]:
    return ["-std=c++17"]


def includes(*folders: Path) -> list[str]:
    return [f"-I{folder}" for folder in folders]


FLAGS: dict[str, Callable[[], list[str]]] = {
    "cub": toolkit_flags,
    "curand": toolkit_flags,
    "cutlass": cutlass_flags,
    "flashinfer": flashinfer_flags,
    "ggml": ggml_flags,
    "vllm": vllm_flags,
}


def cuda_sources() -> dict[str, Path]:
    """By module. vLLM's files instantiate their own kernels, and the rest have a unit for that."""
    units = {f"{unit.parent.name}/{unit.stem}": unit for unit in sorted(UNITS.glob("*/*.cu"))}
    return units | {f"vllm/{Path(file).stem}": SOURCES / "vllm/csrc" / file for file in VLLM_FILES}


def is_wanted(module: str) -> bool:
    return module in (sys.argv[1:] or [module]) and not (PTX / f"{module}.ptx").exists()


def store(module: str, text: str) -> None:
    partial = PTX / f"{module}.partial"
    partial.parent.mkdir(parents=True, exist_ok=True)
    partial.write_text(text)
    partial.rename(PTX / f"{module}.ptx")
    print(f"compiled {module}", flush=True)


def build_cuda() -> None:
    sources = {module: file for module, file in cuda_sources().items() if is_wanted(module)}
    flags = {project: FLAGS[project]() for project in {Path(m).parent.name for m in sources}}

    def compile_module(module: str) -> None:
        command = ["nvcc", "-ptx", "-arch=compute_80", "-lineinfo", "-w", "-o", "-"]
        command += [*flags[Path(module).parent.name], str(sources[module])]
        store(module, subprocess.check_output(command, text=True))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(compile_module, sources))


def build_triton() -> None:
    from suites.corpus.triton_families import FAMILIES

    for family in FAMILIES:
        fetch("liger" if family.project == "liger" else "vllm")
        if is_wanted(family.module):
            store(family.module, family.ptx())


if __name__ == "__main__":
    build_cuda()
    build_triton()
