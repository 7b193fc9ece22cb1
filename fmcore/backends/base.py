"""The interface of a backend."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fmcore_kernels.cpu import philox
from fmcore_kernels.cpu.threads import split_range

from ..core.arrays import Array
from ..data.ragged import EncoderInput


@dataclass(frozen=True)
class SolveRequest:
    """`draw_count` draws of each dataset, from `noise`, or from its key and `draw_offset` on."""

    observations: EncoderInput
    draw_count: int
    parameter_count: int
    keys: np.ndarray  # [dataset], uint64
    draw_offset: int = 0
    noise: np.ndarray | None = None  # [dataset, draw, parameter]

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.observations), self.draw_count, self.parameter_count

    def iterate_buckets(
        self, max_draws: int, max_tokens: int
    ) -> Iterator[tuple[np.ndarray, list[slice]]]:
        """Yield buckets of dataset indices, each with the ranges of draws to compute at a time.

        A bucket has at most `max_tokens` observations, and with one range at most `max_draws`.
        """

        def get_capacity(length: int) -> int:  # attention's memory is quadratic in the length
            return min(max_draws // self.draw_count, max_tokens // (length * (1 + length // 256)))

        for indices in self.observations.bucket_by_length(get_capacity):
            yield indices, split_range(self.draw_count, max_draws)

    def get_noise(
        self, datasets: np.ndarray | slice = slice(None), draws: slice | None = None
    ) -> np.ndarray:
        """Return the initial states [dataset, draw, parameter]; by default, all of them."""
        draws = draws or slice(0, self.draw_count)
        if self.noise is not None:
            return self.noise[datasets, draws]
        offset, draw_count = self.draw_offset + draws.start, draws.stop - draws.start
        return philox.sample_normal(self.keys[datasets], offset, draw_count, self.parameter_count)


class Backend(Protocol):
    """One sampler of one model, built as `cls(model, sampler, device)`. Threads can share it."""

    device: str  # where it runs

    def sample(self, request: SolveRequest) -> Array:
        """Return draws [dataset, draw, parameter], as an array or as a tensor on `device`."""


def get_bucket_limits(is_gpu: bool) -> tuple[int, int]:
    """Return the arguments of `iterate_buckets` for a backend that materializes activations."""
    return (1 << 20, 1 << 17) if is_gpu else (2048, 2048)
