"""What a job has to show. The page and the terminal both draw from these."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Bars:
    title: str
    labels: Sequence[Any]
    values: Sequence[float]
    axis: str
    limit: tuple[str, float] | None = None
    """A named value to judge the bars by, drawn dashed and grey."""


@dataclass(frozen=True)
class Line:
    name: str
    x: Sequence[Any]
    """Numbers, or dates."""
    y: Sequence[float]
    reference: bool = False
    """A baseline or an ideal, drawn dashed and grey."""


@dataclass(frozen=True)
class Lines:
    title: str
    x_axis: str
    y_axis: str
    lines: Sequence[Line]
    log_x: bool = False
    log_y: bool = False
    points_only: bool = False


@dataclass(frozen=True)
class Points:
    """A map, on which only nearness has a meaning."""

    title: str
    x: Sequence[float]
    y: Sequence[float]
    groups: Sequence[str]
    labels: Sequence[str]
    """Empty for a point that goes unnamed. Where room is short, the first get it."""
    links: Sequence[tuple[int, int]] = ()
    """Pairs of points to join by a line."""


@dataclass(frozen=True)
class Picture:
    """Rows of pixels: amounts with NaN for no data, classes' codes, or red, green and blue."""

    title: str
    pixels: Any
    extent: tuple[float, float, float, float] | None = None
    """A map's left, right, bottom and top, in kilometres."""
    unit: str = ""
    """Of the amounts."""
    signed: bool = False
    """Losses and gains get colours of their own."""
    legend: Sequence[tuple[str, str]] = ()
    """Names with their colours. Classes' codes count them from 1."""


@dataclass(frozen=True)
class Listing:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    look_up: bool = False
    """For a long listing: the page shows only the rows that match what the reader types."""


Chart = Bars | Lines | Points | Picture


def cell_text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return "" if value is None else str(value)


def metrics_listing(metrics: dict[str, float], baseline: str | None) -> Listing:
    """Puts each `baseline_x` beside its `x`."""
    names = [name for name in metrics if not name.startswith("baseline_")]
    if baseline is None or len(names) == len(metrics):
        return Listing("Metrics", ["metric", "value"], [(n, float(metrics[n])) for n in names])
    rows = [(name, float(metrics[name]), metrics.get(f"baseline_{name}")) for name in names]
    return Listing("Metrics", ["metric", "value", baseline], rows)
