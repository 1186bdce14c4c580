import pytest

from suites.installs.shell import (
    H100_TAIL,
    TOOLS,
    assert_has_the_commands_files,
    assert_needs_only_glibc,
    example,
    run,
    shell,
)

USE_THE_MODULE = """
import samebits
print(*samebits.Generator(1, gpu="h100-sxm").normal(9483264, part=slice(-3, None)), sep=", ")
assert samebits.check({"max": lambda call: call.input.max(0)}, "max/i32/axes=0/shape=37x130").ok
"""

COUNT_MULTIPROCESSORS = """
import ctypes
count = ctypes.c_int()
ctypes.CDLL("libcudart.so.13").cudaDeviceGetAttribute(ctypes.byref(count), 16, 0)
print(count.value)
"""


@pytest.mark.parametrize(
    ("heading", "before"),
    [
        ("From a wheel", '"$python" -m venv env\n. env/bin/activate\n'),
        ("With pip", ""),  # it installs the last commit, with the machine's own Python
    ],
    ids=["wheel", "git"],
)
def test_pip_gives_the_command_and_the_module(tmp_path, heading, before):
    script = before + example("guides/install.md", heading)
    printed = shell(script, tmp_path, python=TOOLS / "wheel/bin/python")
    assert "the digests in this executable" in printed
    assert "emulator (PTX emulator" in printed
    assert "PASSED" in printed
    assert H100_TAIL in printed

    env = tmp_path / "env"
    assert run(env / "bin/python", "-c", USE_THE_MODULE).stdout.strip() == H100_TAIL.strip("[]")
    (module,) = env.glob("lib/*/site-packages/samebits/_native*.so")
    assert_needs_only_glibc(module)
    assert_needs_only_glibc(env / "bin/samebits")
    assert_has_the_commands_files(env)
    # The script launches nothing, so nothing is checked.
    asks_the_driver = ["run", "--gpu=l4", "--", env / "bin/python", "-c", COUNT_MULTIPROCESSORS]
    assert run(env / "bin/samebits", *asks_the_driver, status=3).stdout == "58\n"
