"""Solve the flow's ODE in one Triton launch. `layout` defines the arrays and the symbols.

Each Triton program processes a contiguous range of one dataset's draws, one tile at a time, in
registers. It generates the noise, runs every evaluation and stores only the final draws. States and
accumulators are float32; the operands of the network's matrix products are float16.
"""

import triton
import triton.language as tl
from triton.language.extra import libdevice

from .. import layout

_KNOT_COUNT = tl.constexpr(layout.KNOT_COUNT)
_KNOTS_PER_UNIT = tl.constexpr(layout.KNOTS_PER_UNIT)
_IS_INTERPRETED = tl.constexpr(triton.knobs.runtime.interpret)

# The interpreter calls plain Python functions directly, and rejects a `triton.jit` function whose
# module does not import `triton.language`.
_get_block_offset = (
    layout.get_block_offset if _IS_INTERPRETED else triton.jit(layout.get_block_offset)
)


@triton.jit(do_not_specialize=["out_stride", "draw_offset", "draw_count", "draws_per_program"])
def solve_ode_kernel(
    up_proj_ptr: tl.tensor,
    down_proj_ptr: tl.tensor,
    step_size_ptr: tl.tensor,
    commit_mask_ptr: tl.tensor,
    marginal_table_ptr: tl.tensor,
    modulation_ptr: tl.tensor,  # [dataset, evaluation, K], including the time embedding
    input_proj_ptr: tl.tensor,
    output_proj_ptr: tl.tensor,
    mean_ptr: tl.tensor,
    scale_factor_ptr: tl.tensor,
    noise_or_keys_ptr: tl.tensor,  # noise [dataset, draw, P] if HAS_INPUT_NOISE, or keys [dataset]
    out_indices_ptr: tl.tensor,  # [dataset]: indices into the output's first axis
    out_ptr: tl.tensor,
    out_stride: tl.int64,  # the stride of the output's first axis
    draw_offset: tl.int64,
    draw_count: tl.int64,
    draws_per_program: tl.int64,
    PARAMETER_COUNT: tl.constexpr,
    COLUMN_COUNT: tl.constexpr,  # PARAMETER_COUNT, rounded up to a power of two of at least 8
    WIDTH: tl.constexpr,
    HIDDEN_SIZE: tl.constexpr,
    BLOCK_COUNT: tl.constexpr,  # residual blocks in the network
    EVALUATION_COUNT: tl.constexpr,
    HAS_INPUT_NOISE: tl.constexpr,
    TILE_SIZE: tl.constexpr,
    CHUNK_SIZE: tl.constexpr,
    FORM: tl.constexpr,
) -> None:
    """Store `draw_count` draws of each dataset in the output [dataset, draw, P]."""
    modulation_size = _get_block_offset(BLOCK_COUNT, WIDTH, HIDDEN_SIZE) + PARAMETER_COUNT
    # Columns of ones are interleaved with the state's columns. They pad it to the 16 columns that
    # `tl.dot` requires, and multiply the biases of the folded form.
    COLUMN_STRIDE: tl.constexpr = 2 if COLUMN_COUNT == 8 or FORM == "folded" else 1
    programs_per_dataset = (draw_count + draws_per_program - 1) // draws_per_program
    dataset_index = tl.program_id(0).to(tl.int64) // programs_per_dataset
    tile_start = tl.program_id(0).to(tl.int64) % programs_per_dataset * draws_per_program
    draw_stop = tl.minimum(tile_start + draws_per_program, draw_count)
    row_indices, column_indices = tl.arange(0, TILE_SIZE), tl.arange(0, COLUMN_COUNT)
    width_indices = tl.arange(0, WIDTH)
    state_indices = tl.arange(0, COLUMN_STRIDE * COLUMN_COUNT)
    parameter_indices = state_indices // COLUMN_STRIDE
    parameter_mask = (parameter_indices < PARAMETER_COUNT) & (state_indices % COLUMN_STRIDE == 0)

    input_proj_ptr += dataset_index * WIDTH * PARAMETER_COUNT
    output_proj_ptr += dataset_index * WIDTH * PARAMETER_COUNT
    input_proj_ptrs = (
        input_proj_ptr + width_indices[None, :] * PARAMETER_COUNT + parameter_indices[:, None]
    )
    output_proj_ptrs = output_proj_ptr + parameter_indices[None, :] * WIDTH + width_indices[:, None]
    scale_factor_ptrs = (
        scale_factor_ptr
        + dataset_index * PARAMETER_COUNT * PARAMETER_COUNT
        + parameter_indices[None, :] * PARAMETER_COUNT
        + parameter_indices[:, None]
    )
    scale_factor_mask = parameter_mask[:, None] & parameter_mask[None, :]
    mean_ptrs = mean_ptr + dataset_index * PARAMETER_COUNT + parameter_indices
    mean = tl.load(mean_ptrs, mask=parameter_mask, other=0.0)[None, :]
    modulation_ptr += dataset_index * EVALUATION_COUNT * modulation_size
    if FORM == "folded":
        folded_networks: tl.tuple = ()
        for i in tl.static_range(EVALUATION_COUNT):
            projections = (
                tl.load(input_proj_ptrs, mask=parameter_mask[:, None], other=0.0),
                tl.load(output_proj_ptrs, mask=parameter_mask[None, :], other=0.0),
            )
            output_shift_ptr = (
                modulation_ptr + i * modulation_size + modulation_size - PARAMETER_COUNT
            )
            output_shift = tl.load(
                output_shift_ptr + parameter_indices, mask=parameter_mask, other=0.0
            )[None, :]
            folded_networks += (
                _fold_network(
                    projections[0],
                    projections[1].to(tl.float16),
                    up_proj_ptr,
                    down_proj_ptr,
                    modulation_ptr + i * modulation_size,
                    output_shift,
                    WIDTH,
                    HIDDEN_SIZE,
                    BLOCK_COUNT,
                ),
            )
        scale_factor = tl.load(scale_factor_ptrs, mask=scale_factor_mask, other=0.0)
    out_ptr += tl.load(out_indices_ptr + dataset_index) * out_stride

    while tile_start < draw_stop:
        # Offsets within a tile fit in 32 bits; only the tile's base offset needs 64.
        offsets = row_indices[:, None] * PARAMETER_COUNT + column_indices[None, :]
        row_mask = row_indices[:, None] < (draw_stop - tile_start).to(tl.int32)
        mask = row_mask & (column_indices[None, :] < PARAMETER_COUNT)
        if HAS_INPUT_NOISE:
            noise_offset = (dataset_index * draw_count + tile_start) * PARAMETER_COUNT
            x = tl.load(noise_or_keys_ptr + noise_offset + offsets, mask=mask, other=0.0)
        else:
            key = tl.load(noise_or_keys_ptr + dataset_index)
            x = _sample_normal(key, draw_offset + tile_start + row_indices, TILE_SIZE, COLUMN_COUNT)
        if COLUMN_STRIDE == 2:
            x = tl.interleave(x, tl.zeros_like(x) + 1)
        stage_state = x
        if FORM == "folded":
            for i in tl.static_range(EVALUATION_COUNT):
                v = _compute_folded_velocity(folded_networks[i], stage_state, BLOCK_COUNT)
                x, stage_state = _advance_state(x, v, step_size_ptr + i, commit_mask_ptr + i)
        else:
            # Both projections are reloaded for each tile: a wide network has no free registers.
            input_proj = tl.load(input_proj_ptrs, mask=parameter_mask[:, None], other=0.0)
            input_proj = input_proj.to(tl.float16)
            output_proj = tl.load(output_proj_ptrs, mask=parameter_mask[None, :], other=0.0)
            output_proj = output_proj.to(tl.float16)
            for i in range(EVALUATION_COUNT):
                stage_modulation_ptr = modulation_ptr + i * modulation_size
                h = tl.dot(stage_state.to(tl.float16), input_proj)
                h *= _load_row(stage_modulation_ptr, width_indices)
                h += _load_row(stage_modulation_ptr, WIDTH + width_indices)
                # With the loop unrolled, the weights are loaded into shared memory only once.
                if FORM == "resident":
                    for block_index in tl.static_range(BLOCK_COUNT):
                        h = _apply_block(
                            h,
                            up_proj_ptr,
                            down_proj_ptr,
                            stage_modulation_ptr,
                            block_index,
                            WIDTH,
                            HIDDEN_SIZE,
                            CHUNK_SIZE,
                        )
                else:
                    for block_index in range(BLOCK_COUNT):
                        h = _apply_block(
                            h,
                            up_proj_ptr,
                            down_proj_ptr,
                            stage_modulation_ptr,
                            block_index,
                            WIDTH,
                            HIDDEN_SIZE,
                            CHUNK_SIZE,
                        )
                v = tl.dot(h.to(tl.float16), output_proj) + _load_row(
                    stage_modulation_ptr,
                    modulation_size
                    - PARAMETER_COUNT
                    + tl.minimum(parameter_indices, PARAMETER_COUNT - 1),
                )
                x, stage_state = _advance_state(x, v, step_size_ptr + i, commit_mask_ptr + i)
            scale_factor = tl.load(scale_factor_ptrs, mask=scale_factor_mask, other=0.0)
        # An ill-conditioned `scale_factor` causes cancellation, so this product uses tf32x3.
        z = tl.dot(x, scale_factor, input_precision="tf32x3") + mean
        if COLUMN_STRIDE == 2:
            z, _ = tl.split(tl.reshape(z, (TILE_SIZE, COLUMN_COUNT, 2)))
        table_row_indices = tl.minimum(column_indices, PARAMETER_COUNT - 1)[None, :]
        draws = _interpolate_marginals(marginal_table_ptr, table_row_indices, z)
        tl.store(out_ptr + tile_start * PARAMETER_COUNT + offsets, draws, mask=mask)
        tile_start += TILE_SIZE


@triton.jit
def _load_transposed(
    matrix_ptr: tl.tensor, out_indices: tl.tensor, in_indices: tl.tensor, IN_SIZE: tl.constexpr
) -> tl.tensor:
    """Return the selected entries of a matrix [out, IN_SIZE], as [in, out]."""
    return tl.load(matrix_ptr + out_indices[None, :] * IN_SIZE + in_indices[:, None])


@triton.jit
def _load_row(base_ptr: tl.tensor, offsets: tl.tensor) -> tl.tensor:
    """Load the values at `offsets` [column] as [1, column]."""
    return tl.load(base_ptr + offsets)[None, :]


@triton.jit
def _advance_state(
    x: tl.tensor, v: tl.tensor, step_size_ptr: tl.tensor, commit_mask_ptr: tl.tensor
) -> tl.tuple:
    """Return x and the stage state after one evaluation. Both are [draw, state column]."""
    stage_state = x + tl.load(step_size_ptr) * v
    return tl.where(tl.load(commit_mask_ptr) != 0, stage_state, x), stage_state


@triton.jit
def _apply_block(
    h: tl.tensor,
    up_proj_ptr: tl.tensor,
    down_proj_ptr: tl.tensor,
    modulation_ptr: tl.tensor,
    block_index: tl.tensor,
    WIDTH: tl.constexpr,
    HIDDEN_SIZE: tl.constexpr,
    CHUNK_SIZE: tl.constexpr,
) -> tl.tensor:
    """Return `h` [draw, W] after residual block `block_index`.

    Processing CHUNK_SIZE hidden units at a time bounds the register count for any HIDDEN_SIZE.
    """
    width_indices = tl.arange(0, WIDTH)
    block_offset = _get_block_offset(block_index, WIDTH, HIDDEN_SIZE)
    h_fp16, accumulator = h.to(tl.float16), tl.zeros_like(h)
    for chunk_start in tl.static_range(0, HIDDEN_SIZE, CHUNK_SIZE):
        hidden_indices = chunk_start + tl.arange(0, CHUNK_SIZE)
        up_proj = _load_transposed(
            up_proj_ptr + block_index * HIDDEN_SIZE * WIDTH, hidden_indices, width_indices, WIDTH
        )
        activations = _apply_relu(
            tl.dot(h_fp16, up_proj) * _load_row(modulation_ptr, block_offset + hidden_indices)
            + _load_row(modulation_ptr, block_offset + HIDDEN_SIZE + hidden_indices)
        )
        down_proj = _load_transposed(
            down_proj_ptr + block_index * HIDDEN_SIZE * WIDTH,
            width_indices,
            hidden_indices,
            HIDDEN_SIZE,
        )
        accumulator = tl.dot(activations, down_proj, accumulator)
    residual_scale = _load_row(modulation_ptr, block_offset + 2 * HIDDEN_SIZE + width_indices)
    return h + accumulator * residual_scale


@triton.jit
def _fold_network(
    input_proj: tl.tensor,
    output_proj: tl.tensor,
    up_proj_ptr: tl.tensor,
    down_proj_ptr: tl.tensor,
    modulation_ptr: tl.tensor,
    output_shift: tl.tensor,
    WIDTH: tl.constexpr,
    HIDDEN_SIZE: tl.constexpr,
    BLOCK_COUNT: tl.constexpr,
) -> tl.tuple:
    """Return one evaluation's folded layers: one for each block, and then one for the velocity.

    `input_proj` is [state column, W] and `output_proj` is [W, state column].
    """
    width_indices, hidden_indices = tl.arange(0, WIDTH), tl.arange(0, HIDDEN_SIZE)
    contributions: tl.tuple = (
        (input_proj * _load_row(modulation_ptr, width_indices)).to(tl.float16),
    )
    input_shift = tl.load(modulation_ptr + WIDTH + width_indices)[:, None]
    layers: tl.tuple = ()
    for block_index in tl.static_range(BLOCK_COUNT):
        tl.debug_barrier()  # prevents loading all weights at once, which spills registers
        block_offset = _get_block_offset(block_index, WIDTH, HIDDEN_SIZE)
        up_proj = _load_transposed(
            up_proj_ptr + block_index * HIDDEN_SIZE * WIDTH, hidden_indices, width_indices, WIDTH
        )
        scale = _load_row(modulation_ptr, block_offset + hidden_indices)
        shift = _load_row(modulation_ptr, block_offset + HIDDEN_SIZE + hidden_indices)
        layers += (_fold_layer(contributions, input_shift, up_proj, scale, shift, block_index + 1),)
        down_proj = _load_transposed(
            down_proj_ptr + block_index * HIDDEN_SIZE * WIDTH,
            width_indices,
            hidden_indices,
            HIDDEN_SIZE,
        )
        residual_scale = _load_row(modulation_ptr, block_offset + 2 * HIDDEN_SIZE + width_indices)
        contributions += ((down_proj * residual_scale).to(tl.float16),)
    layers += (
        _fold_layer(contributions, input_shift, output_proj, 1.0, output_shift, BLOCK_COUNT + 1),
    )
    return layers


@triton.jit
def _fold_layer(
    contributions: tl.tuple,
    input_shift: tl.tensor,
    weight: tl.tensor,
    scale: tl.tensor,
    bias: tl.tensor,
    INPUT_COUNT: tl.constexpr,
) -> tl.tuple:
    """Return (contribution @ `weight`) · `scale` as [in, out], for each of `contributions`.

    `contributions` holds the matrices [in, W] that map x and each preceding block's hidden units
    to h, and `weight` is [W, out]. Row 1 of the first result, which multiplies a column of ones in
    the state, holds the bias.
    """
    bias_mask = (tl.arange(0, contributions[0].shape[0]) == 1)[:, None]
    bias += tl.sum(input_shift * weight, 0)[None, :] * scale
    matrices: tl.tuple = (
        tl.where(bias_mask, bias, tl.dot(contributions[0], weight) * scale).to(tl.float16),
    )
    for i in tl.static_range(1, INPUT_COUNT):
        matrices += ((tl.dot(contributions[i], weight) * scale).to(tl.float16),)
    return matrices


@triton.jit
def _compute_folded_velocity(
    layers: tl.tuple, x: tl.tensor, BLOCK_COUNT: tl.constexpr
) -> tl.tensor:
    """Return the velocity at `x` [draw, state column], given `layers` from `_fold_network`."""
    inputs: tl.tuple = (x.to(tl.float16),)
    for i in tl.static_range(BLOCK_COUNT + 1):
        accumulator = tl.dot(inputs[0], layers[i][0])
        for j in tl.static_range(1, i + 1):
            accumulator = tl.dot(inputs[j], layers[i][j], accumulator)
        inputs += (_apply_relu(accumulator),)
    return accumulator


@triton.jit
def _apply_relu(inputs: tl.tensor) -> tl.tensor:
    """Return max(`inputs`, 0) in float16."""
    inputs_fp16 = inputs.to(tl.float16)  # cast first: one instruction compares two float16 values
    return tl.maximum(inputs_fp16, tl.zeros_like(inputs_fp16))


@triton.jit
def _interpolate_marginals(
    marginal_table_ptr: tl.tensor, parameter_indices: tl.tensor, z: tl.tensor
) -> tl.tensor:
    """Interpolate the table rows `parameter_indices` [1, column] linearly at `z` [draw, column]."""
    CENTER_INDEX: tl.constexpr = _KNOT_COUNT // 2
    position = tl.clamp(
        z * _KNOTS_PER_UNIT, -1.0 * CENTER_INDEX, 1.0 * CENTER_INDEX, tl.PropagateNan.ALL
    )
    lower_position = tl.minimum(tl.floor(position), CENTER_INDEX - 1.0)
    offsets = parameter_indices * _KNOT_COUNT + tl.minimum(
        tl.maximum(lower_position.to(tl.int32) + CENTER_INDEX, 0), _KNOT_COUNT - 2
    )
    lower_value = tl.load(marginal_table_ptr + offsets)
    fraction = position - lower_position
    return lower_value + fraction * (tl.load(marginal_table_ptr + 1 + offsets) - lower_value)


@triton.jit
def _sample_normal(
    key: tl.tensor, draw_indices: tl.tensor, TILE_SIZE: tl.constexpr, COLUMN_COUNT: tl.constexpr
) -> tl.tensor:
    """Return noise [TILE_SIZE, COLUMN_COUNT] from the same stream as `cpu.philox.sample_normal`."""
    zeros = tl.zeros((TILE_SIZE, COLUMN_COUNT // 4), tl.uint32)
    low_words = draw_indices.to(tl.uint32)[:, None] + zeros
    high_words = (draw_indices >> 32).to(tl.uint32)[:, None] + zeros
    group_indices = tl.arange(0, COLUMN_COUNT // 4).to(tl.uint32)[None, :] + zeros
    word0, word1, word2, word3 = tl.philox(key, low_words, high_words, group_indices, zeros)
    uniform = ((tl.interleave(word0, word2) & 0x7FFFFFFF).to(tl.float32) + 0.5) * 2.0**-31
    angle = tl.interleave(word1, word3).to(tl.int32, bitcast=True).to(tl.float32) * (
        3.141592653589793 * 2.0**-31
    )
    radius = tl.sqrt(tl.maximum(-2.0 * tl.log(uniform), 0.0))
    if _IS_INTERPRETED:
        cos, sin = tl.cos(angle), tl.sin(angle)
    else:  # one instruction each, with an absolute error below 2⁻²¹ on [−π, π]
        cos, sin = libdevice.fast_cosf(angle), libdevice.fast_sinf(angle)
    return tl.interleave(radius * cos, radius * sin)
