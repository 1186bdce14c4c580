"""A fleet passes only on whole audits, and accounts for every source and every GPU."""

import html
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from suites.support.audits import as_gpu, audit_lines, hours_ago, save, write_small_suite
from suites.support.harness import PROGRAM, environment, junit, on_test_driver, report, run

OUT = Path("records")


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    return ["--suite", write_small_suite(tmp_path_factory.mktemp("suite"))]


@pytest.fixture(scope="module")
def ok(suite):
    return audit_lines(*suite, "--emulate", "t4")[0]


@pytest.fixture(scope="module")
def wrong(suite):
    return audit_lines(*suite, "--emulate", "t4", "--inject", "bit-flip", status=1)[0]


@pytest.fixture
def fleet(suite):
    return lambda *flags, **options: report("fleet", *flags, *suite, **options)


def unused(found):
    return {entry["source"]: entry["reason"] for entry in found["unused"]}


def test_linked_folders_are_read_once(ok, wrong, fleet):
    save(OUT, as_gpu(ok, "n1"))
    save(Path("elsewhere"), as_gpu(wrong, "n2"))
    for name, target in (("n2", "../elsewhere"), ("again", "../elsewhere"), ("up", "..")):
        (OUT / name).symlink_to(target)
    Path("elsewhere/back").symlink_to("../records")
    found = fleet(OUT, status=1)
    assert [device["verdict"] for device in found["devices"]] == ["wrong", "ok"]
    assert list(unused(found)) == ["records/up"]


def test_a_broken_link_may_hide_a_host(ok, fleet):
    save(OUT, as_gpu(ok, "n1"))
    (OUT / "n2").symlink_to("../not-mounted")
    error = fleet(OUT, status=1)["devices"][0]
    assert (error["verdict"], error["record"]) == ("error", "records/n2")


def test_a_folder_that_cannot_be_listed_is_an_error(ok, suite):
    save(OUT, as_gpu(ok, "n1"))
    (OUT / "private").mkdir(0o000)
    command = [PROGRAM, "fleet", OUT, *suite]
    if os.geteuid() == 0:  # root may list any folder, unless it gives up that right
        command = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", *command]
    text = run(*command[1:], program=command[0], status=1).stdout
    assert "records/private: cannot list this folder: Permission denied" in text


def test_every_unused_source_is_named_in_every_report(ok, fleet, suite):
    save(OUT, as_gpu(ok, "n1"))
    for name in ("quiet.log", "<notes>.txt", "n2.log.gz", ".hidden"):
        (OUT / name).write_text("nothing\n")
    os.mkfifo(OUT / "pipe.json")
    found = unused(fleet(OUT, "--junit", "f.xml", "--html", "f.html"))
    assert set(found) == {str(path) for path in OUT.iterdir() if "GPU-" not in path.name}
    assert found["records/quiet.log"] == "it holds no audit record"
    text = run("fleet", OUT, *suite).stdout
    for source in found:
        assert source in text
        assert source in "".join(junit("f.xml").itertext())
        assert source in html.unescape(Path("f.html").read_text())
    assert "<notes>" not in Path("f.html").read_text()


def test_a_report_among_the_records_can_be_written_again(ok, fleet):
    save(OUT, as_gpu(ok, "n1"))
    for _ in range(2):
        fleet(OUT, "--html", OUT / "f.html", "--junit", OUT / "f.xml")


def test_what_a_baseline_could_not_give_is_named(ok, fleet):
    save(OUT, as_gpu(ok, "n1"))
    save(Path("before"), as_gpu(ok, "n1"))
    for name in ("cut.json", "quiet.log"):
        Path("before", name).write_text("x")
    found = unused(fleet(OUT, "--baseline", "before"))
    assert set(found) == {"before/cut.json", "before/quiet.log"}


def test_a_named_log_must_hold_a_record(ok, fleet):
    save(OUT, as_gpu(ok, "n1"))
    Path("n2.log").write_text("samebits: error while loading shared libraries\n")
    error = fleet(OUT, "n2.log", status=1)["devices"][0]
    assert error["problems"] == ["n2.log: it holds no audit record"]


@pytest.mark.parametrize("name", ["slurm-7.out", "summary.json", "summary.log"])
def test_an_unused_file_cannot_hide_a_wrong_gpu(ok, wrong, fleet, name):
    bad = as_gpu(wrong, "n2", started=hours_ago(2))
    summary = json.dumps({"format": "samebits-audit-summary", "devices": [bad]}, indent=2)
    texts = {".out": f"0: {json.dumps(bad)}\n", ".json": summary, ".log": f"starting\n{summary}\n"}
    save(OUT, as_gpu(ok, "n1"))
    (OUT / name).write_text(texts[Path(name).suffix])
    assert fleet(OUT, status=1)["counts"]["wrong"] == 1
    save(OUT, as_gpu(ok, "n2", started=hours_ago(3)))
    fleet(OUT, status=1)
    save(OUT, as_gpu(ok, "n2", started=hours_ago(1)))
    assert list(unused(fleet(OUT))) == [f"records/{name}"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_may_end_in_any_way(ok, fleet, end):
    lines = [json.dumps(as_gpu(ok, host)) for host in ("n1", "n2")]
    Path("a.log").write_bytes(end.join(["caf\xe9", *lines]).encode("latin-1"))
    Path("hosts").write_bytes(end.join(["n1 # caf\xe9", "n2;n3 # b", ""]).encode("latin-1"))
    counts = fleet("a.log", "--expect", "hosts", status=1)["counts"]
    assert (counts["ok"], counts["missing"], counts["error"]) == (2, 1, 0)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda record: record.update(rounds=0), "no finished round"),
        (lambda record: record.update(streams=0), "no finished round"),
        (lambda record: record.update(rounds=100), "too few for 2 cases in 100 rounds"),
        (lambda record: record.update(results=record["results"][:1]), "0 cases of arange"),
        (lambda record: record["results"][2].update(native=1), "1 case of state"),
    ],
)
def test_a_record_of_part_of_an_audit_does_not_count(ok, fleet, edit, words):
    record = as_gpu(ok, "n2")
    edit(record)
    save(OUT, as_gpu(ok, "n1"), record)
    assert words in fleet(OUT, status=1)["devices"][0]["problems"][0]


def test_a_date_may_have_an_offset(ok, fleet):
    save(OUT, as_gpu(ok, "n1", started=hours_ago(1).replace("Z", ".123456+00:00")))
    save(OUT, as_gpu(ok, "n2", started=hours_ago(-8).replace("Z", "+09:00")))
    assert fleet(OUT, "--max-age", "2h")["counts"]["ok"] == 2
    fleet(OUT, "--max-age", "30m", status=3)


def test_the_page_lists_hosts_and_counts_every_absent_gpu(ok, wrong, fleet):
    for host in (1, 2, 3, 4, 5, 6, 9, 10):
        kinds = [wrong if host in (2, 9) else ok, ok, ok, ok][: 1 if host == 10 else 4]
        save(OUT, *(as_gpu(kind, f"gpu{host:02}", i) for i, kind in enumerate(kinds)))
    flags = ["--expect", "gpu[01-07,09-10]", "--gpus-per-host", 4, "--html", "f.html"]
    found = fleet(OUT, *flags, status=1)
    assert found["counts"] == {"wrong": 2, "intermittent": 0, "error": 0, "missing": 7, "ok": 27}
    assert [device.get("missing_gpus") for device in found["devices"][2:4]] == [4, 3]
    page = Path("f.html").read_text()
    assert "9 of 36 devices need attention" in page
    assert re.findall(r"<summary>(\d+) <b.*?faint>(.*?)<", page) == [
        ("2", "gpu02, gpu09"),
        ("7", "gpu07, gpu10"),
        ("27", "gpu01 to gpu06, gpu09, gpu10"),
    ]


def kill_audit_once(condition, *flags, env):
    def records():
        return [json.loads(path.read_text()) for path in OUT.glob("n1.*.json")]

    command = [PROGRAM, "audit", "--out", OUT, "--host", "n1", "--duration", "1h", *flags]
    with subprocess.Popen(command, env=environment(env)) as audit:
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            try:
                if condition(records()):
                    break
            except FileNotFoundError:  # the start marker has just been removed
                continue
            time.sleep(0.02)
        audit.send_signal(signal.SIGKILL)


def all_unfinished(records):
    return all(record["uuid"] and "unfinished" in (record["error"] or "") for record in records)


@pytest.mark.parametrize(("fault", "verdict"), [("", "error"), ("bit-flip", "wrong")])
def test_a_killed_audit_leaves_no_ok_and_keeps_wrong_bits(suite, fleet, fault, verdict):
    audit = ["audit", "--out", OUT, "--host", "n1", *suite]
    run(*audit, env=on_test_driver(fault), status=1 if fault else 0)
    kill_audit_once(all_unfinished, *suite, env=on_test_driver())
    (device,) = fleet(OUT, "--allow-emulated", status=1 if fault else 3)["devices"]
    assert device["verdict"] == verdict
    assert "is still running, or was killed" in device["problems"][0]
    run(*audit, env=on_test_driver())
    assert fleet(OUT, "--allow-emulated")["counts"]["ok"] == 1


def test_an_audit_that_is_killed_while_it_lists_the_gpus_fails_the_fleet(suite, fleet):
    audit = ["audit", "--out", OUT, "--host", "n1", *suite]
    run(*audit, env=on_test_driver())
    run(*audit, "--memory", 1, env=on_test_driver(), status=2)
    (problem,) = fleet(OUT, "--allow-emulated", status=1)["devices"][0]["problems"]
    assert problem.startswith("the audit could not start")
    run(*audit, env=on_test_driver())

    hanging = on_test_driver(gpus="t4:hang-at-start")
    kill_audit_once(lambda records: len(records) == 2, *suite, env=hanging)
    run(*audit, "--memory", 1, env=on_test_driver(), status=2)
    (problem,) = fleet(OUT, "--allow-emulated", status=1)["devices"][0]["problems"]
    assert problem.startswith("unfinished")
    run(*audit, env=on_test_driver())
    fleet(OUT, "--allow-emulated")


def test_an_audit_of_one_gpu_does_not_clear_a_killed_audit_of_the_others(suite, fleet):
    audit = ["audit", "--out", OUT, "--host", "n1", *suite]
    two = on_test_driver(gpus="t4,t4")
    first, _ = (device["uuid"] for device in report(*audit, env=two)["devices"])
    hanging = on_test_driver(gpus="t4:hang-at-start,t4:hang-at-start")
    kill_audit_once(lambda records: len(records) == 3, *suite, env=hanging)
    run(*audit, "--devices", first, env=two)
    counts = fleet(OUT, "--allow-emulated", status=1)["counts"]
    assert (counts["ok"], counts["error"]) == (1, 1)


def test_an_error_record_in_a_job_log_counts_until_its_host_reports_again(suite, fleet):
    run("audit", "--out", OUT, "--host", "n1", *suite, env=on_test_driver())
    (failed,) = audit_lines("--host", "n2", *suite, status=3)
    (OUT / "slurm-1.out").write_text(json.dumps({**failed, "started": hours_ago(1)}))
    assert fleet(OUT, "--allow-emulated", status=1)["counts"]["error"] == 1
    run("audit", "--out", OUT, "--host", "n2", *suite, "--emulate", "t4")
    assert fleet(OUT, "--allow-emulated")["counts"]["ok"] == 2
