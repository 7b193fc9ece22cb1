"""Draws as NetCDF in ArviZ's layout: a group `posterior`, with variables [chain, draw, dataset]."""

import io
from collections.abc import Buffer, Iterator
from typing import BinaryIO

import h5netcdf
import h5py
import numpy as np
import pyarrow as pa

from ..core.errors import OptionError
from ..data.draws import Draws, get_unused_name
from .header import OutputHeader


def write_netcdf(file: BinaryIO, chunks: Iterator[Draws], header: OutputHeader) -> None:
    names, ids, draw_count = header.parameter_names, header.datasets.ids, header.draw_count
    if invalid_names := [name for name in names if "/" in name or name == "chain"]:
        raise OptionError(
            f"NetCDF cannot hold a parameter called {invalid_names[0]!r}; write Parquet"
        )
    sink, flag_name = _DeferredErrorFile(file), get_unused_name("borderline", names)
    with h5netcdf.File(sink, "w") as root:
        group = root.create_group("posterior")
        group.attrs.update({**header.build_metadata(), "coordinates": flag_name})
        group.dimensions = {"chain": 1, "draw": draw_count, "dataset": len(ids)}
        group.create_variable("chain", ("chain",), data=[0])
        draw = group.create_variable("draw", ("draw",), np.int64)
        if pa.types.is_integer(ids.type):
            group.create_variable("dataset", ("dataset",), data=ids.to_numpy())
        else:
            labels = group.create_variable("dataset", ("dataset",), h5py.string_dtype())
            labels[:] = ids.cast(pa.string()).to_numpy(zero_copy_only=False)
        flags = np.asarray(header.datasets.ood_flags, np.int8)
        group.create_variable(flag_name, ("dataset",), data=flags).attrs["dtype"] = "bool"
        start = 0
        for chunk in chunks:
            dataset_count, chunk_draw_count, _ = chunk.values.shape
            draws = slice(chunk.first, chunk.first + chunk_draw_count)
            if start == 0:
                draw[draws] = np.arange(draws.start, draws.stop)
            for name, values in chunk.get_variables().items():
                if name not in group.variables:
                    group.create_variable(name, ("chain", "draw", "dataset"), values.dtype)
                group[name][0, draws, start : start + dataset_count] = values.T
            start += dataset_count * (draws.stop == draw_count)
            if sink.error:
                break
    if sink.error:
        raise sink.error


class _DeferredErrorFile(io.RawIOBase):
    """Records the first write error instead of raising it, since HDF5 crashes after one.

    Later writes are kept in memory, where HDF5 can read them back until it closes the file.
    """

    def __init__(self, file: BinaryIO) -> None:
        self.error: OSError | None = None
        self._file = io.FileIO(file.fileno(), "r+", closefd=False)  # unbuffered
        self._unwritten: list[tuple[int, bytes]] = []

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Buffer) -> int:
        view, start = memoryview(buffer).cast("B"), self._file.tell()
        read_count = self._file.readinto(view) or 0
        view[read_count:] = bytes(len(view) - read_count)
        for offset, content in self._unwritten:
            low, high = max(offset, start), min(offset + len(content), start + len(view))
            if low < high:
                view[low - start : high - start] = content[low - offset : high - offset]
        self._file.seek(start + len(view))
        return len(view)

    def write(self, buffer: Buffer) -> int:
        view, start, written_count = memoryview(buffer).cast("B"), self._file.tell(), 0
        try:
            while not self.error and written_count < len(view):
                written_count += self._file.write(view[written_count:])
        except OSError as error:
            self.error = error
        if self.error:
            self._unwritten.append((start, bytes(view)))
            self._file.seek(start + len(view))
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        try:
            self._file.truncate(size)
        except OSError as error:
            self.error = self.error or error
        return size or 0
