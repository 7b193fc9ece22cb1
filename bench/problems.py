"""Problems that the training defaults were not tuned on."""

import numpy as np
from scipy import stats

import fmcore
from examples import deblur

PIXEL_POSITIONS = np.indices((8, 8)).reshape(2, 64).T
PIXEL_COVARIANCE = np.exp(-np.linalg.norm(PIXEL_POSITIONS[:, None] - PIXEL_POSITIONS, axis=2) / 3)


def compute_concentration(absorption, elimination, volume, dose, hours):
    decay = np.exp(-elimination * hours) - np.exp(-absorption * hours)
    return dose / volume * absorption / (absorption - elimination) * decay


PROBLEMS = {
    "deblurring": fmcore.Problem(
        parameters={"x": stats.multivariate_normal(cov=PIXEL_COVARIANCE)},
        simulate=lambda x: x @ deblur.K.T,
        observed={f"y{i}": 0.1 for i in range(64)},
    ),
    # Counts, in sets of up to 200.
    "enzyme": fmcore.Problem(
        parameters={
            "v_max": stats.lognorm(0.5, scale=40),
            "k_m": stats.loguniform(0.5, 8),
            "background": stats.gamma(2, scale=2),
        },
        design={"substrate": stats.uniform(0, 20)},
        simulate=lambda v_max, k_m, background, substrate: (
            background + v_max * substrate / (k_m + substrate)
        ),
        observed={"product": fmcore.Poisson()},
        readings=(1, 200),
    ),
    # Multiplicative noise, a context, and two modes: the rates can swap.
    "drug": fmcore.Problem(
        parameters={
            "absorption": stats.lognorm(0.6, scale=1.0),
            "elimination": stats.lognorm(0.6, scale=0.25),
            "volume": stats.lognorm(0.4, scale=30),
        },
        context={"dose": stats.uniform(100, 400)},
        design={"hours": stats.uniform(0.25, 11.75)},
        simulate=compute_concentration,
        observed={"concentration": fmcore.LogNormal(0.15)},
        readings=(1, 10),
    ),
    # A correlated prior, two outputs, and an unknown noise level.
    "source": fmcore.Problem(
        parameters={
            ("east", "north"): stats.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]]),
            "sigma": stats.uniform(0.1, 0.4),
        },
        design={"x": stats.uniform(-3, 6)},
        simulate=lambda east, north, x: (
            np.hypot(x - east, 4 - north),
            3 * np.arctan2(east - x, 6 - north),
        ),
        observed={"range": "sigma", "bearing": "sigma"},
        readings=(2, 12),
    ),
}
