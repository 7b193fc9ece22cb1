"""The command's entry point."""

import gc
import io
import sys

import typer

from ..core.errors import FmcoreError
from .check import check_model
from .demo import run_demo
from .design import choose_design
from .export import export_model
from .info import print_info
from .sample import sample_posterior
from .train import train_model

_GC_THRESHOLD = 100_000  # allocations; with the default, imports trigger many collections

app = typer.Typer(
    help="A compiled flow-matching engine for Bayesian inverse problems.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("demo")(run_demo)
app.command("sample")(sample_posterior)
app.command("train")(train_model)
app.command("check")(check_model)
app.command("design")(choose_design)
app.command("export")(export_model)
app.command("info")(print_info)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # users' text may not fit the console's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(_GC_THRESHOLD)
    try:
        app()
    except (FmcoreError, OSError) as error:
        sys.exit(f"fmcore: {error}")
