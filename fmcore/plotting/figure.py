"""Creating, composing and saving figures."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from matplotlib import rc_context
from matplotlib.figure import Figure, SubFigure

from ..io.atomic import require_writable, write_atomically
from ..io.paths import PathLike, validate_suffix

type Panel = Callable[[SubFigure], None]
_SUFFIXES = (".png", ".pdf", ".svg", ".jpg")


@contextmanager
def create_figure(width: float, height: float) -> Iterator[Figure]:
    """Yield a figure. Text that the block adds is literal, so a user's `$` starts no formula."""
    with rc_context({"text.parse_math": False}):
        yield Figure((width, height), layout="constrained")


def compose_panels(panels: Sequence[Panel], title: str | None, warnings: Sequence[str]) -> Figure:
    """Return a figure with the first panel on the left, and the others stacked on the right."""
    column_count = min(len(panels), 2)
    with create_figure(7.5 * column_count, 7) as figure:
        grid = figure.add_gridspec(max(len(panels) - 1, 1), column_count)
        for index, panel in enumerate(panels):
            panel(figure.add_subfigure(grid[index - 1, 1] if index else grid[:, 0]))
        if title:
            figure.suptitle(title)
        if warnings:
            figure.supxlabel("\n".join(warnings), color="C3", wrap=True)
    return figure


def validate_figure_path(path: PathLike) -> None:
    validate_suffix(path, _SUFFIXES)
    require_writable(path)


def save_figure(figure: Figure, path: PathLike) -> None:
    with write_atomically(path) as file:
        figure.savefig(file, format=validate_suffix(path, _SUFFIXES)[1:], dpi=100)
