"""The manual's examples and links."""

import re
from pathlib import Path

import pytest

REPOSITORY_ROOT = Path(__file__).parents[1]
PAGES = {
    path.name: path
    for path in (
        REPOSITORY_ROOT / "README.md",
        REPOSITORY_ROOT / "CHANGELOG.md",
        *REPOSITORY_ROOT.glob("docs/*.md"),
    )
}
# For each page with examples, an expression over their variables, and its expected value.
EXPECTED_VALUES = {
    "README.md": ("draws.values.shape", (1, 10_000, 6)),
    "batches.md": ("Path('summary.csv').read_text().count('\\n')", 1 + 200 * 6),
    "exact.md": ("bool(draws.ess[0] >= 1000)", True),
    "experiments.md": ("len(result.settings['t']), Path('gain.png').exists()", (2, True)),
    "problems.md": ("truth.shape", (3, 2)),
    "sampling.md": ("draws['alpha'].shape, Path('posterior.png').exists()", ((1, 10_000), True)),
    "training.md": ("stored.schema.parameter_names", ("theta0", "theta1")),
    "trust.md": ("posterior.verdict.passed, Path('check.html').exists()", (True, True)),
}


def read_examples(name):
    return "\n".join(re.findall(r"```python\n(.*?)```", PAGES[name].read_text("utf-8"), re.S))


def read_anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", sorted(filter(read_examples, PAGES)))
def test_examples_compute_the_expected_values(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace, (expression, expected) = {"Path": Path}, EXPECTED_VALUES[name]
    exec(read_examples(name), namespace)
    assert eval(expression, namespace) == expected


def test_tutorial_shows_the_example_script():
    script = (REPOSITORY_ROOT / "examples" / "influenza.py").read_text("utf-8").split("\n", 2)[2]
    assert script in PAGES["tutorial.md"].read_text("utf-8")


@pytest.mark.parametrize("name", sorted(PAGES))
def test_relative_links_resolve(name):
    page = PAGES[name]
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in read_anchors(path), anchor
