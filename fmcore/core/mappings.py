"""Renaming the keys of mappings."""

from collections.abc import Mapping


def add_prefix[T](prefix: str, items: dict[str, T]) -> dict[str, T]:
    """Return `items` with each key as "prefix/key"."""
    return {f"{prefix}/{name}": item for name, item in items.items()}


def strip_prefix[T](prefix: str, items: dict[str, T]) -> dict[str, T]:
    """Return the `items` whose keys are "prefix/key", under "key"."""
    start = f"{prefix}/"
    return {
        name.removeprefix(start): item for name, item in items.items() if name.startswith(start)
    }


def rename_keys[T](items: Mapping[str, T], names: Mapping[str, str]) -> dict[str, T]:
    """Return `items` with each key that `names` has replaced by its value there."""
    return {names.get(key, key): item for key, item in items.items()}


def invert_names(names: Mapping[str, str]) -> dict[str, str]:
    return {value: key for key, value in names.items()}
