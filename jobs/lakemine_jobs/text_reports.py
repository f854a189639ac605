"""Arrow tables and metrics, as the text and sentiment jobs show them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from lakemine.reports.content import Bars, Line, Lines, Listing

if TYPE_CHECKING:
    import pyarrow as pa

_ROWS_LISTED, _BARS = 40, 15


def accuracy_headline(metrics: dict[str, float], scored: str, answer: str = "class") -> str:
    return (
        f"{metrics['accuracy']:.1%} of {scored} get the right {answer}, against "
        f"{metrics['baseline_accuracy']:.1%} for always guessing the commonest."
    )


def counted(number: float, one: str, several: str | None = None) -> str:
    return f"{number:,.0f} {one if number == 1 else several or one + 's'}"


def first_rows(title: str, table: pa.Table, most: int = _ROWS_LISTED) -> Listing:
    rows = [
        [", ".join(map(str, cell)) if isinstance(cell, list) else cell for cell in row.values()]
        for row in table[:most].to_pylist()
    ]
    title += f" (the first {most} of {table.num_rows:,})" * (table.num_rows > most)
    return Listing(title, [name.replace("_", " ") for name in table.column_names], rows)


def bars(title: str, table: pa.Table, label: str, value: str, axis: str) -> Bars:
    """Of the first rows."""
    labels, values = (table[name][:_BARS].to_pylist() for name in (label, value))
    return Bars(title, labels, values, axis)


def curves(title: str, tried: pa.Table | None, y: str) -> Sequence[Lines]:
    """Of a measure against the setting in the first column, if any were tried."""
    if tried is None or tried.num_rows < 2:
        return []
    line = Line(y, tried.column(0).to_pylist(), tried[y].to_pylist())
    return [Lines(title, tried.column_names[0], y, [line])]
