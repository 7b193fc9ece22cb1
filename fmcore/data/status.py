"""The outcome of a model's diagnostics. Its file stores it, and results have it as `verdict`."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.errors import ModelError


@dataclass(frozen=True)
class DiagnosticStatus:
    dataset_count: int  # simulations that the model was tested on
    test_count: int  # more with a likelihood, and one more with exact posteriors
    failures: tuple[str, ...] = ()
    exact_count: int = 0  # exact posteriors that it was compared with
    mismatch: str = ""  # how the problem given to `load` differs from the trained one; not stored

    @property
    def passed(self) -> bool:
        return not (self.failures or self.mismatch)

    def __str__(self) -> str:
        if self.mismatch:
            return f"The model was NOT TRAINED on the problem given: {self.mismatch}."
        subject = f"its check on {self.dataset_count:,} simulations"
        return (
            f"The model passed {subject}."
            if self.passed
            else f"The model FAILED {subject}: {self.failures[0]}."
        )

    def merge_result(self, result: "DiagnosticStatus") -> "DiagnosticStatus":
        """Return the status after `result`, which cannot clear a failure with lower counts."""
        if self.mismatch:  # the check was of another problem
            return self
        with_max_counts = replace(
            self,
            dataset_count=max(self.dataset_count, result.dataset_count),
            test_count=max(self.test_count, result.test_count),
            exact_count=max(self.exact_count, result.exact_count),
        )
        if self.passed or replace(with_max_counts, failures=result.failures) == result:
            return result
        return self if result.passed else with_max_counts

    def require_passed(self, hint: str) -> None:
        """Raise `ModelError` unless the diagnostics passed. `hint` names the overriding option."""
        if not self.passed:
            raise ModelError(f"{self} Train it further, or {hint}.")


def format_warnings(status: DiagnosticStatus, ood_flags: np.ndarray, is_exact: bool) -> list[str]:
    """Return warnings for `ood_flags` and, unless exact mode corrects it, a failed `status`."""
    warnings = [] if status.passed or is_exact else [str(status)]
    if flag_count := int(ood_flags.sum()):
        warnings.append(f"Borderline datasets, atypical for the simulator: {flag_count:,}.")
    return warnings
