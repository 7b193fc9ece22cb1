import bz2
import gzip

import numpy as np
import pytest

from fmcore import DataError

CSV_TEXT = "t,I,R\n1.2,2.1,0.4\n2.0,11.5,2.2\n2.8,18.3,12.5\n"
EXPECTED_ROWS = [[1.2, 2.1, 0.4], [2.0, 11.5, 2.2], [2.8, 18.3, 12.5]]
HEADER, *DATA_LINES = CSV_TEXT.splitlines()


def add_column(header, cells, is_first=False):
    pairs = zip([HEADER, *DATA_LINES], [header, *cells], strict=True)
    rows = ([cell, row] if is_first else [row, cell] for row, cell in pairs)
    return "".join(",".join(field for field in row if field is not None) + "\n" for row in rows)


CSV_WITH_QUOTED_ROW_NAMES = add_column(None, ['"3"', '"1"', '"7"'], is_first=True).replace(
    HEADER, '"t","I","R"'
)
EQUIVALENT_FILES = {
    "semicolons with decimal commas": CSV_TEXT.replace(",", ";").replace(".", ","),
    "tabs with decimal commas": CSV_TEXT.replace(",", "\t").replace(".", ","),
    "pipes": CSV_TEXT.replace(",", " | "),
    "spaces": CSV_TEXT.replace(",", " "),
    "aligned spaces": "  " + CSV_TEXT.replace(",", "   ").replace("\n", " \n  "),
    "spaces with units": CSV_TEXT.replace(",", " ").replace("t I", "t (days) I [n]"),
    "full-width digits": CSV_TEXT.replace("1.2", "１．２"),
    "CR line endings": CSV_TEXT.replace("\n", "\r"),
    "Windows-1252": add_column("site", ["Zoë", "café", "€"]).encode("cp1252"),
    "UTF-16": CSV_TEXT.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "units in the header": CSV_TEXT.replace(HEADER, "t (days),I [people],R(people)"),
    "wrapped header": CSV_TEXT.replace(HEADER, '"t\n(days)",I,R'),
    "row of units": CSV_TEXT.replace(HEADER, f"{HEADER}\ndays,people,1/day"),
    "title that names the columns": "Counts of I and R by t\n" + CSV_TEXT,
    "title with a quote": '"Ward 4\n' + CSV_TEXT,
    "separator hint": "sep=;\n" + CSV_TEXT.replace(",", ";"),
    "code fence": f"```csv\n{CSV_TEXT}```\n",
    "line of spaces": CSV_TEXT.replace("2.0", "  \n2.0"),
    "R row names, quoted": CSV_WITH_QUOTED_ROW_NAMES,
    "R row names, tabs": add_column(None, "123", is_first=True).replace(",", "\t"),
    "R row names, spaces": CSV_WITH_QUOTED_ROW_NAMES.replace(",", " "),
    "R row names, text": add_column(None, ["jan", "feb", "mar"], is_first=True),
    "unnamed index": add_column("", "012", is_first=True),
    "delimiter after each row": add_column(None, ["", "", ""]),
    "delimiter after the header": add_column("", [None] * 3),
    "quotes after spaces": add_column("note", [' "a, b"', ' "c"', ""]),
    "numpy.savetxt": "# " + CSV_TEXT.replace(",", " "),
    "comment that lists the columns": "# R,I,t\n" + CSV_TEXT,
    "numbered labels": add_column("n", ["#1", "#2", "#3"], is_first=True),
    "inch mark in a note": add_column("note", ['5" pipe', "", '7" pipe']),
    "note of two lines": add_column("note", ['"cold, wet, windy,\nand dark, too"', "", ""]),
}
MALFORMED_FILES = {
    "ditto marks": (add_column("site", ["north", '"', '"']), "line 3: a quote opens a cell"),
    "ditto marks first": (add_column("site", ["n", '"', '"'], is_first=True), "line 3: a quote"),
    "one ditto mark": (add_column("site", ["north", '"', "south"]), "line 3: a quote opens"),
    "doubled tab": (CSV_TEXT.replace(",", "\t").replace("2.0", "2.0\t"), "line 3: .* has 4 cells"),
    "doubled comma in row 1": (CSV_TEXT.replace("1.2", "1.2,"), "line 2: .* has 4 cells"),
    "doubled comma in the only row": ("t,I,R\n1.2,,2.1,\n", "line 2: .* has 4 cells"),
    "short row": (CSV_TEXT.replace("11.5,", ""), "line 3: '2.0,2.2' has 2 cells, but the header"),
    "short row below a title": ("A\n\n" + CSV_TEXT.replace("11.5,", "\n\n"), "line 5: "),
    "short row of spaces": (CSV_TEXT.replace("11.5,", "").replace(",", " "), "line 3: "),
    "short row among row names": (CSV_WITH_QUOTED_ROW_NAMES.replace("11.5,", ""), "line 3: "),
    "unnamed column of values": (add_column(None, "567"), "line 2: row 1 has more cells"),
    "stray quote in an id": (add_column("dataset", ["a", 'a"', "a"]), "line 3: the identifier"),
    "thousands point": ("t;I;R\n1;2;0\n2;12.500;3\n", "'12.500' may mark decimals or thousands"),
    "thousands point, tabs": ("t\tI\tR\n1\t2\t0\n2\t12.500\t3\n", "'12.500' may mark"),
    "both decimal marks": ("t;I;R\n1,5;2;0\n2;12.500;3\n", "I = '12.500' is not a number"),
    "row of means": (add_column("label", ["", "", "Mean"]), "row 3 has label = 'Mean'"),
    "escaped ditto mark as id": (add_column("dataset", ["a", '""""', "b"]), "row 2 has the ditto"),
    "comment row": (add_column("n", ["1", "#2", "3"], is_first=True), "line 3: the row starts"),
    "binary file": (b"PAR1\0\0\1", "not a text table"),
}  # fmt: skip


@pytest.mark.parametrize("content", EQUIVALENT_FILES.values(), ids=EQUIVALENT_FILES)
def test_dialect_gives_expected_rows(read_content, content):
    np.testing.assert_array_equal(read_content(content).rows, EXPECTED_ROWS)


@pytest.mark.parametrize(("content", "message"), MALFORMED_FILES.values(), ids=MALFORMED_FILES)
def test_malformed_file_is_rejected(read_content, content, message):
    with pytest.raises(DataError, match=message):
        read_content(content)


@pytest.mark.parametrize(("suffix", "codec"), [("gz", gzip), ("bz2", bz2)])
def test_compressed_file_gives_expected_rows(read_content, suffix, codec):
    observations = read_content(codec.compress(CSV_TEXT.encode()), f"observations.csv.{suffix}")
    np.testing.assert_array_equal(observations.rows, EXPECTED_ROWS)


def test_truncated_gzip_is_rejected(read_content):
    with pytest.raises(DataError, match=r"cannot read .*observations\.csv\.gz"):
        read_content(gzip.compress(CSV_TEXT.encode())[:-15], "observations.csv.gz")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_ids_are_decoded(read_content, encoding):
    content = add_column("dataset", ["Zoë", "Zoë", "€1"], is_first=True).encode(encoding)
    assert read_content(content).ids.to_pylist() == ["Zoë", "€1"]
