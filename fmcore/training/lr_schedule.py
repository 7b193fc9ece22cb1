"""The learning rate schedule."""


def compute_learning_rate(
    step: int, progress: float, peak: float, warm_start_step_count: int = 0
) -> float:
    """Warm up, decay as a power of the total steps, and anneal linearly to 0 at `progress` 1."""
    factor = min(step / 50, 1) * min(1, ((warm_start_step_count + step) / 2000) ** -0.3)
    return peak * factor * min(1, (1 - progress) / 0.8)
