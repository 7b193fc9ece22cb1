import numpy as np
import pytest
from scipy import stats

from fmcore_kernels.cpu.philox import compute_philox_words, sample_normal

WORD_MASK = 0xFFFFFFFF
PI_WORDS = (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344)


@pytest.mark.parametrize(
    ("key", "counter", "expected"),
    [
        (0, (0, 0, 0, 0), (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)),
        (2**64 - 1, (WORD_MASK,) * 4, (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)),
        (0x299F31D0A4093822, PI_WORDS, (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1)),
    ],
)
def test_words_match_random123_test_vectors(key, counter, expected):
    words = compute_philox_words(*np.uint64([key, *counter]))
    assert tuple(word & WORD_MASK for word in words) == expected


@pytest.fixture(scope="module")
def noise():
    """[draw, 10]: five parameters for each of two keys."""
    return np.hstack(sample_normal(np.uint64([0, 1]), 0, 200_000, 5))


def test_noise_is_standard_normal(noise):
    assert stats.kstest(noise.ravel(), "norm").pvalue > 0.01


def test_noise_has_normal_tail_mass(noise):
    assert (abs(noise) > 4).sum() == pytest.approx(noise.size * 2 * stats.norm.sf(4), rel=0.3)


@pytest.mark.parametrize("power", [1, 2])
def test_noise_is_uncorrelated_across_keys_and_parameters(noise, power):
    assert abs(np.corrcoef(noise.T**power) - np.eye(10)).max() < 0.01
