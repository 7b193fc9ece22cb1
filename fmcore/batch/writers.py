"""One writer for each output format. Each consumes the chunks in order."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import BinaryIO

import numpy as np

from ..data.draws import Draws
from ..data.summary import Summary
from ..io.csv_output import write_csv
from ..io.paths import PathLike, validate_suffix
from .header import OutputHeader
from .job import Chunk

type Writer = Callable[..., None]  # takes a file, the chunks and an `OutputHeader`


def select_writer(path: PathLike, is_summary: bool) -> Writer:
    writers: dict[str, Writer] = {".parquet": write_parquet_chunks, ".csv": write_csv_chunks}
    if not is_summary:
        writers |= {".npy": write_npy_chunks, ".nc": write_netcdf_chunks}
    return writers[validate_suffix(path, tuple(writers))]


def write_parquet_chunks(file: BinaryIO, chunks: Iterator[Chunk], header: OutputHeader) -> None:
    from pyarrow.parquet import ParquetWriter

    first_chunk = next(chunks)
    first_table = first_chunk.to_arrow()
    # Draws are incompressible, so only the label columns are encoded.
    encodings = {"use_dictionary": ["dataset"], "column_encoding": {"draw": "DELTA_BINARY_PACKED"}}
    with ParquetWriter(
        file,
        first_table.schema.with_metadata(header.build_metadata()),
        compression="none",
        write_statistics=["dataset"],
        **({} if isinstance(first_chunk, Summary) else encodings),
    ) as writer:
        for table in chain([first_table], (chunk.to_arrow() for chunk in chunks)):
            writer.write_table(table)


def write_csv_chunks(file: BinaryIO, chunks: Iterator[Chunk], _: OutputHeader) -> None:
    for index, chunk in enumerate(chunks):
        write_csv(file, chunk.to_arrow(), include_header=index == 0)


def write_npy_chunks(file: BinaryIO, chunks: Iterator[Draws], header: OutputHeader) -> None:
    shape = len(header.datasets), header.draw_count, len(header.parameter_names)
    fields = {"descr": np.dtype(np.float32).str, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, fields)
    for chunk in chunks:
        file.write(chunk.values.data)


def write_netcdf_chunks(file: BinaryIO, chunks: Iterator[Draws], header: OutputHeader) -> None:
    from .netcdf import write_netcdf

    write_netcdf(file, chunks, header)
