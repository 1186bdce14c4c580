"""Hands out the corpus's kernels, and notes their launches so that they can be repeated."""

from collections import defaultdict

import pytest

import samebits.kernels
from suites.corpus import names, triton_sources
from suites.corpus.barriers import Launch
from suites.corpus.layout import PTX


class Watched:
    """A kernel that notes its launches."""

    def __init__(self, kernel, launches):
        self._kernel, self._launches = kernel, launches

    def __getattr__(self, name):
        return getattr(self._kernel, name)

    def launch(self, *args, known_race=None, **named):
        """A kernel that has a race is mended for the repeats, so that new races stand out."""
        kernel = self._kernel.edited(known_race.mended) if known_race else self._kernel
        launch = Launch(kernel, args, named)
        self._launches.append(launch)
        if known_race is None:
            return self._kernel.launch(*args, **named)

        with pytest.raises(samebits.kernels.RaceFault, match=known_race.finding):
            self._kernel.launch(*args, **named)
        when_mended = launch.repeat(str)
        launch.rewind()
        report = self._kernel.launch(*args, **named, races=False)
        assert launch.memory() == when_mended
        return report


class Corpus:
    """Hands out the corpus's kernels to one test."""

    def __init__(self):
        self.launches = defaultdict(list)

    def cuda(self, module, entry):
        """`module` is such as `ggml/ggml_core`. Three dots in `entry` stand for any text."""
        file = PTX / f"{module}.ptx"
        kernel = samebits.kernels.load(
            file, names.entry_like(file, entry) if "..." in entry else entry
        )
        family = names.family_of(names.spellings(file)[kernel.entry])
        return Watched(kernel, self.launches[file.parent.name, family])

    def triton(self, project, file, name):
        kernel = samebits.kernels.from_triton(triton_sources.function(project, file, name))
        return Watched(kernel, self.launches[project, name])
