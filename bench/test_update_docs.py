import pytest

from .update_docs import PAGES, replace_tables


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_tables_match_the_recorded_results(page):
    text = page.read_text("utf-8")
    assert replace_tables(text) == text, "run python -m bench.update_docs"


def test_an_edited_table_is_replaced():
    text = replace_tables("<!-- table: mcmc -->\n| stale |\n\nProse.\n")
    assert "stale" not in text
    assert text.endswith("|\n\nProse.\n")
    assert "| `darcy` |" in text
