"""Sizes and timing for the cases of `gpu_check`, on a GPU or in a dry run."""

import statistics
import time
from dataclasses import dataclass

import torch

DRY_RUN_SIZE = 20


@dataclass(frozen=True)
class Harness:
    is_dry_run: bool

    @property
    def device(self):
        return "cpu" if self.is_dry_run else "cuda"

    def limit_size(self, size):
        return min(size, DRY_RUN_SIZE) if self.is_dry_run else size

    def limit_items(self, items):
        return list(items)[: 1 if self.is_dry_run else None]

    def measure_seconds(self, function):
        """Return the median wall time of `function()`, over about 0.5 seconds of calls."""
        timings = []
        for _ in range(0 if self.is_dry_run else 3):
            function()
        while not timings or not (self.is_dry_run or sum(timings) > 0.5 or len(timings) > 200):
            self.synchronize_device()
            start = time.perf_counter()
            function()
            self.synchronize_device()
            timings.append(time.perf_counter() - start)
        return statistics.median(timings)

    def synchronize_device(self):
        if not self.is_dry_run:
            torch.cuda.synchronize()
