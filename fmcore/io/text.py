"""Strict parsing of delimited text: a row of the wrong shape is an error, never a shift."""

import re
from dataclasses import dataclass
from typing import NoReturn

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ..core.errors import DataError
from .containers import Columns
from .dialect import Header, find_header
from .headers import ColumnQuery

_QUOTED = r'"[^"]*(?:""[^"]*)*"'
_NO_DELIMITER = "\x1f"  # for a table of one column, whose commas are decimal marks
_MERGED_ID = re.compile(r'[a-z"]dataset|dataset[a-z"]')
_EXCEL_ERROR = r"^#(N/A|[A-Z/0]+[!?])$"
_BLOCK_SIZE = 1 << 24  # bytes, and so the longest row


class _LineError(DataError):
    def __init__(self, line: int, reason: str) -> None:
        super().__init__(f"line {line}: {reason}")
        self.line = line


def decode_text(content: bytes) -> str:
    """Decode by the byte-order mark, or else as UTF-8 or Windows-1252. Lines end in LF."""
    from bs4.dammit import UnicodeDammit

    if not content or content.isspace():
        raise DataError("it is empty")
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text:
        raise DataError(
            "it has NUL bytes, so it is not a text table; UTF-16 needs a byte-order mark, and only "
            ".gz, .bz2 and .zst files are decompressed"
        )
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def parse_text(text: str, query: ColumnQuery) -> tuple[Columns, str]:
    """Return the columns of `text`, with every cell as a string, and its delimiter."""
    header = find_header(text, query)
    if header is None:
        return [], ""
    if query.count_matches(header.cells) < len(query.required):  # the caller names what is missing
        return [(cell, None) for cell in header.cells], header.delimiter
    body = _Body.from_text(text, header)
    has_bare_quotes = body.validate_quotes()
    headers, columns = _align_header(header, body)
    body.reject_merged_rows([pa.array(headers), *columns], len(columns))
    body.reject_comment_rows(columns[0])
    if has_bare_quotes and query.id_header is not None:
        for index in query.find_indices(query.id_header, headers):
            for cell in columns[index].filter(pc.match_substring(columns[index], '"'))[:1]:
                body.reject_excerpt(
                    cell.as_py(), f"the identifier {cell.as_py()!r:.80} has a stray quote"
                )
    return list(zip(headers, columns, strict=True)), header.delimiter


@dataclass
class _Body:
    """The lines below the header."""

    text: str
    delimiter: str
    first_line: int

    @classmethod
    def from_text(cls, text: str, header: Header) -> "_Body":
        text = "".join(text.split("\n", header.end_line)[header.end_line :])
        if len(header.cells) == 1:
            return cls(text, _NO_DELIMITER, header.end_line + 1)
        delimiter = header.delimiter
        if delimiter == " ":
            cell = re.compile(rf"{_QUOTED}|\S+")
            text = "\n".join("\t".join(cell.findall(line)) for line in text.split("\n"))
            delimiter = "\t"
        # A footer with no digit, quote or delimiter, such as a code fence, holds no observation.
        if footer := re.search(rf'\n[^\d"{re.escape(delimiter)}]+\Z', text[-1000:]):
            text = text[: len(text) - len(footer[0])]
        return cls(text, delimiter, header.end_line + 1)

    def reject_excerpt(self, excerpt: str, reason: str) -> NoReturn:
        """Raise `DataError` for the line on which `excerpt` first appears."""
        self._reject_offset(max(self.text.find(excerpt), 0), reason)

    def _reject_offset(self, offset: int, reason: str) -> NoReturn:
        raise _LineError(self.first_line + self.text.count("\n", 0, offset), reason)

    def validate_quotes(self) -> bool:
        """Raise if a quoted cell is malformed. Return whether an unquoted cell holds a quote."""
        if '"' not in self.text:
            return False
        separators = rf"{re.escape(self.delimiter)}\n"

        def matches_grammar(unquoted: str) -> bool:
            cell = f"(?:{_QUOTED}|{unquoted})"
            text = pa.array([self.text], pa.large_string())
            return pc.match_substring_regex(text, rf"\A{cell}(?:[{separators}]{cell})*\z")[
                0
            ].as_py()

        if matches_grammar(rf'[^"{separators}]*'):
            return False
        self.text = re.sub(
            rf"(?<![^{separators}]) *({_QUOTED}) *(?![^{separators}])", r"\1", self.text
        )
        unquoted_cell_pattern = rf'(?:[^"{separators}][^{separators}]*)?'
        if not matches_grammar(unquoted_cell_pattern):
            valid_prefix = re.match(
                rf"(?:(?:{_QUOTED}|{unquoted_cell_pattern})[{separators}])*+", self.text
            )
            offset = valid_prefix.end() if valid_prefix else 0
            self._reject_offset(offset, "a quote opens a cell and is not closed at the cell's end")
        return not matches_grammar(rf'[^"{separators}]*')

    def parse_columns(self, width: int, header_width: int) -> list[pa.Array]:
        """Return `width` columns. Any other row is an error, unless it is blank."""
        invalid_rows = []

        def handle_invalid_row(row: csv.InvalidRow) -> str:
            if not row.text.replace(self.delimiter, "").strip():
                return "skip"
            invalid_rows.append(row)
            return "error"

        names = list(map(str, range(width)))
        text = self.text if self.text.endswith("\n") else f"{self.text}\n"
        try:
            table = csv.read_csv(
                pa.BufferReader(text.encode()),
                csv.ReadOptions(use_threads=False, block_size=_BLOCK_SIZE, column_names=names),
                csv.ParseOptions(
                    delimiter=self.delimiter,
                    newlines_in_values='"' in self.text,
                    invalid_row_handler=handle_invalid_row,
                ),
                # Cells stay text, so that `007` survives and an error can quote a bad number.
                csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid as error:
            for row in invalid_rows:
                expected = f"the header has {header_width}"
                if width != header_width:
                    expected += f" and the first row {width}"
                self._reject_offset(
                    f"\n{self.text}\n".find(f"\n{row.text}\n"),
                    f"{row.text!r:.80} has {row.actual_columns} cells, but {expected}",
                )
            raise DataError(f"{error!s:.200}") from error
        return [column.combine_chunks() for column in table.columns]

    def reject_comment_rows(self, first_column: pa.Array) -> None:
        """Raise if some rows start with `#`. Where all do, it is part of their labels."""
        cells = first_column.filter(pc.starts_with(first_column, "#"))
        if len(cells) < len(first_column):
            for cell in cells.filter(pc.invert(pc.match_substring_regex(cells, _EXCEL_ERROR)))[:1]:
                self.reject_excerpt(
                    cell.as_py(), "the row starts with '#'; delete the row, or the '#'"
                )

    def reject_merged_rows(self, columns: list[pa.Array], width: int) -> None:
        """Two stray quotes, such as ditto marks, make one cell of all the rows between them.

        The first of `columns` holds the headers.
        """
        delimiter = re.escape(self.delimiter)
        number = re.compile(
            rf'(^|{delimiter})[\s"]*[+-]?[.,]?\d[\d.,eE+-]*[ "]*($|{delimiter})', re.M
        )
        has_multiline_cells = '"' in self.text and self.text.rstrip().count("\n") >= len(
            columns[-1]
        )
        for column in columns if has_multiline_cells else columns[:1]:
            for cell in column.filter(pc.match_substring(column, "\n")).to_pylist():
                if cell.count(self.delimiter) >= width - 1 and number.search(cell):
                    self.reject_excerpt(
                        '"' + cell.replace('"', '""'),
                        "a quote opens a cell that contains the next row; remove ditto marks and "
                        "unpaired quotes",
                    )


def _align_header(header: Header, body: _Body) -> tuple[list[str], list[pa.Array]]:
    """Parse `body`, and return one header for each column.

    Every row may differ from the header in the same way: by trailing delimiters, or by the row
    name that R's `write.table` puts before the first column.
    """
    headers, header_width = header.cells, len(header.cells)
    width = header.next_row_width
    if width < _count_named_headers(headers) or width == header_width or header_width == 1:
        columns = body.parse_columns(header_width, header_width)
    else:
        columns = _parse_with_other_width(body, width, header_width)
    width = len(columns)
    if width > header_width and any(_MERGED_ID.search(cell) for cell in headers):
        body.parse_columns(header_width, header_width)  # raises: the header lost a delimiter
    if width <= header_width:
        headers = headers[:width]
    elif _has_row_names(columns, headers, body):
        headers = ["", *headers]
    else:
        headers = headers + [""] * (width - header_width)
    # A stray delimiter moves a row's last value under a trailing empty header.
    named_width = _count_named_headers(headers)
    for column in columns[named_width:] if width > header_width or body.delimiter == "," else ():
        if (row := pc.index(_is_nonblank(column), True).as_py()) >= 0:
            excerpt = f"{body.delimiter}{column[row].as_py()}\n"
            body.reject_excerpt(excerpt, f"row {row + 1} has more cells than the header has names")
    return headers, columns


def _parse_with_other_width(body: _Body, width: int, header_width: int) -> list[pa.Array]:
    """Parse `body` at the width of its first row, unless that row is the faulty one."""
    try:
        columns = body.parse_columns(width, header_width)
    except _LineError as error:
        if error.line > body.first_line + 1 or body.text.lstrip().startswith('"'):
            raise  # the first rows agree with each other, or the first has a row name
        return body.parse_columns(header_width, header_width)
    # One row with an empty cell looks the same as one with a stray delimiter.
    is_ambiguous = len(columns[0]) == 1 and any(c.null_count for c in columns[:header_width])
    return body.parse_columns(header_width, header_width) if is_ambiguous else columns


def _has_row_names(columns: list[pa.Array], headers: list[str], body: _Body) -> bool:
    """R's row names are unique, and are quoted, or text, or the row numbers."""
    names = columns[0]
    if len(columns) != len(headers) + 1 or not pc.any(_is_nonblank(columns[-1])).as_py():
        return False
    if names.null_count or len(names.unique()) < len(names) or '"' in "".join(headers):
        return False
    return (
        body.text.lstrip().startswith('"')
        or names.equals(pa.array(range(1, len(names) + 1)).cast(pa.string()))
        or pc.all(pc.match_substring_regex(names, r"^\pL")).as_py()
    )


def _count_named_headers(headers: list[str]) -> int:
    """Return the number of `headers`, without the empty ones at the end."""
    return max((index + 1 for index, cell in enumerate(headers) if cell.strip()), default=1)


def _is_nonblank(column: pa.Array) -> pa.Array:
    return pc.fill_null(pc.not_equal(pc.utf8_trim_whitespace(column), ""), False)
