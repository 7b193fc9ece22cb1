"""Validation of the arguments that several public calls share."""

import re
import secrets
from collections.abc import Iterable
from numbers import Integral

from .errors import OptionError


def validate_integer(name: str, value: object, low: int, high: int) -> int:
    """Return `value` as an int. Raise `OptionError` unless it is an integer in [low, high]."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise OptionError(f"{name} must be an integer from {low} to {high:,}, not {value!r}")
    return int(value)


def resolve_seed(seed: object) -> int:
    """Return the validated `seed`, or a random one for None."""
    return secrets.randbits(63) if seed is None else validate_integer("seed", seed, 0, 2**64 - 1)


def parse_device(device: object) -> str:
    """Validate `device`, a string or a `torch.device`, and return its name."""
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d?))?", name := str(device)):
        raise OptionError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:INDEX', not {device!r}")
    return name


def list_names(names: Iterable[str] | str) -> list[str]:
    """Return `names` as a list. A string is one name."""
    return [names] if isinstance(names, str) else list(names)


def get_parameter_indices(
    names: tuple[str, ...], selected_names: Iterable[str] | str | None
) -> list[int]:
    """Return the index in `names` of each of `selected_names`, or of all for None."""
    selected_names = list_names(selected_names or names)
    if unknown_names := [name for name in selected_names if name not in names]:
        raise OptionError(f"{unknown_names} are not among the parameters {', '.join(names)}")
    return [names.index(name) for name in selected_names]
