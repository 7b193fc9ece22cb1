import pandas as pd
import pytest

from fmcore import DataError

OUTPUTS = {"I": [2.5, 11.5, 5, 14], "R": [0.5, 2.25, 2, 9]}
PATIENTS = ["p1", "p1", "p2", "p2"]


@pytest.mark.parametrize(
    ("header", "labels", "t"),
    [
        ("patient", PATIENTS, [1.2, 2, 1.2, 2]),
        ("patient", PATIENTS, [1.2, 2, 1.4, 2.5]),
        ("patient", PATIENTS, [2.5, 2, 2.8, 1.2]),
        ("patient", ["p1", "p2", "p1", "p2"], [1.2, 1.4, 2, 2.5]),
        ("site", ["north", None, "south", None], [1.2, 2, 1.4, 2.5]),
        ("site", ["north", '"', "south", "Ditto"], [1.2, 2, 1.4, 2.5]),
        ("well", [1, 2, 1, 2], [1.2, 1.2, 2, 2]),
        ("dataset_id", [1, 2, 3, 4], [1.2, 1.5, 2, 2.5]),
    ],
)
def test_grouping_column_is_ambiguous(read_seir, header, labels, t):
    with pytest.raises(
        DataError, match=f"the column '{header}'.*--column dataset={header}, or pool"
    ):
        read_seir(OUTPUTS | {header: labels, "t": t})


@pytest.mark.parametrize(("id_header", "expected"), [("patient", [2, 2]), (None, [4])])
def test_alias_resolves_ambiguity(read_seir, id_header, expected):
    table = OUTPUTS | {"patient": PATIENTS, "t": [1.2, 2, 1.2, 2]}
    assert read_seir(table, aliases={"dataset": id_header}).lengths.tolist() == expected


@pytest.mark.parametrize(
    ("header", "labels", "t"),
    [
        ("notes", ["ok", "ok", "rain", "rain"], [1.2, 2, 1.2, 2]),
        ("weather", [None, "rain", None, "rain"], [1.2, 2, 1.2, 2]),
        ("phase", ["early", "early", "late", "late"], [1.2, 1.5, 2, 2.5]),
        ("phase", ["late", "late", "early", "early"], [2.5, 2, 1.5, 1.2]),
        ("row", [1, 2, 3, 4], [1.2, 1.2, 2, 2]),
        ("site", ["north"] * 4, [1.2, 1.2, 2, 2]),
        ("settings", {"anything": object()}, [1.2, 1.2, 2, 2]),
    ],
)
def test_other_unused_columns_are_ignored(read_seir, header, labels, t):
    assert read_seir(OUTPUTS | {header: labels, "t": t}).lengths.tolist() == [4]


def test_ids_in_an_unnamed_index_are_not_pooled(read_seir):
    frame = pd.DataFrame(OUTPUTS | {"t": [1.2, 1.5, 2, 2.5]})
    frames = pd.concat({"a": frame, "b": frame[1:]})
    with pytest.raises(DataError, match="--column dataset='index level 0'"):
        read_seir(frames)
    assert read_seir(frames, aliases={"dataset": "index level 0"}).lengths.tolist() == [4, 3]


@pytest.mark.parametrize("header", ["label", "dataset"])
@pytest.mark.parametrize(
    ("labels", "row"), [(["a", "b", "c", "Avg"], 4), (["a", "b", "Mean", "SD"], 3)]
)
def test_aggregate_rows_are_rejected(read_seir, header, labels, row):
    with pytest.raises(DataError, match=f"row {row} has {header} = .* aggregate"):
        read_seir(OUTPUTS | {header: labels, "t": [1.2, 1.5, 2, 2.5]})


def test_aggregate_row_in_a_pandas_index_is_rejected(read_seir):
    frame = pd.DataFrame(OUTPUTS | {"t": [1.2, 1.5, 2, 2.5]})
    frame.loc["Mean"] = frame.mean()
    with pytest.raises(DataError, match=r"row 5 .* 'Mean'"):
        read_seir(frame)


def test_id_that_resembles_a_statistic_is_accepted(read_seir):
    table = OUTPUTS | {"dataset": ["ND", "NE", "SC", "SD"], "t": [1.2, 1.5, 2, 2.5]}
    assert len(read_seir(table)) == 4


def test_alias_cannot_take_the_header_of_another_column(read_seir):
    with pytest.raises(DataError, match="'R' would be read as both 'R' and 'I'"):
        read_seir(OUTPUTS | {"t": [1.2, 1.5, 2, 2.5]}, aliases={"I": "R"})
