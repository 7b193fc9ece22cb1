"""Finding the files that an input path, directory or glob names."""

import glob
import os
import re
from contextlib import suppress
from pathlib import Path

from ..core.errors import DataError, OptionError
from .paths import PathLike, normalize_path

PARQUET_SUFFIXES = (".parquet", ".pq")


def list_input_files(source: PathLike) -> tuple[Path | None, list[Path]]:
    """Return the base of a directory or a glob (else None), and the files that `source` names."""
    path = normalize_path(source)
    if str(path) == "-" or (path.exists() and not path.is_dir()):
        return None, [path]
    if path.is_dir():
        root = path
        matches = [match for suffix in PARQUET_SUFFIXES for match in path.rglob(f"*{suffix}")]
    else:
        root = next(
            base for base in (path, *path.parents) if not glob.has_magic(str(base)) or base.is_dir()
        )
        matches = list(root.glob(str(path.relative_to(root)))) if root != path else []
    # Hidden entries, and those such as Spark's `_temporary`, are not data.
    files = [
        match
        for match in matches
        if match.is_file() and not any(part[0] in "._" for part in match.relative_to(root).parts)
    ]
    if not files:
        raise DataError(f"there is no {'Parquet file in' if path.is_dir() else 'file'} {path}")
    return root, sorted(files, key=_get_natural_sort_key)


def require_distinct(output: PathLike, *inputs: object) -> None:
    """Raise if writing `output` would change the data that one of the paths in `inputs` names."""
    target = normalize_path(output)
    sources = [source for source in inputs if isinstance(source, str | os.PathLike) and source]
    for source in sources if target.suffix in PARQUET_SUFFIXES and not target.exists() else ():
        if normalize_path(source).resolve() in target.resolve().parents:
            raise OptionError(f"the output {output} would be read as part of the input {source}")
    for source in sources if target.exists() else ():
        with suppress(DataError, OSError):  # a missing input is reported when it is read
            for path in list_input_files(source)[1]:
                status = os.fstat(0) if str(path) == "-" else path.stat()
                if os.path.samestat(status, target.stat()):
                    raise OptionError(f"the output {output} would replace the input {source}")


def _get_natural_sort_key(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))
