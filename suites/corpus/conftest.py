"""The corpus's tests. One that takes the fixture `corpus` holds families to NumPy."""

from collections import defaultdict

import numpy as np
import pytest

from suites.corpus.table import Table

TABLE = Table()
CHECKED = defaultdict(list)  # by project and family, the launches of the tests that passed


@pytest.fixture
def corpus():
    from suites.corpus.watched import Corpus  # the other tests need no Python package

    return Corpus()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def checked():
    return CHECKED


@pytest.fixture
def table():
    return TABLE


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    result = yield
    if "corpus" in item.funcargs:
        for family, launches in item.funcargs["corpus"].launches.items():
            if launches:
                CHECKED[family] += launches
    return result


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: "checked" in item.fixturenames)


def pytest_terminal_summary(terminalreporter):
    if TABLE.is_whole():
        terminalreporter.write_line(str(TABLE))
