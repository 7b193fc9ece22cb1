import numpy as np
import pytest

from fmcore import DataError
from fmcore.io.parsing import parse_numbers
from fmcore.io.table import read_table


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("y\n1,5\n2,25\n", [1.5, 2.25]),
        ('y,z\n"1,234.5",0\n2.5,0\n', [1234.5, 2.5]),
        ("y;z\n1.234,5;0\n2,5;0\n", [1234.5, 2.5]),
        ("y;z\n12\u00a0500;0\n7;0\n", [12500, 7]),
        ("y;z\n12.500;0\n0.400;0\n", [12.5, 0.4]),
        ("y\tz\n12.500\t1\n1.125\t2\n", [12.5, 1.125]),
        ("y\n(mg)\n3\n", [np.nan, 3]),
    ],
)
def test_number_format_is_parsed(tmp_path, text, expected):
    (path := tmp_path / "y.csv").write_text(text, "utf-8")
    values, is_invalid = parse_numbers(read_table(path, ["y"]), ("y",))
    np.testing.assert_array_equal(values[:, 0], expected)
    assert not is_invalid.any()


@pytest.mark.parametrize("cell", ["ND", "(0.5)", "<0.25"])
def test_text_in_first_output_is_not_unit_row(tmp_path, cell):
    (path := tmp_path / "y.csv").write_text(f"y\n{cell}\n3\n")
    assert parse_numbers(read_table(path, ["y"]), ("y",))[1][:, 0].tolist() == [True, False]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["007", "7", "Zoë", "NA", "1.0"], ["007", "7", "Zoë", "NA", "1.0"]),
        (["7", "0"], [7, 0]),
        (["7.0", "0.0"], [7, 0]),
    ],
)
def test_ids_become_integers_only_without_loss(read_content, cells, expected):
    content = "dataset,t,I,R\n" + "".join(f"{cell},2,3,4\n" for cell in cells)
    assert read_content(content).ids.to_pylist() == expected


def test_id_over_length_limit_is_rejected(read_seir):
    with pytest.raises(DataError, match="1,001 characters; the limit is 1,000"):
        read_seir({"dataset": ("a", "b" * 1001), "t": 2, "I": 5, "R": 3})
