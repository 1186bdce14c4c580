"""The corpus's tests. One that takes the fixture `corpus` holds a family to NumPy."""

import numpy as np
import pytest

from suites.corpus import triton_sources
from suites.corpus.layout import PTX


class Corpus:
    """Hands out the corpus's kernels."""

    def cuda(self, module, entry):
        """A kernel of a module such as `ggml/ggml_core`."""
        import samebits.kernels

        return samebits.kernels.load(PTX / f"{module}.ptx", entry)

    def triton(self, project, file, name):
        import samebits.kernels

        return samebits.kernels.from_triton(triton_sources.function(project, file, name))


@pytest.fixture
def corpus():
    return Corpus()


@pytest.fixture
def rng():
    return np.random.default_rng(0)
