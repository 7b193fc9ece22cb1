"""Finding the header row and the delimiter of a text table from the model's column names."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass

from .headers import MAX_HEADER_ROW, ColumnQuery

DELIMITERS = (",", "\t", ";", "|", " ")  # in order of preference
_MAX_HEADER_LENGTH = 1 << 22  # characters in the rows that may hold the header


@dataclass(frozen=True)
class Header:
    cells: list[str]
    delimiter: str
    end_line: int  # the number of the header's last line, from 1
    next_row_width: int
    is_comment: bool  # whether it starts with "# ", as from `numpy.savetxt`


def find_header(text: str, query: ColumnQuery) -> Header | None:
    """Return the first row that names the most required columns, under the best delimiter."""
    lines = text[:_MAX_HEADER_LENGTH].split("\n", 2 * MAX_HEADER_ROW)[: 2 * MAX_HEADER_ROW]

    def compute_rank(header: Header) -> tuple[int, ...]:
        width = len(header.cells)
        match_count = query.count_matches(header.cells)
        is_consistent = header.next_row_width in (width, width + 1)
        # A title can name every column between spaces, so any other delimiter outranks that one.
        is_delimited = header.delimiter != " "
        if match_count:
            return (
                match_count,
                not header.is_comment,
                is_delimited,
                0 if is_delimited else -width,
                is_consistent and width > 1,
            )
        return 0, is_consistent and width > 1, is_delimited, width

    candidates: list[Header] = []
    for header in _parse_candidates(lines):
        if compute_rank(header) == (len(query.required), True, True, 0, True):  # the highest rank
            return header
        # With no names to match, the header is the first row.
        if query.required or not candidates or header.end_line == candidates[0].end_line:
            candidates.append(header)
    return max(candidates, key=compute_rank, default=None)


def _parse_candidates(lines: list[str]) -> Iterator[Header]:
    for start, line in enumerate(lines[:MAX_HEADER_ROW]):
        line, comment_count = re.subn(r"^# +(?=\w)", "", line)
        for delimiter in DELIMITERS if line.strip() else ():
            source = [line, *lines[start + 1 :]]
            if delimiter == " ":  # a unit belongs to the name before it
                source = [re.sub(r"\s+(?=[(\[])", "", line), *source[1:]]
                source = [row.replace("\t", " ").strip() for row in source]
            cells, line_count = _parse_row(source, delimiter)
            following_rows = [row for row in source[line_count:] if row.strip()]
            next_row_width = len(_parse_row(following_rows, delimiter)[0]) if following_rows else 0
            yield Header(cells, delimiter, start + line_count, next_row_width, bool(comment_count))


def _parse_row(lines: list[str], delimiter: str) -> tuple[list[str], int]:
    """Return the first row's cells and its line count. Malformed quotes never join lines."""
    source = (f"{line}\n" for line in lines)
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return lines[0].split(delimiter), 1
