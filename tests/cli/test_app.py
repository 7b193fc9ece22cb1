import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("sample darcy data.csv -o out.csv", "'e1' is missing"),
        ("sample seir missing.csv -o out.csv", "no file missing.csv"),
        ("sample data.csv data.csv -o out.csv", "not an fmcore model"),
        ("sample seir data.csv -o out.csv --backend tpu", "no backend 'tpu'"),
        ("sample seir data.csv -o out.txt", "must end in"),
        ("sample seir data.csv -o data.csv", "would replace the input"),
        ("sample seir data.csv -o missing/out.csv", "cannot write"),
        ("sample seir data.csv -o out.npy -n 1000000000000", "GB are free"),
        ("train sier -o out.fm", "seir-paper"),
        ("train seir -o missing/out.fm", "cannot write"),
        ("train seir -o out.fm --minutes 0", "minutes must be"),
        ("check seir -o missing/report.html", "cannot write"),
        ("design seir --readings 0", "from 1 to 16"),
        ("design seir --readings 1 --within t=soon", "t takes a value"),
        ("design seir --readings 1 --given data.csv", "one dataset, not 2"),
        ("export seir -o out.onnx --part decoder", "'decoder'"),
    ],
)
def test_error_exits_with_one_line_and_no_output(run_fmcore, tmp_path, arguments, message):
    error_message, stdout = run_fmcore(arguments)
    assert message in error_message
    assert "\n" not in error_message
    assert not stdout
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]


def test_unencodable_text_is_escaped(tmp_path):
    (path := tmp_path / "data.csv").write_text("dataset,t,I,R\n北,2,5,3\n", "utf-8")
    command = [sys.executable, "-m", "fmcore", "sample", "seir", path]
    stdout = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert rb"\u5317" in stdout


def test_parsing_arguments_imports_no_numerical_library():
    script = "import sys, fmcore.cli.app; print({'numba', 'numpy', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
