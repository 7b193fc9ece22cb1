"""A progress bar on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def show_progress(is_enabled: bool) -> Iterator[Callable[[str, float], None]]:
    """Yield a function that takes a label and the completed fraction. Logs get no bar."""
    if not is_enabled or not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        yield lambda label, fraction: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("", total=1)
        yield lambda label, fraction: bar.update(task, description=label, completed=fraction)
