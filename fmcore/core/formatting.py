"""Plain-text and HTML formatting of results."""

import html
from collections.abc import Sequence


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """Return `rows` of cells as lines with right-aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)


def format_html_block(text: str) -> str:
    return f"<pre>{html.escape(text)}</pre>"
