"""The arguments and options that several subcommands share."""

from typing import Annotated

from typer import Argument, Option

from ..core.errors import OptionError

ModelName = Annotated[str, Argument(help="A pretrained model's name, or a model file.")]
Backend = Annotated[str, Option(help="auto, triton, cpu, onnx or torch.")]
Device = Annotated[str, Option(help="auto, cpu, cuda, or cuda:1 for the GPU with index 1.")]
Quality = Annotated[str | None, Option(help="standard, fast or exact.")]
Steps = Annotated[int | None, Option(help="Integrate the undistilled flow in this many steps.")]
Solver = Annotated[str | None, Option(help="midpoint or euler, for the undistilled flow.")]
Seed = Annotated[int | None, Option(help="Makes the result reproducible.")]
Scheduler = Annotated[str | None, Option(help="The address of a Dask scheduler.")]
ProblemName = Annotated[str | None, Option(help="file.py:name of the model's Problem.")]


def parse_pairs(option: str, value_name: str, pairs: list[str] | None) -> dict[str, str]:
    """Return the NAME=VALUE `pairs` of a repeated `option` as a dict."""
    for pair in pairs or ():
        if "=" not in pair:
            raise OptionError(f"{option} takes NAME={value_name}, not {pair!r}")
    return dict(pair.split("=", 1) for pair in pairs or ())
