"""The exceptions that fmcore raises for a cause that the user can correct."""


class FmcoreError(Exception):
    """The base of every error below. The CLI prints these without a traceback."""


class DataError(FmcoreError, ValueError):
    """Observations that cannot be parsed, or that the model was not trained for."""


class ProblemError(FmcoreError, ValueError):
    """An invalid problem, or invalid stored simulations."""


class OptionError(FmcoreError, ValueError):
    """An option outside its range, or two that conflict."""


class ModelError(FmcoreError, ValueError):
    """A model that is missing, corrupt, too new, or that failed its diagnostics."""


class BackendError(FmcoreError, RuntimeError):
    """A backend or device that is unavailable on this machine."""


class BudgetError(FmcoreError, RuntimeError):
    """A computation that exceeded its budget of simulations or time."""
