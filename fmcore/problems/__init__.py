"""The problems of Sherki, Oseledets and Muravleva (arXiv:2503.01375)."""

from collections.abc import Callable

from ..simulation.problem import Problem
from ._darcy import darcy
from ._nonlinear import nonlinear
from ._seir import seir, seir_paper

BUILT_IN: dict[str, Callable[[], Problem]] = {
    "darcy": darcy,
    "nonlinear": nonlinear,
    "seir": seir,
    "seir-paper": seir_paper,
}

__all__ = ["BUILT_IN", "darcy", "nonlinear", "seir", "seir_paper"]
