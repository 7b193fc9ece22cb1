"""The 1978 boarding-school influenza outbreak (British Medical Journal, 4 March 1978)."""

import numpy as np
from scipy import stats

import fmcore

POPULATION, DAYS = 763, np.arange(1, 15)
IN_BED = [3, 8, 26, 76, 225, 298, 258, 233, 189, 128, 68, 29, 14, 4]


def simulate_sir(beta, gamma, day, h=0.05):
    """Return the number infected on each `day`, from one case on day 0."""
    s, i, trajectory = POPULATION - 1.0, 1.0, []
    for _ in range(round(DAYS[-1] / h)):
        infections = s * -np.expm1(-h * beta * i / POPULATION)
        s, i = s - infections, i * np.exp(-h * gamma) + infections
        trajectory.append(i)
    return np.take_along_axis(np.hstack(trajectory), np.rint(day / h).astype(int) - 1, 1)


problem = fmcore.Problem(
    parameters={
        "beta": stats.lognorm(0.5, scale=1.5),  # infections a day from one case
        "gamma": stats.lognorm(0.5, scale=0.5),  # recoveries a day
        "dispersion": stats.lognorm(1.0, scale=10),
    },
    design={"day": DAYS},
    simulate=simulate_sir,
    observed={"in_bed": fmcore.NegativeBinomial("dispersion")},
)

if __name__ == "__main__":
    posterior = fmcore.train(problem, minutes=3, seed=0)
    draws = posterior.sample({"day": DAYS, "in_bed": IN_BED}, n=10_000, seed=0)
    print(draws.summary())
    print("R0:", np.quantile(draws["beta"] / draws["gamma"], [0.05, 0.5, 0.95]).round(2))
