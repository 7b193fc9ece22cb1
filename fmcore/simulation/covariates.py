"""The context and design columns, and how training samples them."""

from collections.abc import Mapping

import numpy as np

from ..core.errors import ProblemError
from ..data.schema import Column, Role
from .distribution import Distribution, DistributionLike

_MAX_SHUFFLE_SIZE = 1 << 20  # past this, a schedule is sampled one dataset at a time


class CovariateSampler:
    """The context columns, then the design columns. Each has a distribution or a fixed list."""

    def __init__(
        self, context: Mapping[str, DistributionLike], design: Mapping[str, DistributionLike]
    ) -> None:
        self.sources: list[np.ndarray | Distribution] = []
        self.columns: list[Column] = []
        roles: dict[Role, Mapping[str, DistributionLike]] = {"context": context, "design": design}
        for role, declarations in roles.items():
            for name, declaration in declarations.items():
                self.sources.append(source := _parse_source(name, declaration, role))
                self.columns.append(_build_column(name, role, source))
        schedules = [source for source in self.sources if isinstance(source, np.ndarray)]
        if len(lengths := set(map(len, schedules))) > 1:
            raise ProblemError(f"the design's lists must be equally long, not {sorted(lengths)}")
        # [row, listed column]
        self.schedule = np.reshape(schedules, (len(schedules), max(lengths, default=0))).T

    def sample(
        self, dataset_count: int, observation_count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Return [dataset, observation, column]."""
        values = np.empty((dataset_count, observation_count, len(self.columns)))
        if dataset_count * (length := len(self.schedule)) <= _MAX_SHUFFLE_SIZE:
            rows = np.sort(rng.random((dataset_count, length)).argsort(1)[:, :observation_count])
        else:
            rows = np.sort([rng.choice(length, observation_count, replace=False) for _ in values])
        for index, (column, source) in enumerate(zip(self.columns, self.sources, strict=True)):
            if isinstance(source, np.ndarray):
                values[..., index] = source[rows]
            else:
                value_count = 1 if column.role == "context" else observation_count
                values[..., index] = source.sample(dataset_count * value_count, rng).reshape(
                    -1, value_count
                )
        return values


def _parse_source(
    name: str, declaration: DistributionLike, role: Role
) -> np.ndarray | Distribution:
    if role == "design" and np.ndim(declaration) == 1:
        values = np.asarray(declaration)
        if values.dtype.kind not in "biuf" or not len(values) or not np.isfinite(values).all():
            raise ProblemError(
                f"the design {name!r} must list finite numbers, not {declaration!r:.80}"
            )
        return values.astype(float)
    distribution = Distribution(name, declaration)
    if distribution.is_vector:
        raise ProblemError(f"the {role} {name!r} must be a scalar; give each component a column")
    return distribution


def _build_column(name: str, role: Role, source: np.ndarray | Distribution) -> Column:
    if isinstance(source, np.ndarray):
        levels = tuple(np.unique(source).tolist())
        return Column(name, role, levels[0], levels[-1], levels=levels)
    return Column(
        name, role, float(source.low[0]), float(source.high[0]), is_integer=source.is_discrete
    )
