"""Calling a user's simulator, whatever its signature, as one batched function."""

import inspect
from collections.abc import Callable, Collection, Mapping

import numpy as np

from ..core.arrays import NamedArrays
from ..core.errors import ProblemError
from .call_timer import CallTimer


class Simulator:
    """Takes arguments by name, and returns [batch, observation, output]."""

    def __init__(
        self,
        function: Callable[..., object],
        available_names: Collection[str],
        design_names: Collection[str],
        output_names: tuple[str, ...],
        is_vectorized: bool,
    ) -> None:
        if not callable(function):
            raise ProblemError(f"simulate must be a function, not {function!r}")
        self.timer = CallTimer()
        self._function, self._design_names = function, design_names
        self._output_names, self._is_vectorized = output_names, is_vectorized
        signature_parameters = inspect.signature(function).parameters.values()
        names = [
            item.name
            for item in signature_parameters
            if item.name in available_names or item.name == "rng"
        ]
        for item in signature_parameters:
            if item.kind is item.VAR_KEYWORD:
                names += [name for name in available_names if name not in names]
            elif item.name not in names and item.default is item.empty:
                raise ProblemError(
                    f"the simulator takes {item.name!r}, which is not a parameter, context or "
                    f"design column; those are {', '.join(available_names)}"
                )
        self.argument_names = names
        # numba's ufuncs take no keywords, so arguments go by position for as long as they can.
        is_positional = [
            item.name in names and item.kind <= item.POSITIONAL_OR_KEYWORD
            for item in signature_parameters
        ]
        self._positional_count = [*is_positional, False].index(False)

    def __call__(
        self, arguments: NamedArrays, shape: tuple[int, int], rng: np.random.Generator
    ) -> np.ndarray:
        # Copies, because a simulator may modify its arguments in place.
        arrays = {
            name: np.array(arguments[name], order="C")
            for name in self.argument_names
            if name != "rng"
        }
        with self.timer.measure_call():
            if self._is_vectorized:
                return self._stack_outputs(self._call_function(arrays, rng), shape)
            runs = (
                {
                    name: array[i] if name in self._design_names else array[i, 0]
                    for name, array in arrays.items()
                }
                for i in range(shape[0])
            )
            return np.stack(
                [self._stack_outputs(self._call_function(run, rng), shape[1:]) for run in runs]
            )

    def _call_function(self, arrays: NamedArrays, rng: np.random.Generator) -> object:
        values = [rng if name == "rng" else arrays[name] for name in self.argument_names]
        argument_count = self._positional_count
        keywords = dict(
            zip(self.argument_names[argument_count:], values[argument_count:], strict=True)
        )
        try:
            with np.errstate(all="ignore"):
                return self._function(*values[:argument_count], **keywords)
        except Exception as error:
            shapes = ", ".join(f"{name} {list(np.shape(array))}" for name, array in arrays.items())
            hint = "; if it does one run per call, pass vectorized=False" * self._is_vectorized
            raise ProblemError(
                f"the simulator raised {type(error).__name__}: {error}. "
                f"Its arguments had the shapes {shapes}{hint}"
            ) from error

    def _stack_outputs(self, result: object, shape: tuple[int, ...]) -> np.ndarray:
        output_count = len(self._output_names)
        if isinstance(result, Mapping):
            if missing_names := [name for name in self._output_names if name not in result]:
                raise ProblemError(
                    f"the simulator returned {list(result)}, without {missing_names}"
                )
            result = tuple(result[name] for name in self._output_names)
        if isinstance(result, list) and output_count > 1 and self._is_vectorized:
            result = tuple(result)
        if not isinstance(result, tuple):
            return _reshape_output(result, shape, output_count)
        if len(result) != output_count:
            raise ProblemError(
                f"the simulator returned {len(result)} outputs, but `observed` names {output_count}"
            )
        return np.concatenate([_reshape_output(output, shape, 1) for output in result], -1)


def _reshape_output(result: object, shape: tuple[int, ...], output_count: int) -> np.ndarray:
    """Return `result` as [*shape, output_count]. It may omit axes of length 1."""
    values = np.asarray(result)
    if values.ndim == 0 and len(shape) == 1:
        values = values[None]
    if values.dtype.kind not in "biuf":
        raise ProblemError(f"the simulator must return real numbers, not {result!r:.80}")
    expected = (*shape, output_count)
    if [size for size in values.shape if size != 1] == [size for size in expected if size != 1]:
        return values.reshape(expected).astype(float, copy=False)
    if output_count == 1 and values.shape == (*shape[:-1], 1):  # replicates of one value
        return np.broadcast_to(values[..., None], expected).astype(float)
    axes = ("batch", "observation", "output")[2 - len(shape) : 3 if output_count > 1 else 2]
    raise ProblemError(
        f"the simulator returned the shape {list(values.shape)}; expected "
        f"{list(expected[: len(axes)])}, which is [{', '.join(axes)}]"
    )
