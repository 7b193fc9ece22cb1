"""Running the `fmcore` command in the test process."""

import contextlib
import io
import sys
from typing import NamedTuple
from unittest.mock import patch

import pytest

from fmcore.cli.app import main


class CommandResult(NamedTuple):
    exit_code: int | str  # a string is the error message passed to `sys.exit`
    stdout: str


def run_command(arguments, directory):
    with (
        contextlib.chdir(directory),
        contextlib.redirect_stdout(io.StringIO()) as stdout,
        patch.object(sys, "argv", ["fmcore", *arguments.split()]),
        pytest.raises(SystemExit) as exception_info,
    ):
        main()
    return CommandResult(exception_info.value.code, stdout.getvalue())
