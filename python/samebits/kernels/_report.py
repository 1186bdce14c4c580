"""What a launch or a check says of itself."""

import functools
from dataclasses import dataclass, field

from samebits import _native


@dataclass(frozen=True)
class Report:
    kernel: str
    gpus: tuple[str, ...]  # that the emulator imitated
    configs: tuple[str, ...]  # of Triton's autotuner, that ran
    printed: str  # by the kernel's `printf`, in the first launch
    checked: tuple[str, ...]
    unchecked: tuple[str, ...]
    _coverage: _native.Coverage = field(repr=False, compare=False)

    @property
    def hardware(self) -> bool:
        """Whether a GPU ran the kernel, which none ever does here."""
        return False

    @functools.cached_property
    def unexecuted(self) -> dict[str, list[int]]:
        """By file, the lines that have code, none of which any thread executed."""
        return {file: sorted(lines) for file, lines in self._coverage.unexecuted_lines().items()}

    @functools.cached_property
    def unsure(self) -> list[str]:
        """The places, such as "sum.cu:12", where ptxas may fuse or fold otherwise."""
        return sorted(self._coverage.unsure_fusions())

    @functools.cached_property
    def inferred(self) -> list[str]:
        """The places of matrix products whose rule no recording from a GPU confirms."""
        return sorted(self._coverage.inferred_products())

    @functools.cached_property
    def float_atomics(self) -> list[str]:
        """The places of those that were executed. Another order may round otherwise."""
        return sorted(self._coverage.float_atomics())

    def __str__(self) -> str:
        lines = [f"{self.kernel} as {', '.join(self.gpus)} (PTX emulator; no GPU ran)"]
        lines += [f"Config: {config}" for config in self.configs]
        lines += [f"Checked: {what}" for what in self.checked]
        lines += [f"Not checked: {what}" for what in self.unchecked]
        lines += [
            f"Never executed: {file}:{_native.line_ranges(set(numbers))}"
            for file, numbers in self.unexecuted.items()
        ]
        if self.unsure:
            lines.append(f"What ptxas does is unsure at {', '.join(self.unsure)}")
        if self.inferred:
            lines.append(f"No recording confirms the matrix products at {', '.join(self.inferred)}")
        if self.float_atomics:
            lines.append(
                f"Float atomics at {', '.join(self.float_atomics)}: "
                "only the orders that were tried are known to give these bits"
            )
        return "\n  ".join(map(_native.printable, lines))
