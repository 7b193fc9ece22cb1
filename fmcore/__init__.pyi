from . import problems as problems
from .api.entry_points import load as load
from .api.entry_points import train as train
from .api.posterior import Posterior as Posterior
from .core.errors import BackendError as BackendError
from .core.errors import BudgetError as BudgetError
from .core.errors import DataError as DataError
from .core.errors import FmcoreError as FmcoreError
from .core.errors import ModelError as ModelError
from .core.errors import OptionError as OptionError
from .core.errors import ProblemError as ProblemError
from .data.draws import Draws as Draws
from .inference.smc import smc as smc
from .simulation.noise import Gaussian as Gaussian
from .simulation.noise import LogNormal as LogNormal
from .simulation.noise import NegativeBinomial as NegativeBinomial
from .simulation.noise import Poisson as Poisson
from .simulation.problem import Problem as Problem
from .simulation.stored import Simulations as Simulations

__version__: str
