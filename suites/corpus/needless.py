"""The barriers whose absence the race detector does not report, and why.

Both tables give, by family and place, how many instructions that is true of in the instances that
the tests launch. Each barrier is dropped alone, so one of two in a row is always needless.
"""

BACK_TO_BACK = "Another barrier is next to it, with no access to shared memory between."
AT_THE_START = "Nothing has used shared memory yet."
AT_THE_END = "Nothing that another thread wrote is used after it."
REPEATED_WAIT = "Triton's pipeliner repeats it, with no new copy between."

NEEDLESS = {
    # CUB
    "DeviceRadixSortSingleTileKernel": {"radix_sort.cuh:392": (1, AT_THE_START)},
    "DeviceRadixSortHistogramKernel": {
        "agent_radix_sort_histogram.cuh:180": (1, BACK_TO_BACK),
        "agent_radix_sort_histogram.cuh:257": (1, BACK_TO_BACK),
        "agent_radix_sort_histogram.cuh:273": (1, "It guards the next portion of 2^30 keys."),
    },
    "DeviceRadixSortOnesweepKernel": {
        "agent_radix_sort_onesweep.cuh:497": (
            42,
            "The loop only reads shared memory, and each key has an address of its own.",
        ),
    },
    # CUTLASS
    "Kernel": {
        "mma_multistage.h:665": (1, "Copies past the end are skipped, unless they fill with 0."),
        "mma_multistage.h:666": (1, BACK_TO_BACK),
        "epilogue.h:496": (1, BACK_TO_BACK),
    },
    # FlashInfer
    "SingleDecodeWithKVCacheKernel": {
        "decode.cuh:280": (1, AT_THE_START),
        "decode.cuh:327": (
            1,
            "With heads of 64, one warp both reads and refills a tile, and shuffles in between.",
        ),
        "decode.cuh:345": (2, "They are unrolled copies of line 327, with this line's number."),
        "decode.cuh:362": (1, "Only values are in flight, and the sums replace only the keys."),
        "decode.cuh:363": (1, "The loop ends in a barrier, and the sums replace only the keys."),
    },
    "SinglePrefillWithKVCacheKernel": {
        "prefill.cuh:3030": (1, "Only values are in flight, and the output replaces the queries."),
        "prefill.cuh:3031": (1, "The loop ends in a barrier, and the output replaces the queries."),
        "prefill.cuh:3083": (1, AT_THE_END),
    },
    "SamplingFromProbKernel": {
        "sampling.cuh:820": (1, "All threads store the same values, and a reduction follows."),
        "sampling.cuh:628": (2, "Only an atomic on another word comes before the next barrier."),
        "sampling.cuh:656": (1, "It publishes a fallback, which only the last step needs."),
    },
    "TopKSamplingFromProbKernel": {
        "sampling.cuh:899": (1, "All threads store the same values, and a reduction follows."),
        "sampling.cuh:628": (2, "Only an atomic on another word comes before the next barrier."),
        "sampling.cuh:656": (2, "It publishes a fallback, and line 917 does that again."),
        "sampling.cuh:917": (1, BACK_TO_BACK),
        "sampling.cuh:990": (1, AT_THE_END),
    },
    # ggml
    "flash_attn_ext_vec": {
        "common.cuh:134": (1, "The warp shuffles before it overwrites the scores that it read."),
    },
    "flash_attn_ext_f16": {
        "fattn-mma-f16.cuh:1765": (3, "A thread overwrites only the maxima that it read itself."),
        "fattn-mma-f16.cuh:1919": (1, AT_THE_END),
    },
    "mul_mat_q": {"mmq.cuh:1073": (2, "The indices are read only after the main loop's barriers.")},
    "soft_max_f32_parallelize_cols": {
        "softmax.cu:247": (1, "The thread that stored the maximum is the one that signals."),
        "softmax.cu:285": (1, "The thread that stored the sum is the one that signals."),
    },
    "rwkv_wkv_f32": {"wkv.cu:23": (1, AT_THE_START), "wkv.cu:25": (1, BACK_TO_BACK)},
    # Liger
    "_softmax_single_block_backward_kernel": {
        "standard.py:314": (1, "The load before it and the store after it are of other words."),
    },
    "liger_cross_entropy_kernel": {"cross_entropy.py:297": (1, AT_THE_END)},
    # vLLM
    "matmul_kernel_persistent": {
        "batch_invariant.py:112": (4, REPEATED_WAIT),
        "batch_invariant.py:84": (2, AT_THE_END),
        "batch_invariant.py:85": (2, AT_THE_END),
    },
    "bmm_kernel": {"batch_invariant.py:452": (4, REPEATED_WAIT)},
}

# A check fails without these too, but by a stray access.
CAUGHT_OTHERWISE = {
    "DeviceRadixSortOnesweepKernel": {
        "agent_radix_sort_onesweep.cuh:389": (1, "A store at the unguarded offset faults first."),
    },
}
