"""Normalizing the paths that users pass."""

import os
from pathlib import Path

from ..core.errors import OptionError

PathLike = str | os.PathLike[str]


def normalize_path(path: PathLike) -> Path:
    """Return `path` with `~` expanded. Every path from a user passes through here."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises for "~$book.xlsx")


def validate_suffix(path: PathLike, suffixes: tuple[str, ...]) -> str:
    """Return the lower-case suffix of the output `path`. Raise unless it is one of `suffixes`."""
    if (suffix := Path(path).suffix.lower()) not in suffixes:
        raise OptionError(f"cannot write {path}: its name must end in {', '.join(suffixes)}")
    return suffix
