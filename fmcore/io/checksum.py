"""Checksums of arrays and text, for archives and fingerprints."""

import hashlib

import numpy as np

from ..core.arrays import NamedArrays


def compute_checksum(arrays: NamedArrays, text: str) -> str:
    checksum = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        checksum.update(f"{name} {array.dtype} {array.shape}".encode())
        checksum.update(np.ascontiguousarray(array).data)
    return checksum.hexdigest()


class StoredRepr:
    """Prints as `name(field=value, ...)`. Stored fingerprints hash this text, so it is explicit."""

    def __init__(self, name: str, /, **fields: object) -> None:
        self._text = f"{name}({', '.join(f'{key}={value!r}' for key, value in fields.items())})"

    def __repr__(self) -> str:
        return self._text
