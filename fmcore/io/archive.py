"""Arrays and JSON metadata in one checksummed safetensors file. Reading one runs no code."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ..core.arrays import NamedArrays
from ..core.errors import ModelError
from .atomic import write_atomically
from .checksum import compute_checksum
from .paths import PathLike, normalize_path

type JsonObject = dict[str, Any]
_METADATA_KEY = "facts"


class Archive(NamedTuple):
    version: int
    arrays: NamedArrays
    metadata: JsonObject


@dataclass(frozen=True)
class ArchiveFormat:
    kind: str  # stored in the file's header
    versions: tuple[int, ...]  # those that are readable; the last is written

    def write_file(self, path: PathLike, arrays: NamedArrays, metadata: JsonObject) -> None:
        arrays = {name: np.array(array, order="C") for name, array in arrays.items()}
        text = json.dumps(metadata)
        header = {"kind": self.kind, "version": str(self.versions[-1]), _METADATA_KEY: text}
        with write_atomically(path) as file:
            file.write(save(arrays, header | {"sha256": compute_checksum(arrays, text)}))

    def read_file(self, path: PathLike) -> Archive:
        if not (path := normalize_path(path)).is_file():
            raise ModelError(f"there is no {self.kind} file {path}")
        try:
            with safe_open(path, "numpy") as file:
                header, names = file.metadata() or {}, file.keys()
                if header.get("kind") != self.kind:
                    raise ModelError(f"{path} is not an {self.kind} file")
                if header.get("version") not in [str(version) for version in self.versions]:
                    raise ModelError(
                        f"{path} has format version {header.get('version')}, and this fmcore reads "
                        f"{list(self.versions)}; open it with the fmcore that wrote it, or upgrade"
                    )
                arrays = {name: file.get_tensor(name) for name in names}
        except (SafetensorError, TypeError) as error:
            raise ModelError(
                f"{path} is corrupt, or is not an {self.kind} file: {error}"
            ) from error
        text = header.get(_METADATA_KEY, "")
        if header.get("sha256") != compute_checksum(arrays, text):
            raise ModelError(f"{path} is corrupt: its contents do not match its checksum")
        return Archive(int(header["version"]), arrays, json.loads(text))
