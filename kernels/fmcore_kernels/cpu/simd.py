"""Emit a dense layer over one tile as LLVM vector instructions."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.registry import cpu_target
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

# numba compiles for these features and includes them in its cache key, so a cached kernel is never
# loaded on a CPU with a different vector width.
_CPU_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
_VECTOR_WIDTH = 16 if "+avx512f" in _CPU_FEATURES else 8 if "+avx" in _CPU_FEATURES else 4
# 4 × 3 accumulators, 3 inputs and one weight fill the 16 vector registers of AVX2.
_MIN_BLOCK_ROW_COUNT, _VECTORS_PER_ROW = 4, 3
LANE_COUNT = _VECTORS_PER_ROW * _VECTOR_WIDTH

_VECTOR_TYPE = ir.VectorType(ir.FloatType(), _VECTOR_WIDTH)
_INT32_TYPE = ir.IntType(32)

type _ArrayStruct = Any  # numba defines the class of an array's LLVM struct proxy at run time


def _resolve_dense_layer(
    typing_context: Context,
    out: types.Type,
    weight: types.Type,
    inputs: types.Type,
    scale: types.Type,
    shift: types.Type,
    lower_bound: types.Type,
    mask: types.Type,
    active_lane_count: types.Type,
) -> tuple[Signature, Callable[..., None]] | None:
    """Compute out = max((weight @ inputs) · scale + shift, lower_bound), or 0 where `mask` ≤ 0.

    `weight` is [out, in] and `scale` is [out]; `inputs`, `out` and `mask` are [unit, LANE_COUNT].
    Every argument after `inputs` may be None. If `inputs` has fewer rows than `weight` has columns,
    the missing rows count as zero. Lanes from `active_lane_count` on may be left unchanged.
    `shift` is a bias [out] or a residual [out, LANE_COUNT]. If the residual aliases `out`, the
    output count must be a multiple of 8.

    numba calls this function with the arguments' types. It returns the signature and the code
    generator, or None if an array is not float32 and C-contiguous.
    """
    signature = types.void(out, weight, inputs, scale, shift, lower_bound, mask, active_lane_count)
    for argument_type in signature.args:
        if isinstance(argument_type, types.Array) and (
            argument_type.dtype != types.float32 or argument_type.layout != "C"
        ):
            return None
    return signature, _emit_dispatch


apply_dense_layer: Callable[..., None] = intrinsic(_resolve_dense_layer)


def _emit_dispatch(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Sequence[ir.Value]
) -> None:
    """Emit a branch to the layer variant with the fewest vectors that cover `active_lane_count`."""
    *operand_types, count_type = signature.args
    emit_variant = partial(_emit_layer, context, builder, operand_types, arguments[:-1])
    if count_type == types.none:
        emit_variant(_VECTORS_PER_ROW)
        return
    active_lane_count = context.cast(builder, arguments[-1], count_type, types.intp)
    index_type = active_lane_count.type
    required_vector_count = builder.udiv(
        builder.add(active_lane_count, index_type(_VECTOR_WIDTH - 1)), index_type(_VECTOR_WIDTH)
    )
    for vector_count in range(1, _VECTORS_PER_ROW + 1):
        is_selected = builder.icmp_signed("==", required_vector_count, index_type(vector_count))
        with builder.if_then(is_selected):
            emit_variant(vector_count)


def _emit_layer(
    context: BaseContext,
    builder: ir.IRBuilder,
    operand_types: Sequence[types.Type],
    operands: Sequence[ir.Value],
    vector_count: int,
) -> None:
    """Emit the layer for the first `vector_count` vectors of each tile row."""

    def unpack_operand(operand_type: types.Type, operand: ir.Value) -> _ArrayStruct | ir.Value:
        if isinstance(operand_type, types.Array):
            return context.make_array(operand_type)(context, builder, operand)
        if operand_type == types.none:
            return None
        return context.cast(builder, operand, operand_type, types.float32)

    out, weight, inputs, scale, shift, lower_bound, mask = map(
        unpack_operand, operand_types, operands
    )
    shift_type = operand_types[4]
    has_residual = isinstance(shift_type, types.Array) and shift_type.ndim == 2
    row_count, column_count = cgutils.unpack_tuple(builder, weight.shape)
    input_count = builder.extract_value(inputs.shape, 0)
    reduction_length = builder.select(
        builder.icmp_signed("<", input_count, column_count), input_count, column_count
    )
    index_type, zero_vector = row_count.type, ir.Constant(_VECTOR_TYPE, None)
    fma = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(_VECTOR_TYPE, [_VECTOR_TYPE] * 3),
        f"llvm.fmuladd.v{_VECTOR_WIDTH}f32",
    )

    def broadcast_scalar(scalar: ir.Value) -> ir.Value:
        vector = builder.insert_element(zero_vector, scalar, _INT32_TYPE(0))
        shuffle_mask = ir.Constant(ir.VectorType(_INT32_TYPE, _VECTOR_WIDTH), None)
        return builder.shuffle_vector(vector, zero_vector, shuffle_mask)

    def broadcast_element(array: _ArrayStruct, offset: ir.Value) -> ir.Value:
        return broadcast_scalar(builder.load(builder.gep(array.data, [offset])))

    def get_vector_pointer(tile: _ArrayStruct, row_index: ir.Value, vector_index: int) -> ir.Value:
        row_offset = builder.mul(row_index, index_type(LANE_COUNT))
        offset = builder.add(row_offset, index_type(vector_index * _VECTOR_WIDTH))
        return builder.bitcast(builder.gep(tile.data, [offset]), _VECTOR_TYPE.as_pointer())

    def load_vector(tile: _ArrayStruct, row_index: ir.Value, vector_index: int) -> ir.Value:
        return builder.load(get_vector_pointer(tile, row_index, vector_index), align=4)

    def apply_epilogue(value: ir.Value, row_index: ir.Value, vector_index: int) -> ir.Value:
        if scale is None:
            multiplier = broadcast_scalar(ir.FloatType()(1))
        else:
            multiplier = broadcast_element(scale, row_index)
        if shift is None:
            value = builder.fmul(value, multiplier)
        else:
            if has_residual:
                addend = load_vector(shift, row_index, vector_index)
            else:
                addend = broadcast_element(shift, row_index)
            value = builder.call(fma, [value, multiplier, addend])
        if lower_bound is not None:
            is_below_bound = builder.fcmp_ordered("<", value, broadcast_scalar(lower_bound))
            value = builder.select(is_below_bound, broadcast_scalar(lower_bound), value)
        if mask is not None:
            mask_vector = load_vector(mask, row_index, vector_index)
            is_positive = builder.fcmp_ordered(">", mask_vector, zero_vector)
            value = builder.select(is_positive, value, zero_vector)
        return value

    # At least 8 independent accumulators are needed to hide the FMA latency.
    block_row_count = max(_MIN_BLOCK_ROW_COUNT, 8 // vector_count)
    accumulators = {
        (i, j): cgutils.alloca_once(builder, _VECTOR_TYPE)
        for i in range(block_row_count)
        for j in range(vector_count)
    }
    max_row_index = builder.sub(row_count, index_type(1))
    row_loop = cgutils.for_range_slice(
        builder, index_type(0), row_count, index_type(block_row_count)
    )
    with row_loop as (row_start, _):
        # Row indices are clamped, so a partial block recomputes the last row.
        row_indices = [builder.add(row_start, index_type(i)) for i in range(block_row_count)]
        row_indices = [
            builder.select(builder.icmp_signed("<", index, max_row_index), index, max_row_index)
            for index in row_indices
        ]
        for accumulator in accumulators.values():
            builder.store(zero_vector, accumulator)
        with cgutils.for_range(builder, reduction_length) as column_loop:
            input_vectors = [load_vector(inputs, column_loop.index, j) for j in range(vector_count)]
            weight_offsets = [
                builder.add(builder.mul(row_index, column_count), column_loop.index)
                for row_index in row_indices
            ]
            for (i, j), accumulator in accumulators.items():
                weight_vector = broadcast_element(weight, weight_offsets[i])
                fma_operands = [weight_vector, input_vectors[j], builder.load(accumulator)]
                builder.store(builder.call(fma, fma_operands), accumulator)
        for i, row_index in enumerate(row_indices):
            output_vectors = [
                apply_epilogue(builder.load(accumulators[i, j]), row_index, j)
                for j in range(vector_count)
            ]
            for j, output_vector in enumerate(output_vectors):
                builder.store(output_vector, get_vector_pointer(out, row_index, j), align=4)
