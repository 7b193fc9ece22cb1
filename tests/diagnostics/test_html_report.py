import re
from types import SimpleNamespace

import pytest

import fmcore


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    result = fmcore.load("nonlinear").check(datasets=300, exact=1, report=path, title="<b>$a_$")
    return SimpleNamespace(html=path.read_text("utf-8"), status=result.verdict)


def test_report_escapes_title(report):
    assert "<b>" not in report.html
    assert "&lt;b&gt;$a_$" in report.html


def test_report_contains_status(report):
    assert str(report.status) in report.html


def test_report_embeds_images(report):
    assert re.findall("src='(.{14})", report.html) == ["data:image/png"] * 4
