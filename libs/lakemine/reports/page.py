"""The report: one HTML page that needs no other file and no network."""

import base64
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from jinja2 import Environment, PackageLoader

from lakemine.reports.charts import draw
from lakemine.reports.content import Bars, Chart, Lines, Listing, Picture, Points, cell_text
from lakemine.reports.terms import Glossary

_LOOK_UP_ROWS = 12
# Other whole numbers may be ids or years, which take no separator.
_COUNTS = {
    *("characters", "corpus texts", "customers", "dictionary texts", "filings", "firms"),
    *("held out", "pages", "pixels", "posts", "ranked first", "rows", "sessions"),
    *("subsets tried", "texts", "unseen"),
}


def render_page(
    title: str,
    purpose: str,
    headline: str,
    notes: Sequence[str],
    charts: Sequence[Chart],
    metrics: Listing,
    results: Sequence[Listing],
    details: Sequence[Listing],
) -> str:
    environment = Environment(loader=PackageLoader("lakemine.reports", "."), autoescape=True)
    environment.filters["cell"] = _cell
    glossary = Glossary()
    named = [(name.replace("_", " "), *values) for name, *values in metrics.rows]
    return environment.get_template("page.html").render(
        title=title,
        purpose=purpose,
        headline=headline,
        notes=notes,
        charts=[
            (
                chart.title,
                base64.b64encode(draw(chart)).decode(),
                isinstance(chart, Points),
                glossary.explain(_labels(chart)),
            )
            for chart in charts
        ],
        rows_at_once=_LOOK_UP_ROWS,
        results=[
            *((listing, glossary.explain(listing.columns)) for listing in results),
            (replace(metrics, rows=named), glossary.explain(row[0] for row in named)),
        ],
        details=details,
    )


def _labels(chart: Chart) -> list[str]:
    match chart:
        case Bars():
            return [chart.title, chart.axis]
        case Lines():
            return [chart.title, chart.x_axis, chart.y_axis]
        case Picture():
            return [chart.title, chart.unit]
    return []


def _cell(value: Any, column: str) -> str:
    return f"{value:,}" if isinstance(value, int) and column in _COUNTS else cell_text(value)
