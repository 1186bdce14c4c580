"""What a launch or a check says of itself."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Report:
    kernel: str
    gpu: str  # the one that the emulator imitated
    printed: str  # by the kernel's `printf`
    config: str | None = None  # the one of Triton's autotuner that ran

    @property
    def hardware(self) -> bool:
        """Whether a GPU ran the kernel, which none ever does here."""
        return False

    def __str__(self) -> str:
        lines = [f"{self.kernel} as {self.gpu} (PTX emulator; no GPU ran)"]
        if self.config:
            lines.append(f"  config: {self.config}")
        return "\n".join(lines)
