"""Write the tables of `bench.tables` into the manual: python -m bench.update_docs

The table from `build_NAME_table` goes on the lines after `<!-- table: NAME -->`.
"""

import re
from pathlib import Path

from . import tables

ROOT = Path(__file__).parents[1]
PAGES = (ROOT / "README.md", ROOT / "docs" / "benchmarks.md")


def render_table(name):
    header, *rows = getattr(tables, f"build_{name}_table")()
    lines = (" | ".join(map(str, row)) for row in (header, ["---"] * len(header), *rows))
    return "".join(f"| {line} |\n" for line in lines)


def replace_tables(text):
    pattern = r"(<!-- table: (\w+) -->\n)(?:\|.*\n)*"
    return re.sub(pattern, lambda match: match[1] + render_table(match[2]), text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(replace_tables(page.read_text("utf-8")), "utf-8")
