"""One table in random dialects, intact and with one delimiter or quote inserted or deleted."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pytest

from fmcore import DataError

UNITS = {"t": "days", "I": "people", "R": "people"}
NOTES = ["", "ok", "checked, twice", "a;b", 'the "old" ward', "café", "two\nlines"]
TITLES = ["Ward 4", "Counts of I and R by t", "Exported 2024-01-05, 10:00", ""]


@dataclass
class TextFile:
    table: dict
    preamble: str
    rows: list  # of formatted cells, from the header on
    delimiter: str
    line_terminator: str
    encoding: str

    def format_rows(self):
        return [self.delimiter.join(row) for row in self.rows]

    def write_lines(self, path, lines):
        text = self.preamble + "\n".join(lines) + "\n"
        path.write_bytes(text.replace("\n", self.line_terminator).encode(self.encoding))


@pytest.fixture(scope="module")
def simulated_table(seir):
    table = seir.problem.simulate(200, seed=0)[1]
    table = {name: values.round(2) for name, values in table.items()}
    table["dataset"] = np.char.add("p", table["dataset"].astype(str))
    table["I"][::7] = np.nan
    return table


def build_text_file(simulated_table, rng):
    def choose_option(*options):
        return options[rng.integers(len(options))]

    row_count = choose_option(1, 2, 3, int(rng.integers(1, 501)))
    start = rng.integers(len(simulated_table["t"]) - row_count)
    table = {name: values[start : start + row_count] for name, values in simulated_table.items()}
    if row_count <= 3 and choose_option(True, False):
        del table["dataset"]
    delimiter, quoting = choose_option(*",;\t| "), choose_option("minimal", "text", "all")
    decimal_mark, unit_style = choose_option(".", ","), choose_option(None, "header", "row")
    missing_text = "NA" if delimiter == " " else choose_option("", "NA")
    columns = table | ({"note": rng.choice(NOTES, row_count)} if choose_option(True, False) else {})
    if delimiter == " " and "note" in columns:  # a row of this dialect is one line
        columns["note"] = np.char.replace(columns["note"], "\n", " ")
    names = rng.permutation(list(columns)).tolist()

    def format_cell(value):
        text = value
        if not isinstance(value, str):
            text = missing_text if np.isnan(value) else f"{value:g}".replace(".", decimal_mark)
        has_special_character = re.search(rf'["\n{re.escape(delimiter)}]', text)
        needs_quotes = has_special_character or (delimiter == " " and not text)
        if needs_quotes or quoting == "all" or (quoting == "text" and isinstance(value, str)):
            return '"' + text.replace('"', '""') + '"'
        return text

    rows = [[f"{n} ({UNITS[n]})" if unit_style == "header" and n in UNITS else n for n in names]]
    rows += [[UNITS.get(name, "") for name in names]] * (unit_style == "row")
    rows += zip(*(columns[name] for name in names), strict=True)
    return TextFile(
        table,
        "".join(f"{title}\n" for title in rng.choice(TITLES, rng.integers(3))),
        [list(map(format_cell, row)) for row in rows],
        delimiter,
        choose_option("\n", "\r\n", "\r"),
        choose_option("utf-8", "utf-8-sig", "cp1252", "utf-16"),
    )


def corrupt_row(cells, delimiter, rng):
    """Join `cells`, with one delimiter or quote inserted or deleted at a cell boundary."""
    line = delimiter.join(cells)
    end_offsets = np.cumsum([len(cell) + 1 for cell in cells]) - 1
    boundaries = [*end_offsets, *(end_offsets - list(map(len, cells)))]
    adjacent_indices = [
        i for offset in boundaries for i in (offset - 1, offset) if 0 <= i < len(line)
    ]
    if rng.random() < 0.5:
        index = rng.choice([i for i in adjacent_indices if line[i] in (delimiter, '"')])
        return line[:index] + line[index + 1 :]
    index = rng.choice(boundaries)
    return line[:index] + rng.choice([delimiter, '"']) + line[index:]


def assert_same_draws(seir, path, table):
    actual, expected = (seir.sample(source, 2, seed=0) for source in (path, table))
    assert actual.datasets == expected.datasets, path.read_bytes()[:400]
    np.testing.assert_array_equal(actual.values, expected.values, str(path.read_bytes()[:400]))


def test_every_dialect_gives_same_draws(seir, simulated_table, tmp_path):
    for seed in range(400):
        file = build_text_file(simulated_table, np.random.default_rng(seed))
        file.write_lines(path := tmp_path / f"{seed}.csv", file.format_rows())
        assert_same_draws(seir, path, file.table)


def test_single_corruption_raises_or_gives_same_draws(seir, simulated_table, tmp_path):
    trial_count, accepted_count = 1500, 0
    for seed in range(trial_count):
        file = build_text_file(simulated_table, rng := np.random.default_rng(seed))
        lines, index = file.format_rows(), rng.integers(len(file.rows))
        lines[index] = corrupt_row(file.rows[index], file.delimiter, rng)
        file.write_lines(path := tmp_path / f"{seed}.csv", lines)
        with suppress(DataError):
            assert_same_draws(seir, path, file.table)
            accepted_count += 1
    assert 0 < accepted_count < trial_count / 2
