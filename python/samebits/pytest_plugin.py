"""The fixture `samebits_golden`. pytest finds it through the package's entry point."""

import functools
import hashlib
import re
from pathlib import Path
from typing import Any

import pytest

from samebits._arrays import Array
from samebits._diagnose import Tensors, diff
from samebits._golden_files import read_goldens, write_goldens
from samebits._leaves import Leaf, Text, leaf_to_numpy, leaves

UPDATE = "--samebits-update"


def _percent_encoded(character: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in character[0].encode())


class Golden:
    """Holds a test's tensors to those in its file, or collects them for that file."""

    def __init__(self, path: Path, is_updating: bool) -> None:
        self.path = path
        self._is_updating = is_updating
        self._seen: dict[str, Array] = {}

    @functools.cached_property
    def _stored(self) -> dict[str, Array]:
        return read_goldens(self.path) if self.path.exists() else {}

    def __call__(self, tensor: Tensors, name: str = "tensor") -> None:
        """Fails the test unless the tensor has the bits of the golden of that name.

        In a dict, a list or any other object, each tensor or number has a golden of its own, named
        NAME.KEY. Texts have none.
        """
        __tracebackhide__ = True
        if not re.fullmatch(r"\w[\w.=+-]*", name):
            raise ValueError(f"a golden's name may hold only letters, digits and _.=+-: {name!r}")
        found = [each for each in leaves(tensor, (name,)) if not isinstance(each[1], Text)]
        if not found:
            raise TypeError(f"expected tensors or numbers, not {type(tensor).__name__}")
        for path, leaf in found:
            self._hold(leaf, re.sub(r"[^\w.=+-]", _percent_encoded, ".".join(path)))

    def _hold(self, leaf: Leaf, name: str) -> None:
        __tracebackhide__ = True
        if name in self._seen:
            raise ValueError(f"this test already has a golden named {name!r}: give each a name")
        array = leaf_to_numpy(leaf)
        self._seen[name] = array.copy()
        if self._is_updating:
            return
        golden = self._stored.get(name)
        if golden is None:
            pytest.fail(f"there is no golden {name!r} in {self.path}: pytest {UPDATE} writes it")
        if not (found := diff(array, golden)).equal:
            pytest.fail(f"the tensor (left) differs from {self.path}:{name} (right)\n{found}")

    def _is_current(self) -> bool:
        try:
            stored = self._stored
        except ValueError:
            return False
        return stored.keys() == self._seen.keys() and (not stored or diff(stored, self._seen).equal)

    def finish(self) -> bool:
        """The plug-in calls it when the test has passed. Returns whether the file changed."""
        __tracebackhide__ = True
        if not self._is_updating:
            if unchecked := sorted(self._stored.keys() - self._seen.keys()):
                pytest.fail(f"the test no longer checks {unchecked} in {self.path}: see {UPDATE}")
            return False
        if self._is_current():
            return False
        if self._seen:
            write_goldens(self.path, self._seen)
        else:
            self.path.unlink()
        return True


_GOLDEN = pytest.StashKey[Golden]()
_CHANGED = "samebits_golden_changed"


def _file_name(test_id: str) -> str:
    """A name that loses something to fit in a file system gets a digest to keep it apart."""
    plain = re.sub(r"[^\w.=+\[\]-]", "_", test_id, flags=re.ASCII)[:120]
    if plain != test_id:
        plain += "-" + hashlib.sha256(test_id.encode()).hexdigest()[:8]
    return plain + ".h5"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(UPDATE, action="store_true", help="write the goldens of the tests that pass")


@pytest.fixture
def samebits_golden(request: pytest.FixtureRequest) -> Golden:
    """Call it with a tensor. Goldens are in goldens/MODULE/TEST.h5, beside the test's file."""
    classes = [node.name for node in request.node.listchain() if isinstance(node, pytest.Class)]
    name = _file_name(".".join([*classes, request.node.name]))
    path = request.path.parent / "goldens" / request.path.stem / name
    golden = request.node.stash[_GOLDEN] = Golden(path, request.config.getoption(UPDATE))
    return golden


@pytest.hookimpl(trylast=True)  # after the test itself, and not at all if that raises
def pytest_runtest_call(item: pytest.Item) -> None:
    golden = item.stash.get(_GOLDEN, None)
    if golden is not None and golden.finish():
        item.user_properties.append((_CHANGED, str(golden.path)))


def pytest_terminal_summary(terminalreporter: Any) -> None:
    for report in terminalreporter.getreports("passed"):
        if path := dict(report.user_properties).get(_CHANGED):
            terminalreporter.write_line(f"samebits: updated {path}")
