"""A gate passes only on elements that it compared, and on results that answer this export."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from suites.support.harness import ROOT, junit, on_test_driver, report, run


def write_suite(path, *sweeps):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(json.dumps({"sweeps": [{"caps": [1], **sweep} for sweep in sweeps]}))


def export():
    """The files in which the board should answer."""
    run("cases", "export", "board", "--suite", "suite.json")
    cases = json.loads(Path("board/cases.json").read_text())["cases"]
    return [Path("board", case["output"]["file"]) for case in cases]


@pytest.fixture
def answered():
    write_suite("suite.json", {"ops": ["arange"], "dtypes": ["i32"], "params": [{"end": 3}]})
    (file,) = export()
    np.save(file, np.arange(3, dtype=np.int32))
    assert report("check", "--results", "board")["compared_elements"] == 3
    return file


def assert_checks_nothing(*arguments):
    done = run("check", *arguments, "--junit", "junit.xml", status=3)
    assert "NOTHING CHECKED" in done.stdout
    assert "no element was compared" in done.stderr
    assert junit().get("errors") == "1"


def test_empty_tensors_are_no_evidence():
    write_suite("suite.json", {"ops": ["uniform"], "shapes": [0, 8]})
    run("golden", "update", "--suite", "suite.json", "--golden", "goldens")
    assert_checks_nothing("shape=0", "--suite", "suite.json", "--golden", "goldens")

    empty, full = export()
    np.save(empty, np.zeros(0, np.float32))
    full.with_suffix(".json").write_text('{"skipped": "out of memory"}')
    assert_checks_nothing("--results", "board")


def test_waived_results_that_never_came_are_no_evidence(answered):
    waiver = {"cases": "arange", "backend": "results", "reason": "a rounding bug"}
    Path("waivers.json").write_text(json.dumps({"waivers": [waiver]}))
    answered.unlink()
    assert_checks_nothing("--results", "board", "--waivers", "waivers.json")
    np.save(answered, np.zeros(3, np.int32))
    assert report("check", "--results", "board", "--waivers", "waivers.json")["waived"] == 1


def test_results_answer_only_the_export_that_asked_for_them(answered):
    seen = {answered}
    for keeps_the_list in (True, True, False):
        if not keeps_the_list:
            Path("board/cases.json").unlink()
        (file,) = export()
        assert file not in seen
        seen.add(file)
        assert "is missing" in run("check", "--results", "board", status=1).stdout
        shutil.copy(answered, file)
        run("check", "--results", "board")


def test_a_first_export_is_reproducible(answered):
    shutil.rmtree("board")
    assert export() == [answered]


@pytest.mark.parametrize(
    ("suffix", "contents"), [(".bin", "\0" * 12), (".json", '{"skipped": "x"}')]
)
def test_a_case_with_two_results_fails(answered, suffix, contents):
    answered.with_suffix(suffix).write_text(contents)
    assert "it has two results" in run("check", "--results", "board", status=1).stdout


def test_an_offset_that_a_port_does_not_report_is_said_to_be_unchecked():
    write_suite("suite.json", {"ops": ["uniform"], "shapes": [4]})
    (file,) = export()
    run("gen", "uniform", "--shape=4", "-o", file)
    assert "and so not checked: 1 case" in run("check", "--results", "board").stdout
    file.with_suffix(".json").write_text('{"offset_after": 4}')
    assert report("check", "--results", "board")["offset_unchecked"] == 0


def update(suite, *flags):
    return report("golden", "update", "--suite", suite, "--golden", "goldens", *flags)


@pytest.mark.parametrize("is_listed_by_bare_name", [False, True])
def test_a_suite_never_removes_the_goldens_of_another_with_its_name(is_listed_by_bare_name):
    shared = {"ops": ["arange"], "params": [{"end": 3}]}
    write_suite("a/suite.json", shared, {"ops": ["uniform"], "shapes": [4]})
    write_suite("b/suite.json", shared, {"ops": ["normal"], "shapes": [4]})
    update("a/suite.json")
    if is_listed_by_bare_name:
        manifest = Path("goldens/manifest.txt")
        manifest.write_text(manifest.read_text().replace("../a/suite.json", "suite"))
    for suite in ("b/suite.json", "b/suite.json", "a/suite.json"):
        assert update(suite)["kept_orphans"]
    for suite in ("a/suite.json", "b/suite.json"):
        assert report("check", "--suite", suite, "--golden", "goldens")["passed"] == 2
    assert len(update("b/suite.json", "--prune")["removed"]) == 1


def test_a_suite_that_is_listed_by_its_bare_name_is_adopted_when_it_adds_a_golden():
    shutil.copytree(ROOT / "suites/fixtures/version-1", "goldens")
    suite = Path("goldens/suite.json")
    assert update(suite)["written"] == []
    original = suite.read_text()
    write_suite(suite, *json.loads(original)["sweeps"], {"ops": ["normal"], "shapes": [4]})
    update(suite)
    suite.write_text(original)
    assert not update(suite)["kept_orphans"]
    run("golden", "verify", "--suite", suite, "--golden", "goldens")


def test_a_piped_suite_never_removes_the_goldens_of_another():
    flags = ["golden", "update", "--suite", "/dev/stdin", "--golden", "goldens"]
    for op in ("uniform", "normal"):
        suite = {"sweeps": [{"ops": [op], "shapes": [4], "caps": [1]}]}
        assert report(*flags, input=json.dumps(suite))["removed"] == []


def test_other_commands_need_evidence_too():
    np.save("empty.npy", np.zeros(0, np.float32))
    run("identify", "rand", "--seed=1", "--input=empty.npy", status=3)
    write_suite("suite.json", {"ops": ["uniform"], "shapes": [0]})
    run("audit", "uniform", "--suite=suite.json", "--emulate=t4", "--out=-", status=3)
    assert "'tpyo*'" in run("isa", "cvt.*", "tpyo*", env=on_test_driver(), status=3).stderr


def test_a_result_that_small_gpus_would_not_give_says_so():
    assert report("gen", "rand", "--shape=20000")["least_cap"] == 112
    assert report("gen", "rand", "--shape=200")["least_cap"] is None
