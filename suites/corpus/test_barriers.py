"""Repeats the launches of the tests that held kernels to NumPy, so it runs after those."""

from collections import Counter, defaultdict

import pytest

from suites.corpus.barriers import Outcome, barriers_in, outcome_of_dropping
from suites.corpus.needless import CAUGHT_OTHERWISE, NEEDLESS

COLUMNS = {
    Outcome.RACE: ["Barriers dropped", "Caught"],
    Outcome.OTHER_FAILURE: ["Barriers dropped", "Caught"],
    Outcome.UNNOTICED: ["Barriers dropped", "Needless"],
    Outcome.MISSED: ["Barriers dropped"],
    Outcome.NOT_EXECUTED: ["Barriers not executed"],
}


def outcomes(launches):
    instances = defaultdict(list)
    for launch in launches:
        instances[launch.ptx].append(launch)
    for ptx, its_launches in instances.items():
        for barrier in barriers_in(ptx):
            yield barrier.place, outcome_of_dropping(barrier, its_launches)


def explained(family):
    tables = {Outcome.UNNOTICED: NEEDLESS, Outcome.OTHER_FAILURE: CAUGHT_OTHERWISE}
    return {
        (place, outcome): count
        for outcome, table in tables.items()
        for place, (count, _) in table.get(family, {}).items()
    }


def test_no_order_shows_another_race(checked):
    assert checked, "no family was checked before this test"
    for launches in checked.values():
        assert all(launch.results for launch in launches)


def test_each_is_caught_or_needless(checked, table):
    assert checked, "no family was checked before this test"
    problems = []
    for (project, family), launches in checked.items():
        found, wanted = Counter(), explained(family)
        for place, outcome in outcomes(launches):
            for column in COLUMNS[outcome]:
                table.count(project, column)
            if outcome not in (Outcome.RACE, Outcome.NOT_EXECUTED):
                found[place, outcome] += 1
        problems += [
            f"{family}: dropping a barrier at {place} {outcome.value} {found[place, outcome]} "
            f"times, and needless.py explains {wanted.get((place, outcome), 0)}"
            for place, outcome in {**found, **wanted}
            if found[place, outcome] != wanted.get((place, outcome))
        ]
    if problems:
        pytest.fail("\n".join(problems), pytrace=False)
