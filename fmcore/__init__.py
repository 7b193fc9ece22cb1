"""A compiled flow-matching engine for Bayesian inverse problems."""

import lazy_loader

__version__ = "0.1.0"

# `__init__.pyi` lists the public names. Each loads on first use: sampling needs no torch or SciPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
