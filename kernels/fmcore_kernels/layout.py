"""Define the arrays that every solver takes: float32 and contiguous, with matrices as [out, in].

With P parameters, width W and H hidden units per block, the velocity v at state x is

    h = (input_proj x) · scale + shift
    h += (down_proj relu((up_proj h) · scale + shift)) · scale        once for each block
    v = output_proj h + shift

The scales and shifts are stored in that order in the modulation vector, of length K, which is
`modulation[dataset] + time_embedding[evaluation]`. Starting from x = stage_state = noise, each
evaluation computes

    stage_state = x + step_size · v(stage_state),   and x = stage_state where `commit_mask` is 1

so a midpoint step is two evaluations and an Euler step is one. A draw is z = mean + scale_factor x,
interpolated in `marginal_table`, whose KNOT_COUNT entries per parameter cover [−Z_MAX, Z_MAX].

The network is linear between the ReLUs, so for one dataset and evaluation h can be eliminated. In
this folded form, each block's hidden units and v are affine functions of x and of the preceding
blocks' hidden units. With H = W / 2, the folded form takes a third of the multiply-adds.
"""

from typing import NamedTuple

KNOT_COUNT = 1025
Z_MAX = 8.0
KNOTS_PER_UNIT = (KNOT_COUNT - 1) / (2 * Z_MAX)
HEAD_DIM = 32  # the dimension of each attention head of the encoder
FEATURE_LIMIT = 10.0  # the bound on the magnitude of a standardized encoder feature
LOG_GAIN_LIMIT = 12.0  # the bound on the logarithm of a least-squares constraint's gain


class Conditioning[T](NamedTuple):
    """Hold the encoder's output for each dataset, as arrays of type `T`."""

    modulation: T  # [dataset, K]
    input_proj: T  # [dataset, W, P]
    output_proj: T  # [dataset, P, W]
    mean: T  # [dataset, P]
    scale_factor: T  # [dataset, P, P], upper triangular


class SolverParameters[T](NamedTuple):
    """Hold the solver's inputs that do not depend on the dataset, as arrays of type `T`."""

    up_proj: T  # [block, H, W]
    down_proj: T  # [block, W, H]
    time_embedding: T  # [evaluation, K]
    step_size: T  # [evaluation]
    commit_mask: T  # [evaluation]
    marginal_table: T  # [P, KNOT_COUNT]


def get_conditioning_shapes(
    parameter_count: int, width: int, modulation_size: int
) -> Conditioning[tuple[int, ...]]:
    """Return the shape of each array for one dataset."""
    P = parameter_count
    return Conditioning((modulation_size,), (width, P), (P, width), (P,), (P, P))


def get_modulation_sizes(
    parameter_count: int, width: int, hidden_size: int, block_count: int
) -> list[int]:
    """Return the length of each scale and shift in the modulation vector. Their sum is K."""
    return [width, width, *[hidden_size, hidden_size, width] * block_count, parameter_count]


# numba and Triton also compile this function, so its body must use integer arithmetic only.
def get_block_offset(block_index: int, width: int, hidden_size: int) -> int:
    """Return the index in the modulation vector at which block `block_index`'s entries start.

    The entries are the hidden scale [H], the hidden shift [H] and the residual scale [W].
    With `block_index` equal to the block count, the result is the index of the output shift [P].
    """
    return 2 * width + block_index * (2 * hidden_size + width)
