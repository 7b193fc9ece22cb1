"""Writing a file so that it appears complete or not at all."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from .paths import PathLike, normalize_path


@contextmanager
def write_atomically(path: PathLike, temporary_directory: Path | None = None) -> Iterator[BinaryIO]:
    """Yield a temporary file, which replaces `path` if the block succeeds.

    It is created on entry, so an unwritable directory fails before the work is done. It lies beside
    `path`, or in `temporary_directory` on the same file system.
    """
    target = normalize_path(path).resolve()
    temporary = _create_temporary_file(target, temporary_directory or target.parent)
    try:
        with temporary.open("r+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OSError(f"cannot write {path}: {os.strerror(error.errno)}") from error
    finally:
        temporary.unlink(missing_ok=True)


def require_writable(path: PathLike) -> None:
    target = normalize_path(path).resolve()
    _create_temporary_file(target, target.parent).unlink()


def _create_temporary_file(target: Path, directory: Path) -> Path:
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {target}: it is not a regular file")
    temporary = directory / f".{target.name[:100]}.{secrets.token_hex(4)}.partial"
    try:
        # A private file stays private when it is replaced.
        temporary.touch(target.stat().st_mode & 0o777 | 0o600 if target.exists() else 0o666)
    except OSError as error:
        raise type(error)(f"cannot write {target}: {error.strerror}") from error
    return temporary
