"""Posterior predictions on a grid over the design columns."""

import numpy as np

from ..data.schema import Schema
from ..simulation.problem import Problem

_MAX_DRAW_COUNT = 500
_CURVE_GRID_SIZE, _FIELD_GRID_SIZE = 100, 30


class DesignGrid:
    """A grid over the one or two design columns, at the context of `rows` [observation, column]."""

    def __init__(self, schema: Schema, rows: np.ndarray) -> None:
        indices = np.flatnonzero(schema.get_role_mask("design"))
        grid_size = _CURVE_GRID_SIZE if len(indices) == 1 else _FIELD_GRID_SIZE
        self.axes = {
            schema.column_names[i]: schema.columns[i].build_grid(rows[:, i], grid_size)
            for i in indices
        }
        self._points = np.stack(
            [axis.ravel() for axis in np.meshgrid(*self.axes.values(), indexing="ij")], 1
        )
        self._covariates = np.tile(rows[0, : len(schema.covariates)], (len(self._points), 1))
        self._covariates[:, indices] = self._points

    def predict_outputs(self, problem: Problem, theta: np.ndarray) -> np.ndarray:
        """Return the noise-free outputs [output, draw, point]."""
        outputs = problem.forward_model.compute_outputs(theta[:_MAX_DRAW_COUNT], self._covariates)
        return outputs.transpose(2, 0, 1)

    def predict_latent_fields(self, problem: Problem, theta: np.ndarray) -> dict[str, np.ndarray]:
        """Return each latent field as [draw, point]."""
        return {
            name: field(theta[:_MAX_DRAW_COUNT], *self._points.T)
            for name, field in problem.latent_fields.items()
        }
