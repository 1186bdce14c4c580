"""The builds of the frameworks that serve as oracles, and how each gets kernels that can run."""

import hashlib
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from suites.oracle import packages
from suites.oracle.calls import Call
from suites.oracle.layout import DIGESTS, HERE

PINNED = (
    "pytorch=2.3.1=cuda120*",
    "pytorch=2.5.1=cuda126_generic*",
    "pytorch=2.10.0=cuda129*",
    "torch==2.16.0",
    "paddlepaddle==3.3.1",
)

PYTORCH_HEADER_OPS = {
    *("uniform", "normal", "random", "randint", "exponential"),
    *("bernoulli", "geometric", "cauchy", "log_normal"),
}
PADDLE_HEADER_OPS = {"uniform", "normal", "random", "randint", "exponential"}

# headers/paddle_host.hpp stands in for these. The last three would bring in Eigen and glog, and the
# samplers use nothing of them.
PADDLE_HOST_HEADERS = (
    *("backends/gpu/gpu_context.h", "backends/gpu/gpu_info.h"),
    *("core/dense_tensor.h", "core/generator.h"),
    *("kernels/funcs/index_impl.cu.h", "kernels/primitive/functor_primitives.h", "core/enforce.h"),
)


def _compile(source: Path, home: Path, flags: list[str]) -> Path:
    text = b"".join(file.read_bytes() for file in sorted(source.parent.glob(source.stem + "*")))
    library = home / f"samplers-{hashlib.sha256(text).hexdigest()[:12]}.so"
    if not library.exists():
        print(f"compiling {source.name} against {home.name}", flush=True)
        command = ["nvcc", "-shared", "-cudart=shared", "-gencode=arch=compute_80,code=compute_80"]
        command += ["-std=c++20", "-w", "-Xcompiler=-fPIC", "--expt-relaxed-constexpr", *flags]
        subprocess.run([*command, source, "-o", library], check=True)
    return library


@dataclass(frozen=True)
class Build:
    """conda-forge's PyTorch, which ships PTX for all its kernels."""

    requirement: str
    package: str
    version: str

    origin = "conda-forge"
    worker = "pytorch"

    @property
    def name(self) -> str:
        return f"{self.origin}-{self.package}-{self.version}"

    @property
    def digests(self) -> Path:
        return DIGESTS / f"{self.name}.json"

    @property
    def rules(self) -> str:
        return "torch-" + ".".join(self.version.split(".")[:2])

    @property
    def source(self) -> str:
        return f"the PTX that conda-forge ships in {self.requirement}"

    def home(self) -> Path:
        has_build = self.requirement.count("=") == 2
        specification = self.requirement if has_build else f"{self.requirement}=cuda*"
        return packages.from_conda_forge(f"{self.package}-{self.version}", specification)

    def kernels(self) -> Path | None:
        """A library for the worker to load, if the package's own kernels cannot run."""
        return None

    def covers(self, call: Call) -> bool:
        return True


class Wheel(Build):
    """A package from PyPI, which has no PTX. Only what its headers hold can run."""

    origin = "headers"

    @property
    def source(self) -> str:
        return f"the headers of PyPI's {self.requirement}, compiled by nvcc"

    def home(self) -> Path:
        return packages.from_pypi(f"{self.package}-{self.version}", self.requirement)


class PyTorchWheel(Wheel):
    def kernels(self) -> Path:
        torch = packages.site_packages(self.home()) / "torch"
        # PyTorch builds with these, and its headers do not compile without them.
        macros = ["HALF_OPERATORS", "HALF_CONVERSIONS", "HALF2_OPERATORS", "BFLOAT16_CONVERSIONS"]
        flags = [f"-D__CUDA_NO_{macro}__" for macro in macros]
        flags += ["--expt-extended-lambda", f"-I{torch}/include", f"-L{torch}/lib"]
        flags += ["-lc10", "-lc10_cuda", "-ltorch_cpu", "-ltorch_cuda"]
        return _compile(HERE / "headers/pytorch.cu", self.home(), flags)

    def covers(self, call: Call) -> bool:
        """A cast, and a copy of a view with gaps, need kernels that are not in the headers."""
        needs_cast = "input" in call and call["dtype"] in ("f16", "bf16")
        needs_copy = call["name"].startswith(("gaps", "strided-input"))
        return call["op"] in PYTORCH_HEADER_OPS and not needs_cast and not needs_copy


class PaddleWheel(Wheel):
    worker = "paddle"

    @property
    def rules(self) -> str:
        return "paddle"

    def kernels(self) -> Path:
        replacements = self.home() / "replaced-headers"
        for name in PADDLE_HOST_HEADERS:
            header = replacements / "paddle/phi" / name
            header.parent.mkdir(parents=True, exist_ok=True)
            header.write_text(f'#include "{HERE}/headers/paddle_host.hpp"\n')
        paddle = packages.site_packages(self.home()) / "paddle"
        flags = ["-DPADDLE_WITH_CUDA", f"-I{replacements}", f"-I{paddle}/include"]
        flags += [f"-L{paddle}/libs", f"-Xlinker=-rpath={paddle}/libs", "-lcommon"]
        return _compile(HERE / "headers/paddle.cu", self.home(), flags)

    def covers(self, call: Call) -> bool:
        """Paddle's tensors are row-major, and the headers do not move bounds inwards."""
        is_plain = "strides" not in call and not call["name"].startswith(("unbounded", "wide"))
        return call["op"] in PADDLE_HEADER_OPS and is_plain


def parse_build(requirement: str) -> Build:
    for pattern, kind in (
        (r"(pytorch)=(\d+\.\d+\.\d+)(?:=[\w*]+)?", Build),
        (r"(torch)==(\d+\.\d+\.\d+)", PyTorchWheel),
        (r"(paddlepaddle)==(\d+\.\d+\.\d+)", PaddleWheel),
    ):
        if found := re.fullmatch(pattern, requirement):
            pinned = (one for one in PINNED if one.startswith(requirement + "="))
            return kind(next(pinned, requirement), found[1], found[2])
    raise ValueError(
        f"{requirement!r} is none of pytorch=X.Y.Z (conda-forge), torch==X.Y.Z and "
        "paddlepaddle==X.Y.Z (PyPI)"
    )
