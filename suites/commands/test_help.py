"""--version, --help and tab completion."""

import os
import re
import shlex

import pytest

from suites.support.harness import BUILD, ROOT, run

ON_PATH = {"PATH": f"{BUILD}{os.pathsep}{os.environ['PATH']}"}


def completions(*words):
    return run("--complete", *words).stdout.split()


def test_version_names_the_release_the_golden_format_and_the_architectures():
    release, goldens, kernels = run("--version").stdout.splitlines()
    assert re.fullmatch(r"samebits \d+\.\d+\.\d+", release)
    assert goldens == "golden format 1"
    cache = (BUILD / "CMakeCache.txt").read_text()
    wanted = re.findall(r"\d+", re.search(r"SAMEBITS_ARCHITECTURES:\w+=(.*)", cache)[1])
    assert re.findall(r"sm_(\d+)", kernels) == wanted
    assert "compute_75" in kernels


def test_every_command_has_an_example_whose_flags_exist():
    commands = [[], *([name] for name in completions(""))]
    commands += [
        [group, name] for group in ("golden", "state", "cases") for name in completions(group, "")
    ]
    assert len(commands) > 20
    for command in commands:
        (example,) = re.findall(r"Example: samebits (.*)", run(*command, "--help").stdout)
        words = shlex.split(example.split(" -- ")[0])
        assert words[: len(command)] == command
        flags = {word.split("=")[0] for word in words if word.startswith("--")}
        assert flags <= set(completions(*words, "--"))


def test_completion_knows_commands_flags_and_values():
    assert completions("g") == ["gen", "golden"]
    assert completions("golden", "u") == ["update"]
    assert completions("check", "--pl") == ["--plugin"]
    assert completions("gen", "log") == ["log_normal"]
    assert "h100-sxm" in completions("gen", "randn", "--gpu", "h1")
    assert completions("diff", "a.npy", "") == []


@pytest.mark.parametrize(
    ("shell", "script"),
    [
        (
            "bash",
            ". completions/samebits.bash; COMP_WORDS=(samebits state co); COMP_CWORD=2;"
            " _samebits; echo ${COMPREPLY[*]}",
        ),
        (
            "zsh",
            "compdef() {}; compadd() { print ${(P)2} }; words=(samebits state co);"
            " CURRENT=3; . completions/_samebits",
        ),
    ],
)
def test_the_shells_offer_what_the_command_says(shell, script):
    assert run("-c", script, program=shell, cwd=ROOT, env=ON_PATH).stdout == "convert compare\n"
