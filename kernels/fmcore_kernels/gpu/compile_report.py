"""Report the Triton kernel's resource usage on a target GPU, which need not be installed."""

import contextlib
import io
import re
from typing import NamedTuple

import numpy as np
import triton
from torch import Tensor
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from ..layout import SolverParameters
from .launch import build_compiler_options, build_constexprs
from .solve import solve_ode_kernel
from .tiling import Tiling


class CompileReport(NamedTuple):
    """Hold the resource usage of a compiled kernel."""

    shared_bytes: int  # per thread block
    register_count: int  # per thread
    spill_bytes: int  # spill stores, as reported by ptxas
    uses_wgmma: bool


def compile_for_target[Array: (np.ndarray, Tensor)](
    compute_capability: int,
    parameters: SolverParameters[Array],
    tiling: Tiling,
    has_input_noise: bool = False,
) -> CompileReport:
    """Compile the kernel for `compute_capability` (90 for sm_90) and return its resource usage.

    The process must not have TRITON_INTERPRET set.
    """
    constexprs = build_constexprs(parameters, has_input_noise, tiling)
    argument_types = {
        "up_proj_ptr": "*fp16",
        "down_proj_ptr": "*fp16",
        "noise_or_keys_ptr": "*fp32" if has_input_noise else "*i64",
        "out_indices_ptr": "*i64",
        **dict.fromkeys(("out_stride", "draw_offset", "draw_count", "draws_per_program"), "i64"),
        **dict.fromkeys(constexprs, "constexpr"),
    }
    signature = {name: argument_types.get(name, "*fp32") for name in solve_ode_kernel.arg_names}
    alignment_attributes = {
        (i,): [["tt.divisibility", 16]]
        for i, argument_type in enumerate(signature.values())
        if argument_type.startswith("*")
    }
    knobs, ptxas_log = triton.knobs, io.StringIO()
    with knobs.nvidia.scope(), knobs.compilation.scope(), contextlib.redirect_stdout(ptxas_log):
        knobs.nvidia.dump_ptxas_log = knobs.compilation.always_compile = True
        kernel = triton.compile(
            ASTSource(solve_ode_kernel, signature, constexprs, alignment_attributes),
            target=GPUTarget("cuda", compute_capability, 32),
            options=build_compiler_options(tiling),
        )
    register_count, spill_bytes = (
        int(re.findall(pattern, ptxas_log.getvalue())[0])
        for pattern in (r"Used (\d+) registers", r"(\d+) bytes spill stores")
    )
    uses_wgmma = "wgmma" in kernel.asm["ptx"]
    return CompileReport(kernel.metadata.shared, register_count, spill_bytes, uses_wgmma)
