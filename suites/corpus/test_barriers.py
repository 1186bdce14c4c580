"""Drops each barrier from the kernels that the other tests held to NumPy. It runs after them."""

from collections import defaultdict

import pytest

from suites.corpus.barriers import Outcome, barriers_in, outcome_of_dropping
from suites.corpus.needless import NEEDLESS


def outcomes(launches):
    instances = defaultdict(list)
    for launch in launches:
        instances[launch.ptx].append(launch)
    for ptx, its_launches in instances.items():
        for barrier in barriers_in(ptx):
            yield barrier.place, outcome_of_dropping(barrier, its_launches)


def test_each_is_caught_or_needless(checked, table):
    assert checked, "no family was checked before this test"
    problems = []
    for (project, family), launches in checked.items():
        explained, needless = NEEDLESS.get(family, {}).keys(), set()
        for place, outcome in outcomes(launches):
            print(f"{project} {family} {place}: dropping it {outcome.value}")
            if outcome == Outcome.NOT_EXECUTED:
                table.count(project, "Barriers not executed")
                continue
            table.count(project, "Barriers dropped")
            if outcome == Outcome.CAUGHT:
                table.count(project, "Caught")
            elif outcome == Outcome.UNNOTICED and place in explained:
                table.count(project, "Needless")
                needless.add(place)
            else:
                problems.append(f"{family}: dropping the barrier at {place} {outcome.value}")
        problems += [f"{family}: {place} is not needless" for place in explained - needless]
    if problems:
        pytest.fail("\n".join(dict.fromkeys(problems)), pytrace=False)
