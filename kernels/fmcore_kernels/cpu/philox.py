"""Generate counter-based normal noise: a draw depends only on its dataset's key and its index.

Philox4x32-10 (Salmon et al., 2011) maps the counter (low word of the draw index, high word, group
index g, 0) to four words. Box–Muller transforms them into the noise of parameters 4g to 4g + 3.
"""

import numpy as np
from numpy import float32, int32, uint64

from .jit import compile_inline, compile_kernel

BATCH_SIZE = 192  # draws generated per call: a multiple of LANE_COUNT for every vector width
_WORD_MASK = uint64(0xFFFFFFFF)
_WORD_BITS = uint64(32)


@compile_kernel
def derive_keys(seed: np.uint64, id_bytes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return uint64 keys [dataset], hashing `seed` with `id_bytes[offsets[i] : offsets[i + 1]]`."""
    keys = np.empty(len(offsets) - 1, uint64)
    for i in range(len(keys)):
        key = _compute_splitmix64(uint64(seed))
        for byte in id_bytes[offsets[i] : offsets[i + 1]]:
            key = _compute_splitmix64(key ^ uint64(byte))
        keys[i] = key
    return keys


@compile_kernel
def sample_normal(
    keys: np.ndarray, draw_offset: int, draw_count: int, parameter_count: int
) -> np.ndarray:
    """Return noise [dataset, draw_count, parameter_count], starting at draw `draw_offset`."""
    noise = np.empty((len(keys), draw_count, parameter_count), float32)
    buffer = allocate_noise_buffer(parameter_count)
    for dataset_index in range(len(keys)):
        for batch_start in range(0, draw_count, BATCH_SIZE):
            batch_size = min(BATCH_SIZE, draw_count - batch_start)
            fill_noise_buffer(
                buffer, parameter_count, keys[dataset_index], draw_offset + batch_start, batch_size
            )
            for i in range(batch_size):
                for j in range(parameter_count):
                    noise[dataset_index, batch_start + i, j] = buffer[j, i]
    return noise


@compile_inline
def allocate_noise_buffer(parameter_count: int) -> np.ndarray:
    """Return float32 zeros [`parameter_count` rounded up to a multiple of 4, BATCH_SIZE]."""
    return np.zeros(((parameter_count + 3) // 4 * 4, BATCH_SIZE), float32)


@compile_inline
def fill_noise_buffer(
    buffer: np.ndarray, parameter_count: int, key: np.uint64, draw_offset: int, draw_count: int
) -> None:
    """Fill `buffer` [parameter, BATCH_SIZE] with `draw_count` draws from index `draw_offset`."""
    draw_count = (draw_count + 15) // 16 * 16
    for group_index in range(len(buffer) // 4):
        words = buffer[4 * group_index : 4 * group_index + 4].reshape(-1).view(np.uint32)
        for i in range(draw_count):
            draw_index = uint64(draw_offset + i)
            low_word, high_word = draw_index & _WORD_MASK, draw_index >> _WORD_BITS
            (
                words[i],
                words[BATCH_SIZE + i],
                words[2 * BATCH_SIZE + i],
                words[3 * BATCH_SIZE + i],
            ) = compute_philox_words(key, low_word, high_word, uint64(group_index), uint64(0))
    flat_buffer = buffer.reshape(-1)
    for j in range(0, parameter_count, 2):
        even_row, odd_row = flat_buffer[j * BATCH_SIZE :], flat_buffer[(j + 1) * BATCH_SIZE :]
        for i in range(draw_count):
            even_row[i], odd_row[i] = _apply_box_muller(
                float32(even_row[i]).view(int32), float32(odd_row[i]).view(int32)
            )


@compile_inline
def compute_philox_words(
    key: uint64, c0: uint64, c1: uint64, c2: uint64, c3: uint64
) -> tuple[uint64, uint64, uint64, uint64]:
    """Return the four words of Philox4x32-10 for the counter (c0, c1, c2, c3) and `key` (k0, k1).

    Each 32-bit word is stored in a uint64, whose upper 32 bits are unspecified.
    """
    k0, k1 = key & _WORD_MASK, key >> _WORD_BITS
    for _ in range(10):
        product0 = uint64(0xD2511F53) * (c0 & _WORD_MASK)
        product1 = uint64(0xCD9E8D57) * (c2 & _WORD_MASK)
        c0, c1 = (product1 >> _WORD_BITS) ^ c1 ^ k0, product1
        c2, c3 = (product0 >> _WORD_BITS) ^ c3 ^ k1, product0
        k0, k1 = k0 + uint64(0x9E3779B9), k1 + uint64(0xBB67AE85)
    return c0, c1, c2, c3


@compile_inline
def _compute_splitmix64(state: np.uint64) -> np.uint64:
    """Return the output of SplitMix64 (Steele, Lea and Flood, 2014) for `state`."""
    state += uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> uint64(27))) * uint64(0x94D049BB133111EB)
    return state ^ (state >> uint64(31))


@compile_inline
def _apply_box_muller(radius_bits: int32, angle_bits: int32) -> tuple[float32, float32]:
    """Return two standard normal values, √(−2 log u) · (cos, sin)(angle), from two random words.

    The logarithm is log(mantissa) = 2 artanh(s), with s = (mantissa − 1) / (mantissa + 1). It, sin
    and cos use Taylor series, because calls to libm would prevent vectorization of the loop.
    """
    u = (float32(int32(radius_bits & 0x7FFFFFFF)) + float32(0.5)) * float32(2.0**-31)
    u_bits = float32(u).view(int32)
    exponent = int32(int32(u_bits - 0x3F3504F3) >> 23)  # such that √½ ≤ mantissa < √2
    mantissa = int32(u_bits - (exponent << 23)).view(float32)
    s = (mantissa - float32(1)) / (mantissa + float32(1))
    log_mantissa = s * _evaluate_polynomial(s * s, 2, 2 / 3, 2 / 5, 2 / 7, 2 / 9, 2 / 11)
    radius = np.sqrt(float32(-2) * (log_mantissa + float32(exponent) * float32(np.log(2))))
    half_angle = float32(angle_bits) * float32(np.pi * 2.0**-32)
    sin = half_angle * _evaluate_polynomial(
        half_angle * half_angle, 1, -1 / 6, 1 / 120, -1 / 5040, 1 / 362880, -1 / 39916800
    )
    cos = _evaluate_polynomial(
        half_angle * half_angle, 1, -1 / 2, 1 / 24, -1 / 720, 1 / 40320, -1 / 3628800
    )
    return radius * (float32(1) - float32(2) * sin * sin), radius * float32(2) * sin * cos


@compile_inline
def _evaluate_polynomial(
    x: float32, a0: float, a1: float, a2: float, a3: float, a4: float, a5: float
) -> float32:
    """Return a0 + a1 x + … + a5 x⁵ in float32, by Horner's method."""
    high_order_terms = float32(a3) + x * (float32(a4) + x * float32(a5))
    return float32(a0) + x * (float32(a1) + x * (float32(a2) + x * high_order_terms))
