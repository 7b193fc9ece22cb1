"""Computing the arrays that each kind of posterior plot shows."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from matplotlib.figure import Figure

from ..backends.cpu import CpuBackend
from ..core.arguments import get_parameter_indices
from ..core.errors import OptionError
from ..data.draws import Draws
from ..data.observations import ObservationBatch, require_any_dataset
from ..data.status import format_warnings
from ..inference.options import SampleOptions
from ..inference.pipeline import InferencePipeline
from ..inference.predictive import DesignGrid
from ..plotting.corner import plot_corner
from ..plotting.figure import Panel, compose_panels
from ..plotting.predictive import plot_curves, plot_fields
from ..plotting.trajectories import plot_trajectories
from ..simulation.problem import Problem

_MAX_PARAMETER_COUNT, _MAX_OUTPUT_COUNT = 8, 4
_TRAJECTORY_COUNT, _TRAJECTORY_STEP_COUNT = 150, 16


def select_dataset(batch: ObservationBatch, dataset_id: object) -> ObservationBatch:
    """Return the dataset whose id prints as `dataset_id`, or the first for None."""
    ids = list(map(str, batch.ids.to_pylist()))
    if dataset_id is not None and str(dataset_id) not in ids:
        raise OptionError(f"there is no dataset {dataset_id!r}")
    index = 0 if dataset_id is None else ids.index(str(dataset_id))
    return batch.select_datasets(slice(index, index + 1))


class PosteriorPlot:
    def __init__(
        self,
        pipeline: InferencePipeline,
        options: SampleOptions,
        dataset: ObservationBatch,
        parameter_names: Sequence[str] | None,
        truth: Sequence[float] | np.ndarray | None,
    ) -> None:
        self._pipeline, self._options, self._dataset = pipeline, options, dataset
        self._schema, self._truth = (
            pipeline.model.schema,
            None if truth is None else np.ravel(truth),
        )
        self._names = self._schema.parameter_names
        if self._truth is not None and len(self._truth) != len(self._names):
            raise OptionError(
                f"`truth` needs a value for each of the {len(self._names)} parameters; "
                f"got {len(self._truth)}"
            )
        self._indices = get_parameter_indices(
            self._names, parameter_names or self._names[:_MAX_PARAMETER_COUNT]
        )

    def build_figure(self, kind: str, title: str | None) -> Figure:
        problem = self._pipeline.problem
        builders = {"corner": self._build_corner, "paths": self._build_trajectories}
        if problem and 1 <= self._schema.get_role_mask("design").sum() <= 2:
            builders["predicted"] = self._build_predictions
        if problem and problem.latent_fields:
            builders["hidden"] = self._build_latent_fields
        if kind not in (*builders, "all"):
            raise OptionError(
                f"kind must be one of all, {', '.join(builders)} for this model, not {kind!r}"
            )
        kinds = [name for name in builders if name != "paths"] if kind == "all" else [kind]
        warnings = format_warnings(
            self._draws.verdict, self._draws.borderline, self._options.method == "exact"
        )
        return compose_panels([builders[name]() for name in kinds], title, warnings)

    @cached_property
    def _draws(self) -> Draws:
        draws = self._pipeline.sample(self._options, self._dataset)
        require_any_dataset(len(draws.ids), draws.skipped)
        return draws

    @property
    def _theta(self) -> np.ndarray:
        return self._draws.values[0].astype(float)

    def _build_corner(self) -> Panel:
        return partial(
            plot_corner,
            names=self._names,
            theta=self._theta,
            indices=self._indices,
            truth=self._truth,
        )

    def _build_trajectories(self) -> Panel:
        model = self._pipeline.model
        backend = CpuBackend(
            model, replace(model.samplers["flow"], step_count=_TRAJECTORY_STEP_COUNT)
        )
        request = self._pipeline.build_request(
            replace(self._options, draw_count=_TRAJECTORY_COUNT), self._dataset
        )
        times, states = backend.compute_trajectories(request)
        trajectories = {self._names[index]: states[:, 0, :, index] for index in self._indices}
        return partial(plot_trajectories, times=times, trajectories=trajectories)

    def _build_grid(self) -> tuple[Problem, DesignGrid]:
        problem = self._pipeline.require_problem("this plot")
        return problem, DesignGrid(self._schema, self._dataset.rows)

    def _build_predictions(self) -> Panel:
        problem, grid = self._build_grid()
        names = self._schema.column_names[len(self._schema.covariates) :][:_MAX_OUTPUT_COUNT]
        predictions = dict(zip(names, grid.predict_outputs(problem, self._theta), strict=False))
        observations = dict(zip(self._schema.column_names, self._dataset.rows.T, strict=True))
        if len(grid.axes) == 2:
            return partial(
                plot_fields, grid=grid.axes, predictions=predictions, observations=observations
            )
        true_curves: Iterable[np.ndarray] = (
            [] if self._truth is None else grid.predict_outputs(problem, self._truth[None])[:, 0]
        )
        curves_by_output = dict(zip(names, true_curves, strict=False))
        return partial(
            plot_curves,
            grid=grid.axes,
            predictions=predictions,
            observations=observations,
            true_curves=curves_by_output,
        )

    def _build_latent_fields(self) -> Panel:
        problem, grid = self._build_grid()
        return partial(
            plot_fields,
            grid=grid.axes,
            predictions=grid.predict_latent_fields(problem, self._theta),
            observations={},
        )
