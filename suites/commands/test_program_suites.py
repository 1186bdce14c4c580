"""A suite's `programs`, under `check` and `golden`."""

import json
from pathlib import Path

import jsonschema
import pytest

from suites.support.harness import ROOT, junit, on_test_driver, refusal, report, run
from suites.support.verdicts import VERDICTS

SUITE = ("--suite", "mine/suite.json")
GOLDEN = (*SUITE, "--golden", "goldens")


def program(name, *words, **more):
    command = ["./verdicts", *(words or [name])]
    return {"name": name, "command": command, "gpus": ["a100", "h100-sxm"], "orders": 2, **more}


def declare(*programs):
    """In a folder of its own, from which the commands must run."""
    if not Path("mine").exists():
        Path("mine").mkdir()
        Path("mine/verdicts").symlink_to(VERDICTS)
    Path("mine/suite.json").write_text(json.dumps({"programs": programs}))
    return {"programs": list(programs)}


def test_findings_reach_the_report_and_junit_and_can_be_waived():
    suite = declare(program("scratch"), program("grid"), program("race", tier="full"))
    jsonschema.validate(suite, json.loads((ROOT / "docs/suite.schema.json").read_text()))
    found = report("check", *SUITE, "--junit", "junit.xml", status=1)
    assert (found["passed"], found["failed"], found["hardware"]) == (1, 1, False)
    assert found["programs"]["grid/program/results"]["findings"][0]["kind"] == "grid"
    (failure,) = junit().iter("failure")
    assert "grid in strided_sums<float> (verdicts.cu:" in failure.text

    assert "h100-sxm (sm_80 code on 132 SMs)" in run("check", "scratch", *SUITE).stdout
    assert report("check", "race", "--tier", "full", *SUITE, status=1)["failed"] == 1
    Path("waivers.json").write_text(
        json.dumps({"waivers": [{"cases": "grid", "backend": "emulator", "reason": "known"}]})
    )
    assert report("check", *SUITE, "--waivers", "waivers.json")["waived"] == 1


def test_a_golden_holds_a_program_to_its_results():
    declare(program("twice", "number", "1", held_to="golden"), program("scratch"))
    Path("goldens").mkdir()
    run("golden", "update", *GOLDEN)
    run("golden", "verify", *GOLDEN)
    run("golden", "diff", *GOLDEN)
    assert report("check", *GOLDEN)["passed"] == 2

    declare(program("twice", "number", "2", held_to="golden"))
    assert "result 1 of 1 is the first that changed" in run("check", *GOLDEN, status=1).stdout
    run("golden", "diff", *GOLDEN, status=1)
    assert "a revision of twice above 1" in refusal("golden", "update", *GOLDEN, "--reason", "two")
    declare(program("twice", "number", "2", held_to="golden", revision=2))
    run("golden", "update", *GOLDEN, "--reason", "two")
    run("check", *GOLDEN)

    declare({**program("twice", held_to="golden"), "command": "./verdicts number 2; echo more"})
    assert "standard output changed" in run("check", *GOLDEN, status=1).stdout


def test_a_program_that_depends_on_the_gpu_has_a_golden_for_each_or_none():
    declare(program("grid", held_to="golden"))
    assert "has no one answer to record: grid in" in refusal("golden", "update", *GOLDEN)
    assert "golden" not in run("check", *SUITE, status=1).stdout.split("rerun")[0]

    declare(program("grid", held_to="golden", depends_on_gpu=True))
    assert "the golden is missing" in run("check", *SUITE, status=1).stdout
    run("golden", "update", *GOLDEN)
    assert report("check", *GOLDEN)["passed"] == 2
    assert run("list", "cases", *SUITE).stdout.split() == [
        "grid/program/gpu=a100",
        "grid/program/gpu=h100-sxm",
    ]


@pytest.mark.parametrize(("name", "words"), [("refused", "pmevent"), ("idle", "no kernel")])
def test_a_program_that_cannot_be_judged_stops_the_gate(name, words):
    declare(program("scratch"), program(name, held_to="golden"))
    assert words in run("check", *SUITE, "--junit", "junit.xml", status=3).stderr
    assert junit().get("errors") == "1"
    assert words in refusal("golden", "update", *GOLDEN, status=3)


def test_only_the_emulator_runs_programs():
    declare(program("scratch"))
    for backend, env in [("reference", None), ("cuda", on_test_driver())]:
        found = report("check", *SUITE, "--backend", backend, env=env, status=3)
        assert found["skip_reasons"] == {"only the emulator backend runs programs": 1}
    assert "only `check` and `golden` run programs" in refusal(
        "audit", *SUITE, "--emulate", "t4", "--out", "records"
    )
    assert "can be exported" in refusal("cases", "export", "out", *SUITE, status=3)


def test_no_report_replaces_a_programs_file():
    declare(program("scratch", "scratch", "data"))
    Path("mine/data").write_text("kept")
    assert "an input is never touched" in refusal("check", *SUITE, "--junit", "mine/data")
    declare({**program("scratch"), "command": "./verdicts scratch <data"})
    assert "an input is never touched" in refusal("check", *SUITE, "--junit", "mine/data")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"name": "a/b"}, "programs[1].name"),
        ({"name": "normal"}, "the name of an op"),
        ({"name": "first"}, "another program"),
        ({"command": []}, "the command is empty"),
        ({"command": ["./absent"]}, "no such program"),
        ({"gpus": ["mi300x"]}, "programs[1].gpus"),
        ({"gpus": []}, "programs[1].gpus"),
        ({"held_to": "normal"}, "invariance or golden"),
        ({"orders": 1000}, "256"),
        ({"order": 2}, "orders"),
    ],
)
def test_a_mistake_in_a_declaration_is_named(change, words):
    declare(program("first", "scratch"), {**program("second", "scratch"), **change})
    assert words in refusal("check", *SUITE)
