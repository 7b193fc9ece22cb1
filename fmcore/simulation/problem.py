"""Declaring an inverse problem: observations = simulate(parameters, context, design) + noise."""

from collections.abc import Callable, Collection, Mapping
from numbers import Integral

import numpy as np

from ..core.arguments import list_names
from ..core.arrays import NamedArrays
from ..core.errors import ProblemError
from ..data.schema import Column, Schema
from .bounds import Bounds
from .covariates import CovariateSampler
from .distribution import DistributionLike, ParameterKey
from .forward_model import ForwardModel
from .likelihood import Likelihood
from .noise import NoiseModel, parse_noise_model
from .pickling import Quantiles, pickle_forward_model, unpickle_forward_model
from .prior import Prior
from .simulator import Simulator


class Problem:
    """A prior, a simulator and its noise.

    Args:
        parameters: Name to continuous SciPy distribution. An array-valued or multivariate one
            is a vector `m` with components `m0`, `m1`, ...; a tuple of names labels them.
        simulate: Takes parameters, context and design by name. They broadcast to
            [batch, observation], and a vector has one more axis at the end. It returns an array
            [batch, observation], or for several outputs a tuple or dict of those or one array
            [batch, observation, output]. An argument called `rng` gets a NumPy generator.
        observed: Output column to its noise: a Gaussian sd, the name of the parameter that holds
            that sd, a noise model, or None where the simulator adds its own.
        context: Covariates with one value per dataset: name to distribution.
        design: Covariates with one value per observation: name to distribution, or to a list of
            values for a fixed schedule. The simulator gets rows sorted by the first of them.
        readings: The minimum and maximum number of observations in a dataset, or one number. The
            default is the length of the schedule, or else 1.
        missing: The outputs that an observation may lack.
        bounds: Name to (low, high) for parameters whose prior states no support.
        vectorized: False for a simulator that does one run per call. It then gets scalars, 1-D
            vectors and 1-D design columns, and returns arrays without the batch axis.
        hidden: Latent fields to plot, where there are two design columns: a name to a function of
            `theta` [batch, parameter] and those columns, each [point], that gives [batch, point].
    """

    def __init__(
        self,
        *,
        parameters: Mapping[ParameterKey, DistributionLike],
        simulate: Callable[..., object],
        observed: Mapping[str, float | str | NoiseModel | None],
        context: Mapping[str, DistributionLike] | None = None,
        design: Mapping[str, DistributionLike] | None = None,
        readings: int | tuple[int, int] | None = None,
        missing: Collection[str] = (),
        bounds: Bounds | None = None,
        vectorized: bool = True,
        hidden: Mapping[str, Callable[..., np.ndarray]] | None = None,
    ) -> None:
        if not isinstance(observed, Mapping) or not observed:
            raise ProblemError(f"observed must map each output to its noise, not {observed!r}")
        for name, value in (("parameters", parameters), ("context", context), ("design", design)):
            if not (value is None or isinstance(value, Mapping)):
                raise ProblemError(
                    f"{name} must map each name to its distribution, not {value!r:.80}"
                )
        if hidden and len(design or ()) != 2:
            raise ProblemError(f"`hidden` needs two design columns, not {len(design or ())}")
        self.latent_fields = dict(hidden or {})
        self.prior = Prior(parameters, bounds or {})
        noise_models = {name: parse_noise_model(value) for name, value in observed.items()}
        covariates = CovariateSampler(context or {}, design or {})
        self.schema = Schema(
            self.prior.names,
            (*covariates.columns, *_build_output_columns(noise_models, list_names(missing))),
            _parse_count_range(readings, len(covariates.schedule)),
            tuple(map(tuple, covariates.schedule.tolist())),
        )
        names = list(self.prior.split_by_name(np.zeros((1, len(self.prior.names)))))
        names += [column.name for column in covariates.columns]
        for name, noise_model in noise_models.items():
            if noise_model and isinstance(level := noise_model.level, str) and level not in names:
                raise ProblemError(
                    f"the noise level of {name!r} is {level!r}, which is none of {names}"
                )
        simulator = Simulator(simulate, names, list(design or ()), tuple(observed), vectorized)
        self.forward_model = ForwardModel(
            self.prior, covariates, simulator, noise_models, self.schema
        )
        self.likelihood = Likelihood(self.forward_model)

    def __reduce__(self) -> tuple[object, ...]:
        """Simulators are often lambdas and closures, which plain pickle cannot send to a worker."""
        return _restore_problem, pickle_forward_model(self.forward_model, vars(self))

    @property
    def has_density(self) -> bool:
        """Whether the posterior's density is known up to a constant."""
        return self.likelihood.is_available and self.prior.has_density

    def simulate(
        self, n: int, readings: int | None = None, seed: int | None = None
    ) -> tuple[np.ndarray, NamedArrays]:
        """Simulate `n` datasets. Return their parameters [dataset, parameter], and a table.

        Lengths cover the problem's range unless `readings` fixes one. Failed runs are omitted.
        """
        datasets = self.forward_model.simulate_datasets(n, readings, seed)
        columns = dict(zip(self.schema.column_names, datasets.rows.T.copy(), strict=True))
        return datasets.theta, {
            "dataset": np.arange(len(datasets)).repeat(datasets.lengths),
            **columns,
        }


def _build_output_columns(
    noise_models: Mapping[str, NoiseModel | None], optional_names: list[str]
) -> list[Column]:
    if unknown_names := [name for name in optional_names if name not in noise_models]:
        raise ProblemError(
            f"`missing` has {unknown_names}, but the outputs are {list(noise_models)}"
        )
    supports = {name: noise_model or NoiseModel for name, noise_model in noise_models.items()}
    return [
        Column(
            name,
            "observed",
            support.min_value,
            is_optional=name in optional_names,
            is_integer=support.is_integer,
        )
        for name, support in supports.items()
    ]


def _parse_count_range(
    count_range: int | tuple[int, int] | None, schedule_length: int
) -> tuple[int, int]:
    values = np.ravel(
        np.array((schedule_length or 1) if count_range is None else count_range, object)
    )
    if len(values) not in (1, 2) or not all(isinstance(value, Integral) for value in values):
        raise ProblemError(f"readings must be an integer or (min, max), not {count_range!r}")
    if 0 < schedule_length < values[-1]:
        raise ProblemError(
            f"readings is up to {values[-1]}, but the design lists only {schedule_length}"
        )
    return int(values[0]), int(values[-1])


def _restore_problem(content: bytes, expected_quantiles: Quantiles) -> Problem:
    problem = Problem.__new__(Problem)
    vars(problem).update(unpickle_forward_model(content, expected_quantiles))
    return problem
