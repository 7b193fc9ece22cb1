"""Build the Triton kernel's arguments and launch it."""

import numpy as np
import torch
import triton
from torch import Tensor

from ..layout import Conditioning, SolverParameters
from .solve import solve_ode_kernel
from .tiling import Tiling, choose_tiling, get_device_limits

# This many Triton programs saturate any GPU; in a larger launch, each processes several tiles.
_TARGET_PROGRAM_COUNT = 2048
_MAX_TILES_PER_PROGRAM = 32


def prepare_parameters(parameters: SolverParameters[Tensor]) -> SolverParameters[Tensor]:
    """Return `parameters` with `up_proj` and `down_proj` in float16, as the kernel requires."""
    return parameters._replace(
        up_proj=parameters.up_proj.half(), down_proj=parameters.down_proj.half()
    )


def launch_solver(
    parameters: SolverParameters[Tensor],
    conditioning: Conditioning[Tensor],
    noise_or_keys: Tensor,
    draw_offset: int,
    out: Tensor,
    out_indices: Tensor,
    tiling: Tiling | None = None,
) -> None:
    """Write draws to `out[out_indices]`, which is [dataset, draw, P].

    `parameters` must come from `prepare_parameters`. `noise_or_keys` is either float32 noise
    [dataset, draw, P] or int64 Philox keys [dataset], whose streams start at draw `draw_offset`.
    """
    dataset_count, draw_count = len(out_indices), out.shape[1]
    tiling = tiling or choose_tiling(parameters, *get_device_limits(noise_or_keys.device))
    tiles_per_program = dataset_count * draw_count // (tiling.tile_size * _TARGET_PROGRAM_COUNT)
    draws_per_program = tiling.tile_size * min(max(tiles_per_program, 1), _MAX_TILES_PER_PROGRAM)
    tensors = parameters._asdict() | conditioning._asdict()
    # Computing this sum in the kernel would keep the dataset's modulation in registers and spill.
    tensors["modulation"] = conditioning.modulation[:, None] + tensors.pop("time_embedding")
    tensors |= {"noise_or_keys": noise_or_keys, "out_indices": out_indices}
    with torch.cuda.device_of(out):  # Triton launches on the current device
        solve_ode_kernel[(dataset_count * triton.cdiv(draw_count, draws_per_program),)](
            **{f"{name}_ptr": tensor.contiguous() for name, tensor in tensors.items()},
            out_ptr=out,
            out_stride=out.stride(0),
            draw_offset=draw_offset,
            draw_count=draw_count,
            draws_per_program=draws_per_program,
            **build_constexprs(parameters, noise_or_keys.is_floating_point(), tiling),
            **build_compiler_options(tiling),
        )


def build_constexprs[Array: (np.ndarray, Tensor)](
    parameters: SolverParameters[Array], has_input_noise: bool, tiling: Tiling
) -> dict[str, int | str]:
    """Return the kernel's `tl.constexpr` arguments by name."""
    block_count, hidden_size, width = parameters.up_proj.shape
    parameter_count = len(parameters.marginal_table)
    return {
        "PARAMETER_COUNT": parameter_count,
        "COLUMN_COUNT": max(8, triton.next_power_of_2(parameter_count)),
        "WIDTH": width,
        "HIDDEN_SIZE": hidden_size,
        "BLOCK_COUNT": block_count,
        "EVALUATION_COUNT": len(parameters.step_size),
        "HAS_INPUT_NOISE": has_input_noise,
        "TILE_SIZE": tiling.tile_size,
        "CHUNK_SIZE": min(tiling.chunk_size, hidden_size),
        "FORM": tiling.form,
    }


def build_compiler_options(tiling: Tiling) -> dict[str, int | None]:
    """Return the Triton compiler's options for `tiling`."""
    return {
        "num_warps": tiling.warp_count,
        "num_stages": 1,
        "maxnreg": tiling.max_registers,
        "enable_fp_fusion": True,
    }
