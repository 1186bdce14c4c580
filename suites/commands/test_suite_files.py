import json
import re
from pathlib import Path

import jsonschema
import pytest

from suites.support.harness import ROOT, refusal, report, run

SCHEMA = json.loads((ROOT / "docs/suite.schema.json").read_text())
SWEEP = {"ops": ["uniform"], "shapes": [4], "caps": [1]}


def write(sweep):
    Path("mine.json").write_text(json.dumps({"sweeps": [SWEEP, {**SWEEP, **sweep}]}))
    return ["--suite", "mine.json"]


@pytest.mark.parametrize("path", sorted(ROOT.glob("suites/*.json")), ids=lambda path: path.name)
def test_the_built_in_suites_fit_the_schema(path):
    jsonschema.validate(json.loads(path.read_text()), SCHEMA)


def test_the_schema_has_the_words_that_the_command_takes():
    keys = SCHEMA["$defs"]["sweep"]["properties"]

    def choices(sweep):
        return set(refusal("list", *write(sweep)).split("Choose from: ")[1].strip().split(", "))

    assert choices({"?": 1}) == set(keys)
    assert choices({"ops": ["?"]}) == set(SCHEMA["$defs"]["op"]["enum"])
    assert choices({"dtypes": ["?"]}) == set(SCHEMA["$defs"]["dtype"]["enum"])
    assert all(
        re.match(keys["rules"]["items"]["pattern"], name) for name in choices({"rules": ["?"]})
    )
    assert choices({"via": ["?"]}) == set(keys["via"]["items"]["enum"])
    assert choices({"ops": ["max"], "inputs": ["?"]}) == set(SCHEMA["$defs"]["input"]["enum"])


@pytest.mark.parametrize(
    ("sweep", "words"),
    [
        ({"dtyps": ["f32"]}, "sweeps[1]: unknown key 'dtyps'; did you mean 'dtypes'"),
        (
            {"ops": ["rand", "nromal"]},
            "sweeps[1].ops[1]: unknown op 'nromal'; did you mean 'normal'",
        ),
        ({"shapes": ["wav+1"]}, "sweeps[1].shapes[0]: unknown size 'wav'; did you mean 'wave'"),
        ({"caps": 1}, "sweeps[1].caps: expected a list"),
        ({"caps": []}, "sweeps[1].caps: an empty list"),
        ({"seeds": [1.5]}, "sweeps[1].seeds[0]: seed must be a whole number"),
    ],
)
def test_a_mistake_names_the_file_and_the_place(sweep, words):
    assert f"mine.json: {words}" in refusal("list", *write(sweep))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(json.loads(Path("mine.json").read_text()), SCHEMA)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_files_as_people_save_them(encoding):
    text = """// a comment

    {"Sweeps": [{"ops": ["Rand"], "dtypes": ["Float32"], /* another */ "shapes": [4],
                 "seeds": [18446744073709551615, 9007199254740993], "caps": [1]}]}
    """
    Path("mine.json").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert run("list", "--suite", "mine.json").stdout.split() == [
        "uniform/torch-2.14/f32/shape=4/seed=18446744073709551615/cap=1",
        "uniform/torch-2.14/f32/shape=4/seed=9007199254740993/cap=1",
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"sweeps": [\n}', "line 2"),
        ("[" * 100_000, "nested too deeply"),
        ('{"version": 2, "new": 1}', "suite format version 2"),
        ('{"sweeps": [], "sweeps": []}', "appears twice"),
    ],
    ids=["syntax", "depth", "version", "repeated key"],
)
def test_a_file_that_cannot_be_read(text, words):
    Path("mine.json").write_text(text)
    assert words in refusal("list", "--suite", "mine.json")


def test_limits_are_refused_before_anything_is_expanded():
    many = list(range(1, 3001))
    huge = {"shapes": many, "seeds": many, "offsets": many, "caps": many}
    assert "the limit is 100,000" in refusal("check", *write(huge))
    assert "through slices" in refusal("check", *write({"shapes": ["2^40"]}))


def test_the_other_lists():
    ops = {op["name"]: op for op in report("list", "ops")["ops"]}
    evidence = {entry["rules"]: entry["evidence"] for entry in ops["normal"]["support"]}
    assert (evidence["paddle"], evidence["paddle-deterministic"]) == ("recorded", "from source")
    assert {gpu["name"]: gpu["cap"] for gpu in report("list", "gpus")["gpus"]}["a100"] == 864
    assert [rules["cap"] for rules in report("list", "rules")["rules"]] == [None] * 23 + [1024]
