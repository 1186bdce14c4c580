"""The Triton kernels of the corpus, each with the arguments of one typical launch."""

from dataclasses import dataclass, field
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

from suites.corpus import triton_sources

REALS = {"eps", "offset", "gate_multiplier", "softcap", "sm_scale", "weight_sum"}


@dataclass(frozen=True)
class Family:
    """Parameters are pointers to `dtype` if their names end in `_ptr` or are among `pointers`.

    `given` has the constants, and the types that differ from that. A constant that it lacks is
    `BLOCK_SIZE`, which is 1,024, or is False.
    """

    project: str
    file: str
    name: str
    dtype: str
    pointers: str = ""
    given: dict[str, Any] = field(default_factory=dict)

    @property
    def module(self) -> str:
        return f"{self.project}/{self.name.strip('_')}.{self.dtype}"

    def _argument(self, parameter: Any) -> Any:
        name = parameter.name
        if name in self.given:
            return self.given[name]
        if parameter.is_constexpr:
            return 1024 if name == "BLOCK_SIZE" else False
        if name.endswith("_ptr") or name in self.pointers.split():
            return f"*{self.dtype}"
        return "fp32" if name in REALS else "i32"

    def ptx(self) -> str:
        function = triton_sources.function(self.project, self.file, self.name)
        if isinstance(function, triton.runtime.Autotuner):
            function = function.fn
        types, constants, aligned = {}, {}, {}
        for index, parameter in enumerate(function.params):
            name, argument = parameter.name, self._argument(parameter)
            # A launch specialises the kernel for integers that are 1, and for multiples of 16.
            if parameter.is_constexpr or argument == 1:
                types[name], constants[name] = "constexpr", argument
                continue
            types[name] = argument
            if argument.startswith("*") or "stride" in name or name in ("n_cols", "N", "K"):
                aligned[(index,)] = [["tt.divisibility", 16]]
        source = triton.compiler.ASTSource(function, types, constants, aligned)
        return str(triton.compile(source, target=GPUTarget("cuda", 80, 32)).asm["ptx"])


def liger(file: str, name: str, pointers: str = "", **given: Any) -> Family:
    return Family("liger", f"{file}.py", name, "fp32", pointers, given)


def vllm(file: str, name: str, pointers: str = "", **given: Any) -> Family:
    return Family("vllm-triton", f"{file}.py", name, "bf16", pointers, given)


INVARIANT = "model_executor/determinism/batch_invariant"
RMS_NORM = {"casting_mode": 0, "elementwise_affine": True}
HEADS = {"n_qh": 4, "n_kh": 4, "hd": 64, "rd": 64}
PRODUCT = {"BLOCK_SIZE_M": 64, "BLOCK_SIZE_N": 64, "BLOCK_SIZE_K": 32}
PRODUCT |= {"stride_ak": 1, "stride_bn": 1, "stride_cn": 1}

FAMILIES = [
    liger("softmax", "_softmax_single_block_forward_kernel"),
    liger("softmax", "_softmax_single_block_backward_kernel"),
    liger("rms_norm", "_rms_norm_forward_kernel", **RMS_NORM),
    liger("rms_norm", "_rms_norm_backward_kernel", **RMS_NORM, X_dtype=tl.float32, COMPUTE_DW=True),
    liger("layer_norm", "_layer_norm_forward_kernel"),
    liger(
        "layer_norm",
        "_layer_norm_backward_kernel",
        rows_per_program=2,
        COMPUTE_DW=True,
        COMPUTE_DB=True,
    ),
    liger("swiglu", "_swiglu_forward_kernel", n_cols=1024),
    liger("swiglu", "_swiglu_backward_kernel", n_cols=1024),
    liger("geglu", "_geglu_tanh_forward_kernel", "a b c", n_cols=1024),
    liger("geglu", "_geglu_tanh_backward_kernel", "dc a b", n_cols=1024),
    liger(
        "cross_entropy",
        "liger_cross_entropy_kernel",
        Y_ptr="*i64",
        sum_non_ignore_weight="fp32",
        lse_square_scale=0.0,
        label_smoothing=0.0,
        reduction="mean",
        HAS_GRADIENTS=True,
    ),
    liger(
        "rope",
        "_triton_rope",
        "cos sin",
        bs=1,
        cos_bs=1,
        **HEADS,
        **{f"pad_{name}": size for name, size in HEADS.items()},
    ),
    liger("kl_div", "_kldiv_kernel_forward", reduction=3),
    liger("kl_div", "_kldiv_kernel_backward"),
    liger("dyt", "_dyt_fwd_kernel", "X Y Alpha Gamma Beta", HAVE_BETA=True, N=1024, BLOCK_N=1024),
    vllm(INVARIANT, "_softmax_kernel", input_col_stride=1),
    vllm(INVARIANT, "mean_kernel"),
    vllm(INVARIANT, "_rms_norm_kernel", HAS_WEIGHT=True),
    vllm(INVARIANT, "_layer_norm_kernel", HAS_WEIGHT=True),
    vllm(INVARIANT, "_fixed_order_sum_kernel", WORLD_SIZE=4),
    vllm(INVARIANT, "matmul_kernel_persistent", **PRODUCT, GROUP_SIZE_M=8, NUM_SMS=108),
    vllm(INVARIANT, "bmm_kernel", **PRODUCT),
    vllm(
        "v1/attention/ops/triton_prefill_attention",
        "_fwd_kernel",
        "Q K V Sinks Out",
        B_Start_Loc="*i32",
        B_Seqlen="*i32",
        kv_group_num=1,
        **dict.fromkeys(["BLOCK_M", "BLOCK_N", "BLOCK_DMODEL", "Lk"], 64),
        **dict.fromkeys(["BLOCK_DMODEL_TAIL", "SLIDING_WINDOW_Q", "SLIDING_WINDOW_K"], 0),
        IS_CAUSAL=True,
        HEAD_STRIDE_ALIGNED_8=True,
    ),
    vllm(
        "v1/attention/ops/triton_merge_attn_states",
        "merge_attn_states_kernel",
        "output prefix_output suffix_output",
        **dict.fromkeys(["output_lse", "prefix_lse", "suffix_lse", "output_scale"], "*fp32"),
        HEAD_SIZE=64,
        PADDED_HEAD_SIZE=64,
        OUTPUT_LSE=True,
    ),
    vllm(
        "v1/worker/gpu/sample/gumbel",
        "_temperature_kernel",
        expanded_idx_mapping_ptr="*i32",
        temperature_ptr="*fp32",
    ),
]
