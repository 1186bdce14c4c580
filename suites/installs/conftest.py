import pytest

pytest.register_assert_rewrite("suites.installs.shell")


@pytest.fixture(autouse=True)
def _outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
