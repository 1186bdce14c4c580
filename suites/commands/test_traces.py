"""`diff` on traces: those that `run` saves, and those that other programs write."""

import json
import random
from pathlib import Path

import pytest

from suites.support.harness import refusal, report, run
from suites.support.verdicts import VERDICTS, lines_marked

HEADER = {"format": "samebits trace", "version": 1}


def save(name, program, *flags):
    run("run", "--trace", name, *flags, "--", VERDICTS, program)
    return name


def op(number, digest, **more):
    step = {"step": number, "kind": "op", "name": f"op{number}", "file": "train.py", "line": number}
    return {**step, "result": True, "outputs": [{"digest": str(digest)}], **more}


def write(name, steps, has_end=True):
    lines = [HEADER, *steps, *[{"end": len(steps)}] * has_end]
    Path(name).write_text("".join(json.dumps(line) + "\n" for line in lines))
    return name


def ops(name, digests, **options):
    return write(name, [op(*pair) for pair in enumerate(digests)], **options)


def test_two_runs_part_at_the_launch_to_blame():
    traces = [save(gpu, "grid", "--gpu", gpu) for gpu in ("a100", "h100-sxm")]
    first = report("diff", *traces, status=1)["first_difference"]
    assert (first["step"], first["name"], first["kind"]) == (1, "strided_sums<float>", "grid")
    assert [first["line"]] == lines_marked("strided")
    assert "its grid followed the GPU" in run("diff", *traces, status=1).stdout


def test_runs_whose_scratch_differs_are_equal():
    traces = [save(gpu, "scratch", "--gpu", gpu) for gpu in ("a100", "h100-sxm")]
    found = report("diff", *traces)
    assert (found["equal"], found["first_difference"]) == (True, None)


def test_a_trace_is_the_same_every_time():
    assert Path(save("a", "grid")).read_bytes() == Path(save("b", "grid")).read_bytes()


def test_traces_of_a_fault_or_of_nothing_are_not_equal():
    for program, status, words in [
        ("overrun", 1, "has a fault"),
        ("killed", 1, "killed by signal 9"),
        ("idle", 3, "nothing to compare"),
    ]:
        run("run", "--trace", "t", "--", VERDICTS, program, status=status)
        assert words in run("diff", "t", "t", status=3).stderr


def test_traces_without_a_result_from_the_device_say_so():
    for program, is_said in [("unfetched", True), ("scratch", False)]:
        assert ("No result came from" in run("diff", save("t", program), "t").stdout) == is_said


def test_ops_part_at_the_first_that_differs():
    first = report("diff", ops("a", "wxyz"), ops("b", "wxqq"), status=1)["first_difference"]
    assert (first["step"], first["name"], first["file"], first["line"]) == (2, "op2", "train.py", 2)
    assert report("diff", "a", ops("c", "wxy"), status=1)["first_difference"]["step"] == 3
    assert report("diff", "c", "a", status=1)["first_difference"]["step"] == 3


def test_a_cut_trace_can_differ_but_never_agree():
    whole = Path(ops("a", "wxyz")).read_bytes()
    for size in range(whole.index(b"\n") + 1, len(whole), 37):
        Path("cut").write_bytes(whole[:size])
        found = report("diff", "a", "cut", status=3)
        assert (found["equal"], found["traces"][1]["cut"]) == (False, True)
    assert (
        report("diff", "a", ops("b", "wq", has_end=False), status=1)["first_difference"]["step"]
        == 1
    )


def test_results_of_several_threads_are_matched_in_any_order():
    digests = list(range(500))
    for name in "ab":
        random.Random(name).shuffle(digests)
        steps = [op(i, digest, name="op", thread=i % 3) for i, digest in enumerate(digests)]
        write(name, steps)
    assert report("diff", "a", "b")["any_order"]
    steps[77]["outputs"] = steps[400]["outputs"]
    assert report("diff", "a", write("c", steps), status=1)["first_difference"]["steps"][1] == 400


def test_a_difference_is_followed_back_past_steps_that_do_not_flow():
    def trace(name, extra):
        steps = [op(i, name, result=False, name="scratch") for i in range(extra)]
        steps.append(op(extra, name, result=False, name="culprit"))
        for i in range(extra + 1, extra + 2000):
            inputs = [{"step": i - 1, "digest": name}]
            steps.append(op(i, name, result=i == extra + 1999, name="next", inputs=inputs))
        return write(name, steps)

    first = report("diff", trace("a", 3), trace("b", 8), status=1)["first_difference"]
    assert (first["name"], first["steps"]) == ("culprit", [3, 8])


def test_a_traces_text_stays_text():
    for name in "ab":
        write(name, [op(0, name, name="\x1b[31m", file="\x1b]0;x\x07")])
    assert "\x1b" not in run("diff", "a", "b", status=1).stdout


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("nonsense", "line 3: it is not JSON"),
        ("[" * 500_000, "not JSON"),
        ("[]", "expected an object"),
        (op(2, 0), "expected step 1"),
        (op(1, 0, name=5), "'name' must hold text"),
        (op(1, 0, line=-1), "'line' must be a whole number"),
        (op(1, 0, outputs=[]), "a result needs an output"),
        (op(1, 0, outputs=[{}]), "'digest' is missing"),
        (op(1, 0, inputs=[{"step": 1, "digest": "x"}]), "an earlier step"),
        (op(1, 0, inputs=[{"digest": "x"}] * 257), "at most 256"),
        (op(1, 0, name="x" * 2**20), "at most 1,048,576 bytes"),
        ({"end": 5}, "the end counts 5 steps"),
        ('{"end": 1}\n{"end": 1}', "something follows the end"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_line_is_refused(line, words):
    with Path(ops("bad", "x", has_end=False)).open("a") as file:
        print(line if isinstance(line, str) else json.dumps(line), file=file)
    assert words in refusal("diff", ops("a", "x"), "bad")


def test_other_files_and_newer_versions_are_refused():
    Path("newer").write_text(json.dumps({**HEADER, "version": 2}) + "\n")
    assert "trace format version 2" in refusal("diff", ops("a", "x"), "newer")
    run("gen", "uniform", "--shape", 4, "-o", "x.npy")
    assert "another trace" in refusal("diff", "x.npy", "a")
    assert "not for traces" in refusal("diff", "a", "a", "--html", "x.html")
