"""`fmcore info`."""

from importlib import import_module
from typing import Annotated

from typer import Argument

from ..core.errors import BackendError


def print_info(
    model: Annotated[str | None, Argument(help="A model's name or file.")] = None,
) -> None:
    """Describe a model, or this installation."""
    from ..api.entry_points import load

    print(_describe_installation() if model is None else load(model))


def _describe_installation() -> str:
    from fmcore_kernels.cpu.threads import get_thread_count

    from ..backends.registry import BACKENDS, resolve_backend
    from ..model.file_format import list_pretrained_models

    lines = [f"fmcore {import_module('fmcore').__version__}"]
    lines += [f"Pretrained models: {', '.join(list_pretrained_models())}", "Backends:"]
    for name in BACKENDS:
        try:
            is_default = resolve_backend(name)[0] == resolve_backend("auto")[0]
            lines.append(f"  {name}: ready{', and selected by auto' * is_default}")
        except BackendError as error:
            lines.append(f"  {name}: {error}")
    return "\n".join([*lines, f"CPU threads: {get_thread_count()}"])
