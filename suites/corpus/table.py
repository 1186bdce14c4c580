"""The corpus's results by project, as the manual has them."""

from collections import Counter, defaultdict

PROJECTS = {
    "ggml": "ggml",
    "vllm": "vLLM, CUDA",
    "vllm-triton": "vLLM, Triton",
    "flashinfer": "FlashInfer",
    "liger": "Liger",
    "cub": "CUB",
    "cutlass": "CUTLASS",
    "curand": "cuRAND",
}
COLUMNS = [
    "Families",
    "Run whole",
    "Checked against NumPy",
    "Barriers dropped",
    "Caught",
    "Needless",
    "Barriers not executed",
]


class Table:
    def __init__(self) -> None:
        self._columns: dict[str, Counter[str]] = defaultdict(Counter)

    def count(self, project: str, column: str) -> None:
        self._columns[column][project] += 1

    def total(self, column: str) -> int:
        return self._columns[column].total()

    def is_whole(self) -> bool:
        """A run of some of the tests leaves columns out."""
        return bool(self._columns["Families"] and self._columns["Barriers dropped"])

    def __str__(self) -> str:
        rows = [["Project", *COLUMNS], ["---", *["---:"] * len(COLUMNS)]]
        for project, name in PROJECTS.items():
            rows.append([name, *(str(self._columns[column][project]) for column in COLUMNS)])
        rows.append(["All", *(str(self.total(column)) for column in COLUMNS)])
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)
