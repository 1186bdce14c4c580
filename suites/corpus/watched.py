"""Hands out the corpus's kernels, and notes their launches so that they can be repeated."""

from collections import defaultdict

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

    def launch(self, *args, **named):
        self._launches.append(Launch(self._kernel, args, named))
        return self._kernel.launch(*args, **named)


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
