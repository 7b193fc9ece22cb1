"""Pickling that keeps closures, and the parameters of SciPy's distribution objects."""

import io
import pickle

import cloudpickle
import numpy as np
from scipy import stats

from ..core.errors import ProblemError
from .distribution import Distribution, ParameterKey
from .forward_model import ForwardModel

type Quantiles = dict[ParameterKey, np.ndarray]


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, obj: object) -> object:
        # Unpickling calls `Normal.__new__` with no arguments, which returns a standard normal.
        if type(obj) is stats.Normal:
            return object.__new__, (stats.Normal,), vars(obj)
        return super().reducer_override(obj)


def pickle_forward_model(model: ForwardModel, problem_state: object) -> tuple[bytes, Quantiles]:
    """Return the arguments of `unpickle_forward_model`. `problem_state` is pickled with `model`."""
    _Pickler(buffer := io.BytesIO()).dump((model, problem_state))
    return buffer.getvalue(), _compute_quantiles(model)


def unpickle_forward_model(content: bytes, expected: Quantiles) -> dict[str, object]:
    """Return the problem_state, after verifying that no distribution changed in transit."""
    model, problem_state = pickle.loads(content)
    for key, actual in _compute_quantiles(model).items():
        if not np.allclose(actual, expected[key], 1e-6, 0):
            raise ProblemError(
                f"pickling changed the quantiles of {key!r} from {expected[key].ravel()} to "
                f"{actual.ravel()}; use a frozen distribution such as scipy.stats.norm"
            )
    return problem_state


def _compute_quantiles(model: ForwardModel) -> Quantiles:
    return {
        source.key: source.compute_quantiles(np.array([-1.0, 0.0, 1.0]))
        for source in (*model.prior.blocks, *model.covariates.sources)
        if isinstance(source, Distribution) and source.is_independent
    }
