"""How much of the corpus the emulator can run, and how much of it was held to NumPy."""

from collections import defaultdict

from suites.corpus import names
from suites.corpus.layout import modules
from suites.support.harness import report


def test_nearly_all_run_whole(table):
    lacking = defaultdict(list)
    for module in modules():
        kernels = report("lint", module, status=None)["kernels"]
        spellings = names.spellings(module)
        assert {kernel["entry"] for kernel in kernels} == spellings.keys()
        for kernel in kernels:
            family = names.family_of(spellings[kernel["entry"]])
            if family not in names.NOT_COUNTED:
                lacking[module.parent.name, family] += kernel["unsupported"]

    for (project, family), unsupported in lacking.items():
        table.count(project, "Families")
        if unsupported:
            print(f"{project}'s {family} lacks {unsupported[0]}")
        else:
            table.count(project, "Run whole")
    assert table.total("Run whole") >= 0.98 * table.total("Families")


def test_enough_were_checked(checked, table):
    for project, _ in checked:
        table.count(project, "Checked against NumPy")
    assert len(checked) >= 30
    assert len({project.removesuffix("-triton") for project, _ in checked}) >= 5
