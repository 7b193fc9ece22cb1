"""Finding the problem that a command line names."""

import hashlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from ..core.errors import FmcoreError, ProblemError
from ..io.paths import normalize_path

if TYPE_CHECKING:
    from ..simulation.problem import Problem
    from ..simulation.stored import Simulations


def get_problem_file(name: str) -> str:
    """Return the file of "file.py:variable"; empty for a built-in problem."""
    return name.rpartition(":")[0]


def load_problem(name: str | None) -> "Problem | None":
    if name is None:
        return None
    from ..simulation.stored import Simulations

    if isinstance(source := load_source(name), Simulations):
        raise ProblemError(f"{name} must be a Problem, not Simulations")
    return source


def load_source(name: str) -> "Problem | Simulations":
    """Return the built-in problem `name`, or the object that "file.py:variable" names."""
    from ..problems import BUILT_IN
    from ..simulation.problem import Problem
    from ..simulation.stored import Simulations

    if name in BUILT_IN:
        return BUILT_IN[name]()
    file, _, variable = name.rpartition(":")
    if not (path := normalize_path(file)).is_file():
        raise ProblemError(
            f"{name!r} is neither file.py:name of an existing file nor one of {', '.join(BUILT_IN)}"
        )
    try:
        namespace = vars(_import_file(path.resolve()))
        if variable in namespace:
            return value() if callable(value := namespace[variable]) else value
    except FmcoreError:
        raise
    except Exception as error:
        raise ProblemError(f"running {file} raised {type(error).__name__}: {error}") from error
    problem_names = [
        key for key, item in namespace.items() if isinstance(item, Problem | Simulations)
    ]
    raise ProblemError(f"{file} has no {variable!r}; its problems are {problem_names}")


def _import_file(path: Path) -> ModuleType:
    """Import `path` under a stable name, because numba's cache imports a function's module."""
    import cloudpickle

    name = path.stem
    if not name.isidentifier() or _is_name_taken(name, path):
        name = f"_fmcore_problem_{hashlib.sha256(bytes(path)).hexdigest()[:16]}"
    sys.path.insert(0, str(path.parent))  # as `python file.py` would
    loader = SourceFileLoader(name, str(path))
    spec = ModuleSpec(name, loader, origin=str(path))
    spec.has_location = True
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    cloudpickle.register_pickle_by_value(module)  # Dask workers may not have the file
    # Compiled from source each time: bytecode caches miss an edit within the same second.
    exec(loader.source_to_code(path.read_bytes(), str(path)), vars(module))
    return module


def _is_name_taken(name: str, path: Path) -> bool:
    if name in sys.modules:
        return getattr(sys.modules[name], "__file__", None) != str(path)
    spec = importlib.util.find_spec(name)
    return spec is not None and spec.origin is not None and Path(spec.origin).resolve() != path
