"""Files that real PyTorch wrote, and that it must open again."""

import argparse
import json
import pickle
import random
import struct
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch

from suites.frameworks.agreement import PROGRAM


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def samebits(*words, status=0):
    done = subprocess.run([PROGRAM, *words, "--json"], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout) if done.stdout else done.stderr


def save_zip64(contents, name):
    torch.save(contents, "small.pt")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 0)
        with zipfile.ZipFile("small.pt") as small, zipfile.ZipFile(name, "w") as large:
            for member in small.namelist():
                large.writestr(member, small.read(member))


SAVERS = {
    "zip": torch.save,
    "zip64": save_zip64,
    "protocol-4": lambda contents, name: torch.save(contents, name, pickle_protocol=4),
    "legacy": lambda contents, name: torch.save(
        contents, name, _use_new_zipfile_serialization=False
    ),
    "pickle": lambda contents, name: Path(name).write_bytes(pickle.dumps(contents)),
}


@pytest.mark.parametrize("saver", SAVERS)
def test_views_and_dtypes_are_read_as_pytorch_sees_them(saver):
    base = torch.randn(6, 8, 10, generator=torch.Generator().manual_seed(1))
    tensors = {
        "permuted": base.permute(2, 0, 1),
        "gaps": base[1:, ::3, 2:7],
        "expanded": base[2, 3].expand(4, 10),
        "scalar": base[5, 7, 9],
        "empty": base[:0],
        "parameter": torch.nn.Parameter(base.double()),
        "bf16": base.bfloat16().mT,
        "bool": base > 0,
        "complex": torch.complex(base, -base).mT,
        "u16": base.abs().to(torch.uint16),
    }
    SAVERS[saver]({"step": 3, "model": [argparse.Namespace(**tensors)]}, "model.bin")
    arrays = {
        key: (each.view(torch.uint16) if key == "bf16" else each).detach().numpy().copy()
        for key, each in tensors.items()
    }
    arrays["gaps"][1, 1, 1] = 9
    np.savez("plain.npz", **{**arrays, "bf16": arrays["bf16"].view("V2")})
    found = samebits("diff", "model.bin:model/0", "plain.npz", status=1)
    assert (found["compared"], found["mismatches"]) == (len(tensors), 1)
    assert (found["key"], found["first_index"]) == ("gaps", 21)


def test_a_lazy_conjugate_or_negation_is_not_taken_for_its_storage():
    numbers = torch.tensor([1 + 2j])
    for plain, lazy in [(numbers, numbers.conj()), (numbers.imag, numbers.conj().imag)]:
        torch.save(plain, "plain.pt")
        torch.save(lazy, "lazy.pt")
        assert "conjugated or negated" in samebits("diff", "plain.pt", "lazy.pt", status=2)


def cuda_state(size, seed, offset):
    content = b"\xff" * (size - 16) + struct.pack("<QQ", seed, offset)
    return torch.tensor(list(content), dtype=torch.uint8)


def checkpoint(size):
    """With the keys of Hugging Face's Trainer, accelerate, Lightning and Megatron."""
    return {
        "python": random.Random(1).getstate(),
        "numpy": np.random.RandomState(1).get_state(),
        "cpu": torch.Generator().manual_seed(5).get_state(),
        "cuda": cuda_state(size, 42, 400),
        "torch_cuda_manual_seed": [cuda_state(size, 1, 4), cuda_state(size, 2, 8)],
        "loops": {"rng_states": {"torch.cuda": [cuda_state(size, 3, 12)]}},
        "rng_state": [{"rng_tracker_states": {"model-parallel-rng": cuda_state(size, 2760, 16)}}],
        "mask": torch.ones(16, dtype=torch.uint8),
        "encoder": {f"cuda_mask_{size}": torch.zeros(size, dtype=torch.uint8) for size in (8, 16)},
        "weights": torch.arange(100_000.0).reshape(100, -1).T,
    }


def same(left, right):
    if isinstance(left, dict):
        return list(left) == list(right) and same(list(left.values()), list(right.values()))
    if isinstance(left, list | tuple):
        return all(same(*pair) for pair in zip(left, right, strict=True))
    return type(left) is type(right) and np.array_equal(left, right)


@pytest.mark.parametrize("saver", ["zip", "zip64", "protocol-4", "legacy"])
@pytest.mark.parametrize(("old", "new"), [(816, 16), (16, 816)])
def test_a_converted_checkpoint_loads_with_only_its_states_changed(saver, old, new):
    SAVERS[saver](checkpoint(old), "old.pt")
    before = Path("old.pt").read_bytes()
    states = samebits("state", "show", "old.pt")["states"]
    assert [(state["generator"], state["seed"], state["offset"]) for state in states] == [
        ("cpu", 5, None),
        *(("gpu", *state) for state in [(42, 400), (1, 4), (2, 8), (3, 12), (2760, 16)]),
    ]
    samebits("state", "convert", "old.pt", "--to", f"torch-{new}", "-o", "new.pt")
    assert same(torch.load("new.pt", weights_only=False, mmap=saver != "legacy"), checkpoint(new))
    flags = ["--to", "torch-16", "-o", "old.pt"]
    assert "never touched" in samebits("state", "convert", "old.pt", *flags, status=2)
    assert Path("old.pt").read_bytes() == before


def test_the_oldest_state_is_explained_and_not_converted():
    torch.save({"cuda": cuda_state(824_016, 7, 0)}, "old.pt")
    (state,) = samebits("state", "show", "old.pt:cuda")["states"]
    assert (state["format"], state["seed"]) == ("torch-824016", 7)
    flags = ["--to", "torch-16", "-o", "new.pt"]
    assert "MTGP32" in samebits("state", "convert", "old.pt", *flags, status=2)
    assert not Path("new.pt").exists()


def test_gen_resumes_from_a_checkpoint_and_identify_reads_a_printout():
    torch.save(checkpoint(816), "old.pt")
    flags = ["--shape", "40,50", "--cap", "3", "-o", "drawn.npy"]
    samebits("gen", "randn", "--state-in", "old.pt:cuda", *flags)
    printout = repr(torch.from_numpy(np.load("drawn.npy")))
    flags = ["--seed", "42", "--offset", "400", "--shape", "40,50", "--values", printout]
    assert samebits("identify", "randn", *flags)["caps"] == [3]


class Shifted(torch.nn.Linear):
    def forward(self, x):
        return super().forward(x) + self.shift


@pytest.mark.filterwarnings("ignore")  # PyTorch's, that TorchScript is deprecated
def test_torchscript_is_read_with_its_constants():
    module = Shifted(2, 2)
    for name, shift in (("a.pt", 1.0), ("b.pt", 2.0)):
        module.shift = torch.full((2,), shift)
        torch.jit.trace(module, torch.ones(2)).save(name)
    assert samebits("diff", "a.pt", "a.pt", "--all")["compared"] == 3
    found = samebits("diff", "a.pt", "b.pt", status=1)
    assert (found["key"], found["mismatches"]) == ("constants.pkl/0", 2)


@pytest.mark.parametrize("kind", [torch.nn.Parameter, torch.clone])
def test_a_key_takes_a_tensors_attributes_along(kind):
    for name, value in (("a.pt", 1.0), ("b.pt", 2.0)):
        weight = kind(torch.ones(3))
        weight.main_grad = torch.full((3,), value)
        torch.save({"w": weight, "z": torch.ones(1)}, name)
    assert samebits("diff", "a.pt:w", "b.pt:w", status=1)["key"] == "w/main_grad"


def test_meta_tensors_are_named_and_are_no_evidence():
    empty = torch.nn.Linear(2, 2, device="meta").state_dict()
    torch.save(empty, "meta.pt")
    assert "no tensor but meta tensors" in samebits("diff", "meta.pt", "meta.pt", status=2)
    torch.save({**empty, "z": torch.ones(1)}, "mixed.pt")
    assert samebits("diff", "mixed.pt", "mixed.pt")["meta_tensors"] == ["weight", "bias"]


@pytest.mark.parametrize("saver", ["zip", "legacy"])
@pytest.mark.parametrize("zeros", [512, 1 << 17])
def test_zeros_after_a_checkpoint_are_padding(saver, zeros):
    SAVERS[saver](checkpoint(16), "plain.pt")
    Path("padded.pt").write_bytes(Path("plain.pt").read_bytes() + bytes(zeros))
    (value,) = samebits("diff", "plain.pt", "padded.pt")["values"]
    assert value["key"] == "(padding)"
    flags = ["--to", "torch-816", "-o", "new.pt"]
    samebits("state", "convert", "padded.pt", *flags)
    assert same(torch.load("new.pt", weights_only=False), checkpoint(816))
    Path("longer.pt").write_bytes(Path("padded.pt").read_bytes() + b"!")
    samebits("diff", "plain.pt", "longer.pt", status=1)
    assert "unknown bytes follow" in samebits("state", "convert", "longer.pt", *flags, status=2)
