import pickle
import struct
from pathlib import Path

import numpy as np

from suites.support.harness import refusal, report, run


def save(name, **states):
    arrays = {key: np.array(state, np.uint64).view(np.uint8) for key, state in states.items()}
    Path(name).write_bytes(pickle.dumps(arrays))
    return name


def paths(states):
    return [state["path"] for state in states]


def test_ranks_with_one_seed_share_a_stream():
    ranks = [save(f"r{i}", cuda=(seed, 8 + 4 * i)) for i, seed in enumerate([42, 43, 42])]
    (group,) = report("state", "compare", *ranks, status=1)["shared_streams"]
    assert paths(group) == ["r0:cuda", "r2:cuda"]
    assert report("state", "compare", *ranks[:2])["shared_streams"] == []
    assert "at least two ranks" in refusal("state", "compare", ranks[0])


def test_ranks_that_have_not_drawn_share_only_a_seed():
    ranks = [save(f"r{i}", cuda=(42, offset)) for i, offset in enumerate([0, 0, 4])]
    found = report("state", "compare", *ranks[:2])
    assert (found["shared_streams"], paths(*found["undrawn"])) == ([], ["r0:cuda", "r1:cuda"])
    assert "have one seed, but none has drawn" in run("state", "compare", *ranks[:2]).stdout
    assert report("state", "compare", *ranks, status=1)["undrawn"] == []


def test_the_idle_gpus_in_a_ranks_file_do_not_count():
    first = save("r0", **{"cuda/0": (1, 8), "cuda/1": (1, 0)})
    second = save("r1", **{"cuda/0": (1, 0), "cuda/1": (2, 8)})
    assert report("state", "compare", first, second)["shared_streams"] == []


def test_a_rank_that_resumed_with_another_state_is_found():
    saved = [save(f"saved{rank}", cuda=(rank, 8)) for rank in range(3)]
    resumed = [save(f"resumed{i}", cuda=state) for i, state in enumerate([(0, 8), (0, 8), (2, 0)])]
    wrong = report("state", "compare", *resumed, "--against", *saved, status=1)["bad_resumptions"]
    assert paths(pair["resumed"] for pair in wrong) == ["resumed1:cuda", "resumed2:cuda"]
    assert (wrong[0]["taken_from"]["path"], wrong[1]["taken_from"]) == ("saved0:cuda", None)
    assert report("state", "compare", *saved, "--against", *saved)["bad_resumptions"] == []
    assert "1 file for 3 ranks" in refusal("state", "compare", *saved, "--against", saved[0])


def test_paddles_pickled_state_unconfirmed():
    """Built from Paddle's source: only a GPU build can write one, and none has been seen."""

    def text(word):
        return b"\x8c" + bytes([len(word)]) + word

    state = text(b"paddle.base.libpaddle") + text(b"GeneratorState") + b"\x93\x94)\x81\x94"
    state += b"K\1\x8a\x08" + struct.pack("<q", 2**62 + 5) + b"M\x09\x01\x87\x94b"
    Path("rng.pdparams").write_bytes(b"\x80\4}" + text(b"cuda") + b"]" + state + b"as.")
    (found,) = report("state", "show", "rng.pdparams")["states"]
    assert (found["path"], found["format"]) == ("rng.pdparams:cuda/0", "paddle")
    assert (found["device"], found["seed"], found["offset"]) == (1, 2**62 + 5, 265)


def test_states_under_different_keys_are_still_compared():
    ranks = [save("r0", rng_rank0=(42, 8)), save("r1", rng_rank1=(42, 8))]
    (group,) = report("state", "compare", *ranks, status=1)["shared_streams"]
    assert paths(group) == ["r0:rng_rank0", "r1:rng_rank1"]
