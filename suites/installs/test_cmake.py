"""cmake --install, the CPack tarball, and a user's Catch2 tests against them."""

import json
import subprocess

import pytest

from suites.installs.shell import (
    TOOLS,
    assert_checks_and_predicts,
    assert_has_the_commands_files,
    build_in_a_copy,
    example,
    run,
    shell,
)
from suites.support.manual import examples


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return build_in_a_copy(tmp_path_factory.mktemp("cmake"), "With CMake")


@pytest.fixture(scope="module")
def unpacked(installed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tarball")
    (tarball,) = installed.parent.glob("samebits-*-linux-*.tar.gz")
    subprocess.run(["tar", "-xf", tarball, "-C", folder], check=True)
    (prefix,) = folder.iterdir()
    return prefix


def files_in(prefix):
    return {path.relative_to(prefix) for path in prefix.rglob("*") if path.is_file()}


def test_the_installed_command(installed):
    assert assert_checks_and_predicts(installed / "bin/samebits")["backend"] == "emulator"
    assert_has_the_commands_files(installed)


def test_the_tarball_holds_the_same_and_names_no_path_of_this_machine(installed, unpacked):
    assert files_in(unpacked) == files_in(installed)
    assert_checks_and_predicts(unpacked / "bin/samebits", "uniform")
    (config,) = unpacked.glob("lib*/cmake/samebits/samebitsConfig.cmake")
    assert ";/" not in config.read_text()
    assert str(installed.parent) not in config.read_text()


def catch2_settings(version):
    """conda-forge's version 3 is built against its own libstdc++."""
    home = TOOLS / "catch2-3"
    if version == "the machine's":
        return {}
    if not home.exists():
        pytest.skip("Catch2 3 comes from conda-forge, and there is no conda")
    return {"Catch2_ROOT": home, "LDFLAGS": f"-L{home}/lib -Wl,-rpath,{home}/lib"}


@pytest.mark.parametrize(
    ("version", "package"), [("the machine's", "installed"), ("3", "unpacked")]
)
def test_the_catch2_example(request, tmp_path, version, package):
    prefix = request.getfixturevalue(package)
    script = example("guides/cpp-tests.md", "The example")
    strict = "-Wall -Wextra -Werror"
    printed = shell(script, tmp_path, prefix=prefix, CXXFLAGS=strict, **catch2_settings(version))
    assert "0 tests failed out of 2" in printed
    if version == "3":
        assert "Catch2 v3" in run("example/correct", "--help").stdout

    report = subprocess.run(["example/faulty"], capture_output=True, text=True, check=False).stdout
    # Catch2 breaks long lines, and each version in other places.
    squeezed = "".join(report.split())
    (shown,) = examples("guides/cpp-tests.md", "text")
    for line in shown.splitlines():
        assert "".join(line.split()).removesuffix("...") in squeezed
    assert "assertions:4|1passed|3failed" in squeezed


OWN_GOLDEN_PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(own LANGUAGES CXX)
find_package(samebits REQUIRED)
add_executable(own own.cpp)
set_target_properties(own PROPERTIES CXX_STANDARD 17)
target_link_libraries(own PRIVATE samebits::samebits)
add_custom_target(goldens ALL samebits::command golden update --suite ../s.json --golden ../g)
"""
OWN_GOLDEN_PROGRAM = """
#include <iostream>
#include <samebits/expected.hpp>
using namespace samebits::testing;

int main() try {
  const Expected golden = Expected::golden("arange/end=3", OwnGoldens{"s.json", "g"});
  for (const float last : {2.0F, 2.5F})
    std::cout << golden.mismatch(bits_of(std::vector{0.0F, 1.0F, last})).value_or("same") << '\\n';
} catch (const std::runtime_error& error) {
  std::cout << error.what();
}
"""


def test_goldens_of_ones_own_from_cpp17_without_catch2(installed, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(OWN_GOLDEN_PROJECT)
    (tmp_path / "own.cpp").write_text(OWN_GOLDEN_PROGRAM)
    sweep = {"ops": ["arange"], "params": [{"end": 3}], "caps": [1]}
    (tmp_path / "s.json").write_text(json.dumps({"sweeps": [sweep]}))
    script = 'cmake -B build -G Ninja -DCMAKE_PREFIX_PATH="$prefix" && cmake --build build'
    shell(script, tmp_path, prefix=installed)
    assert run("build/own").stdout.startswith("same\n1 of 3 elements differs\nelement 2: yours")

    (file,) = tmp_path.glob("g/*.h5")
    file.write_bytes(file.read_bytes()[:-1])
    assert "is damaged" in run("build/own").stdout
