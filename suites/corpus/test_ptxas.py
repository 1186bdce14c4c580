"""No site that the emulator is sure of may disagree with ptxas's machine code."""

from collections import Counter

import pytest

from suites.corpus import fusions, names
from suites.corpus.layout import modules
from suites.corpus.random_sums import random_module

ARCHITECTURES = [80, 90, 120]
CLAIMS = ["fused", "fused, of two", "apart", "no product", "folded", "merged", "not folded"]


def verdict(site):
    if not site.is_sure:
        return "unsure"
    return {True: site.claim, False: "wrong", None: "unmatched"}[site.holds]


def show(title, columns, capsys):
    """`columns` has the counts by architecture."""
    rows = [[title, *(f"sm_{architecture}" for architecture in columns)]]
    rows.append(["---", *["---:"] * len(columns)])
    others = sorted({row for counts in columns.values() for row in counts} - set(CLAIMS))
    for row in CLAIMS + others:
        rows.append([row, *(f"{counts[row]:,}" for counts in columns.values())])
    with capsys.disabled():
        print("", *(f"| {' | '.join(row)} |" for row in rows), sep="\n")


def test_the_corpus(tmp_path, capsys):
    counts = {
        architecture: Counter(wrong=0, unsure=0, unmatched=0) for architecture in ARCHITECTURES
    }
    kernels, unsure_kernels, notable = set(), set(), []
    for module in modules():
        spellings = names.spellings(module)
        kernels |= {(module.parent.name, spelling) for spelling in spellings.values()}
        by_architecture = fusions.sites(module.read_text(), ARCHITECTURES, tmp_path)
        for architecture, sites in by_architecture.items():
            counts[architecture].update(map(verdict, sites))
            for site in sites:
                spelling = spellings.get(site.function, site.function)
                if not site.is_sure:
                    unsure_kernels.add((module.parent.name, spelling))
                if verdict(site) not in CLAIMS:
                    family = names.family_of(spelling)
                    notable.append(f"{verdict(site)} on sm_{architecture}: {module.stem}, {family}")

    def families(some):
        return len({(project, names.family_of(spelling)) for project, spelling in some})

    show("Corpus", counts, capsys)
    with capsys.disabled():
        print(f"{len(unsure_kernels)} of {len(kernels)} kernels have an unsure site,", end=" ")
        print(f"in {families(unsure_kernels)} of {families(kernels)} families")
        for place, count in sorted(Counter(notable).items()):
            print(count, place)
    for found in counts.values():
        assert found["wrong"] == 0
        assert min(found[claim] for claim in ("fused", "fused, of two", "apart", "folded")) > 100
        assert found["unsure"] + found["unmatched"] < 0.01 * found.total()
    assert families(unsure_kernels) < 0.02 * families(kernels)


def test_random_kernels(tmp_path, capsys):
    sites = {
        architecture: fusions.sites(
            random_module(architecture, 500, architecture), [architecture], tmp_path
        )[architecture]
        for architecture in [75, 80, 90, 100, 120]
    }
    counts = {architecture: Counter(map(verdict, found)) for architecture, found in sites.items()}
    show("Random kernels", counts, capsys)
    assert [site for found in sites.values() for site in found if verdict(site) == "wrong"] == []
    assert all(found["fused, of two"] > 50 for found in counts.values())


@pytest.mark.parametrize(
    ("fault", "claim"),
    [("", "apart"), ("x", "fused, of two"), ("y", None)],
    ids=["no fusion", "the other product", "the right product"],
)
def test_a_wrong_claim_would_be_noticed(fault, claim, tmp_path, monkeypatch):
    ptx = """.version 9.0
.target sm_80
.address_size 64
.visible .entry k(.param .u64 to) {
.reg .f32 a, b, c, d, x, y, z; .reg .b64 out;
ld.param.u64 out, [to]; ld.global.v4.f32 {a, b, c, d}, [out];
mul.f32 x, a, b; mul.f32 y, c, d; add.f32 z, y, x; st.global.f32 [out], z;
}"""
    lint = fusions.report

    def misreport(command, file, **options):
        found = lint(command, file, **options)
        lines = enumerate(file.read_text().splitlines(), 1)
        (finding,) = found["findings"]
        finding["product_line"] = next((n for n, text in lines if f"mul.f32 {fault}," in text), 0)
        return found

    monkeypatch.setattr(fusions, "report", misreport)
    (site,) = fusions.sites(ptx, [90], tmp_path)[90]
    assert (site.claim, site.holds) == ((claim, False) if claim else ("fused, of two", True))
