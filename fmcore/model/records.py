"""The training metadata in a model file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrainingRecord:
    """Totals over the training run and any that it was warm-started from."""

    minutes: float
    step_count: int
    simulation_count: int
    failure_count: int  # simulations that failed and were dropped
    seed: int
    student_c2st: dict[str, float]  # of "standard" and "fast" against the flow

    def __str__(self) -> str:
        failures = f", of which {self.failure_count:,} failed and were dropped"
        return (
            f"Trained for {self.minutes:.1f} minutes: {self.step_count:,} steps on "
            f"{self.simulation_count:,} simulations{failures if self.failure_count else ''}.\n"
            f"C2ST against the undistilled flow (0.5 is identical): standard "
            f"{self.student_c2st['standard']:.3f}, fast {self.student_c2st['fast']:.3f}."
        )


@dataclass(frozen=True)
class ProblemSignature:
    """Enough to detect that another `Problem` has a different posterior. It holds no code."""

    quantiles: list[list[float]]  # [parameter, knot]: a subsample of the prior's marginal table
    correlation: list[list[float]] | None  # of normal scores; None if parameters are independent
    noise: list[str]  # the repr of each output's noise model
    theta: list[list[float]]  # [probe, parameter]
    rows: list[list[list[float]]]  # [probe, observation, column], with noise
    log_prior: list[float] | None  # [probe]
    log_likelihood: list[float] | None  # [probe]
