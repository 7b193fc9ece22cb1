"""The statistics of a check, and the pass criteria for each."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..data.status import DiagnosticStatus
from .calibration import (
    compute_effective_count,
    compute_ks_statistic,
    compute_ks_threshold,
    is_covered,
)

_COVERAGE_LEVELS = (0.5, 0.9)
# Each tolerance is in addition to the sampling error.
_COVERAGE_TOLERANCE, _RANK_TOLERANCE, _DENSITY_RANK_TOLERANCE = 0.04, 0.07, 0.25
_MAX_C2ST = 0.65
_MIN_INFORMATION = 0.005  # nats


@dataclass(frozen=True)
class TestResult:
    name: str
    description: str
    failure: str = ""  # empty if it passed


@dataclass(frozen=True, repr=False)
class DiagnosticReport:
    """All ranks are uniform on (0, 1) for the true posterior."""

    names: tuple[str, ...]
    truth: np.ndarray  # [dataset, parameter]
    quantiles: np.ndarray  # [3, dataset, parameter]: 5%, 50% and 95% of the draws
    ranks: np.ndarray  # [dataset, parameter]
    tarp_ranks: np.ndarray  # [dataset]
    information: np.ndarray | None  # [parameter], in nats; None for a model with no observations
    density_ranks: np.ndarray | None  # [dataset]: of the true posterior's density
    c2st: np.ndarray = field(default_factory=lambda: np.empty(0))  # against exact posteriors
    worst_pair: np.ndarray | None = None  # [2, draw, parameter]: exact and model, at the worst C2ST
    exact_failure_count: int = 0  # datasets on which exact mode raised; each scores a C2ST of 1

    @property
    def verdict(self) -> DiagnosticStatus:
        failures = tuple(result.failure for result in self.results if result.failure)
        return DiagnosticStatus(len(self.truth), len(self.results), failures, self._exact_count)

    @cached_property
    def results(self) -> list[TestResult]:
        return [*self._test_contraction(), *self.calibration_results, *self._test_likelihood()]

    @cached_property
    def calibration_results(self) -> list[TestResult]:
        return [*map(self._test_coverage, _COVERAGE_LEVELS), self._test_ranks(), self._test_tarp()]

    @property
    def relative_widths(self) -> np.ndarray:
        """Each parameter's median 90% interval, as a fraction of the prior's."""
        prior_widths = np.subtract(*np.quantile(self.truth, [0.95, 0.05], 0))
        widths = np.median(self.quantiles[2] - self.quantiles[0], 0)
        return widths / np.where(prior_widths > 0, prior_widths, 1)

    def __repr__(self) -> str:
        lines = (
            f"{'FAIL' if result.failure else 'ok':4} {result.name}: {result.description}"
            for result in self.results
        )
        return "\n".join([*lines, str(self.verdict)])

    def _test_contraction(self) -> list[TestResult]:
        if self.information is None:
            return []
        # With a likelihood, the density test decides whether the prior is the right answer.
        is_uninformative = self.information.max() < _MIN_INFORMATION and self.density_ranks is None
        description = (
            f"posteriors are typically {_format_range(self.relative_widths)} as wide as the prior"
        )
        return [
            TestResult(
                "Contraction",
                description,
                "it returns the prior for any observations" * int(is_uninformative),
            )
        ]

    def _test_coverage(self, level: float) -> TestResult:
        coverage = (mask := is_covered(self.ranks, level)).mean(0)
        tolerance = _COVERAGE_TOLERANCE + 3.5 * np.sqrt(
            level * (1 - level) / self._compute_effective_count(mask)
        )
        failures = [
            f"its {level:.0%} intervals are too {kind} for {names}"
            for kind, error in (("narrow", level - coverage), ("wide", coverage - level))
            if (names := self._format_names(error > tolerance))
        ]
        return TestResult(
            f"{level:.0%} intervals", f"coverage {_format_range(coverage)}", "; ".join(failures)
        )

    def _test_ranks(self) -> TestResult:
        description, is_failed = _test_uniformity(
            self.ranks, _RANK_TOLERANCE, self._compute_effective_count(self.ranks)
        )
        names = self._format_names(is_failed)
        return TestResult("Ranks", description, names and f"it is biased in {names}")

    def _test_tarp(self) -> TestResult:
        description, is_failed = _test_uniformity(
            self.tarp_ranks, _RANK_TOLERANCE, self._compute_effective_count(self.tarp_ranks)
        )
        return TestResult(
            "Joint coverage (TARP)",
            description,
            "its joint regions are miscalibrated" * bool(is_failed),
        )

    def _test_likelihood(self) -> list[TestResult]:
        results = []
        if (ranks := self.density_ranks) is not None:
            description, is_failed = _test_uniformity(ranks, _DENSITY_RANK_TOLERANCE, len(ranks))
            failure = "its draws do not fit the observations as the true parameters do"
            results.append(
                TestResult("Ranks of the true density", description, failure * bool(is_failed))
            )
        if self._exact_count:
            mean = (float(self.c2st.sum()) + self.exact_failure_count) / self._exact_count
            description = f"mean C2ST {mean:.3f} on {self._exact_count} datasets; 0.5 is identical"
            if self.exact_failure_count:
                description += f"; exact mode failed on {self.exact_failure_count}, which score 1"
            failure = f"it is far from the exact posterior (C2ST {mean:.2f})" * (mean > _MAX_C2ST)
            results.append(TestResult("Distance from exact", description, failure))
        return results

    @property
    def _exact_count(self) -> int:
        return len(self.c2st) + self.exact_failure_count

    @cached_property
    def _truth_indices(self) -> np.ndarray:
        return np.unique(self.truth, axis=0, return_inverse=True)[1]

    def _compute_effective_count(self, values: np.ndarray) -> np.ndarray:
        """Return the effective sample size of `values` [dataset, ...], where truths can repeat."""
        return compute_effective_count(values, self._truth_indices)

    def _format_names(self, mask: np.ndarray) -> str:
        names = [name for name, is_selected in zip(self.names, mask, strict=True) if is_selected]
        return ", ".join(names[:6]) + f" and {len(names) - 6} more" * (len(names) > 6)


def _test_uniformity(
    ranks: np.ndarray, tolerance: float, sample_size: np.ndarray | int
) -> tuple[str, np.ndarray]:
    """Return a description, and whether each column of `ranks` fails."""
    statistics = compute_ks_statistic(ranks)
    is_failed = statistics > tolerance + compute_ks_threshold(sample_size)
    return f"at most {statistics.max():.3f} from uniform", is_failed


def _format_range(fractions: np.ndarray) -> str:
    low, high = f"{fractions.min():.0%}", f"{fractions.max():.0%}"
    return low if low == high else f"{low} to {high}"
