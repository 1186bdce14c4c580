"""Holds the reference to the frameworks' own kernels, which run on the emulator.

Exit status: 0 all agree, 1 a stream or a stored digest differs, 2 bad usage, 3 could not run.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter

from suites.oracle.builds import PINNED, Build, parse_build
from suites.oracle.calls import CAPS, SMALL, Call
from suites.oracle.survey import CouldNotRun, Survey, survey_of

DIFFERS, COULD_NOT_RUN = 1, 3


def _line_of(call: Call) -> str:
    own = {key: value for key, value in call.items() if (key, value) != ("cap", CAPS[SMALL])}
    return json.dumps(own, separators=(",", ":"))


def digests_text(build: Build, survey: Survey) -> str:
    """A file of golden/binaries, with one call on each line."""
    head = {"version": 1, "grade": "from binary", "source": build.source}
    head |= {"rules": survey.rules, "cap": CAPS[SMALL]}
    lines = ",\n".join(map(_line_of, survey.equal))
    return f'{json.dumps(head)[:-1]}, "recordings": [\n{lines}\n]}}\n'


def print_survey(build: Build, survey: Survey) -> None:
    for call in survey.different:
        print(f"DIFFERS {call['op']}/{call['dtype']}/{call['name']}: {call['problem']}")
    for reason, count in Counter(call["reason"] for call in survey.skipped).items():
        print(f"Skipped because {reason}: {count}")
    if survey.state_round_trips is not None:
        print("The state round trip", "agrees" if survey.state_round_trips else "DIFFERS")
    print(
        f"{build.name} against the rules of {survey.rules}, on the emulator: "
        f"{len(survey.equal)} calls agree, {len(survey.different)} differ "
        f"({survey.elements:,} elements, {survey.launches:,} launches)"
    )
    for op in dict.fromkeys(call["op"] for call in survey.different):
        dtypes = dict.fromkeys(call["dtype"] for call in survey.different if call["op"] == op)
        print(f"CHANGED {op}: {' '.join(dtypes)}")


def consult(build: Build, options: argparse.Namespace) -> int:
    survey = survey_of(build, options.rules, options.ops)
    print_survey(build, survey)
    if survey.different or survey.state_round_trips is False:
        return DIFFERS
    if not survey.equal:
        raise CouldNotRun("every call was skipped")
    if options.ops or options.rules:
        return 0
    text = digests_text(build, survey)
    if options.update:
        build.digests.write_text(text)
        print(f"Wrote {build.digests}")
    elif build.digests.exists() and build.digests.read_text() != text:
        print(f"{build.digests} does not hold these results; --update rewrites it")
        return DIFFERS
    return 0


def _build_argument(text: str) -> Build:
    try:
        return parse_build(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/oracle", description=__doc__)
    add = parser.add_argument
    add("builds", nargs="*", type=_build_argument, help=f"default: {' '.join(PINNED)}")
    add("--as", dest="rules", help="hold the builds to these rules in place of their own")
    add(
        "--ops", type=lambda text: text.split(","), default=[], help="only these, such as max,range"
    )
    add("--update", action="store_true", help="if all calls agree, store their digests")
    options = parser.parse_args()
    if options.update and (options.ops or options.rules):
        parser.error("--update stores every op under a build's own rules")

    statuses = set()
    for build in options.builds or map(parse_build, PINNED):
        print(f"== {build.requirement}", flush=True)
        try:
            statuses.add(consult(build, options))
        except (CouldNotRun, OSError, subprocess.CalledProcessError) as error:
            print(f"{build.name} could not run: {error}", file=sys.stderr)
            statuses.add(COULD_NOT_RUN)
    return DIFFERS if DIFFERS in statuses else max(statuses)


if __name__ == "__main__":
    sys.exit(main())
