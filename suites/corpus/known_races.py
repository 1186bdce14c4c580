"""The races that the corpus's kernels really have.

A test shows each to be real: the detector names both lines, and one added barrier ends the finding
without changing the output.
"""

from dataclasses import dataclass

from suites.corpus.barriers import ADDED


@dataclass(frozen=True)
class Race:
    finding: str  # a pattern of the message
    barrier: str
    after_last: str  # the opcode that the barrier must follow

    def mended(self, ptx: str) -> str:
        end = ptx.index(";", ptx.rindex(self.after_last)) + 1
        return f"{ptx[:end]} {self.barrier};{ADDED}{ptx[end:]}"


# `write_o_reg_gmem` transposes a warp's results through shared memory. Lanes store words, and then
# load 16 bytes that other lanes stored, with no __syncwarp() between. That works only as long as
# the warp stays converged, which CUDA has not promised since Volta.
FLASHINFER_PREFILL = Race(
    r"read-write .* writes it at prefill.cuh:25\d\d, .* reads it at permuted_smem.cuh:185, ",
    "bar.warp.sync -1",
    after_last="st.shared.u32",
)
