"""A diagnostic report as one self-contained HTML page."""

import base64
import io
from collections.abc import Iterator
from html import escape

import numpy as np
from matplotlib.figure import Figure

from ..plotting import calibration as plots
from .calibration import compute_ks_statistic, compute_ks_threshold
from .criteria import DiagnosticReport

_MAX_PLOTTED_PARAMETERS, _MAX_PLOTTED_DATASETS = 12, 100
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 60em; margin: 2em auto; padding: 0 1em;
       color: #222; background: white; overflow-wrap: anywhere }
img { max-width: 100% }
th, td { text-align: left; vertical-align: top; padding: .3em 1em .3em 0 }
tr { border-top: 1px solid #ddd } table { border-collapse: collapse }
td:first-child { white-space: nowrap; font-weight: bold }
.passed { color: #176b2c } .failed { color: #b3261e }
"""


def render_report(report: DiagnosticReport, title: str) -> str:
    rows = (
        f"<tr><td class={'failed>FAIL' if result.failure else 'passed>ok'}<th>{escape(result.name)}"
        f"<td>{escape(result.description)}<div class=failed>{escape(result.failure)}</div>"
        for result in report.results
    )
    sections = (
        f"<h2>{heading}</h2><p>{caption}<p><img alt='{heading}' src='{_encode_figure(figure)}'>"
        for heading, caption, figure in _build_sections(report)
    )
    status = report.verdict
    return (
        "<!doctype html><html lang=en><meta charset=utf-8>"
        "<meta name=viewport content='width=device-width, initial-scale=1'>"
        f"<title>Check of {escape(title)}</title><style>{_STYLE}</style>"
        f"<h1>Check of {escape(title)}</h1>"
        f"<p class={'passed' if status.passed else 'failed'}><strong>{escape(str(status))}</strong>"
        f"<table>{''.join(rows)}</table>{''.join(sections)}</html>\n"
    )


def _build_sections(report: DiagnosticReport) -> Iterator[tuple[str, str, Figure]]:
    """Yield each section's heading, caption and figure."""
    indices = np.sort(np.argsort(-compute_ks_statistic(report.ranks))[:_MAX_PLOTTED_PARAMETERS])
    plotted = {report.names[index]: index for index in indices}
    caption = "The rank of each true value among its draws. Bars should end in the grey band. "
    caption += "A U shape means too narrow, a central peak too wide, and a slope biased."
    if len(plotted) < len(report.names):
        caption += f" These are the {len(plotted)} least uniform of {len(report.names)}."
    yield (
        "Ranks",
        caption,
        plots.plot_rank_histograms({name: report.ranks[:, i] for name, i in plotted.items()}),
    )

    ranks = {"Distance from a random point (TARP)": report.tarp_ranks}
    if report.density_ranks is not None:
        ranks["True density"] = report.density_ranks
    tolerances = [float(compute_ks_threshold(len(values))) for values in ranks.values()]
    caption = "Regions in all parameters at once. Sampling error keeps a curve in the grey band."
    yield "Joint coverage", caption, plots.plot_rank_cdfs(ranks, tolerances)

    if report.information is not None:
        values = np.concatenate([report.truth[None], report.quantiles])[:, :_MAX_PLOTTED_DATASETS]
        widths = report.relative_widths
        estimates = {
            f"{name}: {widths[i]:.0%} as wide": values[..., i] for name, i in plotted.items()
        }
        caption = "Medians and 90% intervals. With no trend, the observations barely constrain it."
        yield "Contraction from the prior", caption, plots.plot_recovery(estimates)

    if report.worst_pair is not None:
        draws = {name: report.worst_pair[..., i] for name, i in plotted.items()}
        caption = (
            f"The dataset furthest from its exact posterior, at a C2ST of {report.c2st.max():.2f}."
        )
        yield "Distance from exact", caption, plots.plot_marginal_comparison(draws)


def _encode_figure(figure: Figure) -> str:
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=100)
    return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
