"""Charts as SVG."""

import io
import warnings
from unicodedata import east_asian_width

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Patch
from matplotlib.rcsetup import cycler
from matplotlib.textpath import text_to_path
from matplotlib.ticker import LogFormatter, MaxNLocator

from lakemine.reports.content import Bars, Chart, Lines, Picture, Points
from lakemine.reports.labelling import place_labels

_COLOURS = ["#1f6f8b", "#d1731f", "#3f8f52", "#8a4f9e", "#b23a48"]
_FEWEST_BARS = 4
_STEPS = [1, 2, 5, 10]
_NAME_SIZE = 9
_LEADER = {"arrowstyle": "-", "color": "#5b686f", "linewidth": 0.5, "shrinkA": 0}
_STYLE = {
    "text.parse_math": False,  # A label with dollar signs is the user's text, not a formula.
    "svg.fonttype": "none",  # The browser has fonts for every script.
    "font.size": 10,
    "date.converter": "concise",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
}


def draw(chart: Chart) -> bytes:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(_size(chart), layout="tight")
        axes = figure.add_subplot()
        match chart:
            case Bars():
                _bars(axes, chart)
            case Lines():
                _lines(axes, chart)
            case Points():
                _points(axes, chart)
            case Picture():
                _picture(axes, chart)
        content = io.BytesIO()
        figure.savefig(content, format="svg", metadata={"Date": None})
    return content.getvalue()


def _size(chart: Chart) -> tuple[float, float]:
    """In inches. A map's height grows with its points."""
    if isinstance(chart, Points):
        return 11.5, min(3 + len(chart.x) / 10, 7)
    return 5.8, 4.4 if isinstance(chart, Picture) else 3.7


def _bars(axes: Axes, chart: Bars) -> None:
    labels = list(map(_short, chart.labels))
    bars = axes.barh(range(len(labels)), chart.values, color=_COLOURS[0], tick_label=labels)
    backing = {"color": "white", "pad": 0.5}  # A limit's line must not cross the figures.
    axes.bar_label(bars, fmt=_amount, padding=3, fontsize=8.5, color="#5b686f", bbox=backing)
    axes.tick_params(axis="y", labelsize=8.5 if len(labels) > 15 else 10)
    spare = max(_FEWEST_BARS - len(labels), 0) / 2  # Or a lone bar would fill the chart.
    axes.set_ylim(len(labels) - 0.4 + spare, -0.6 - spare)
    axes.margins(x=0.22)
    if chart.limit:
        name, value = chart.limit
        axes.axvline(value, linestyle="--", color="#888888", linewidth=1, label=name)
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    axes.set_xlabel(chart.axis)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=_STEPS))
    axes.xaxis.set_major_formatter(_tick)
    axes.grid(axis="x")


def _lines(axes: Axes, chart: Lines) -> None:
    axes.set_prop_cycle(color=_COLOURS)
    for line in chart.lines:
        if line.reference:
            axes.plot(line.x, line.y, "--", color="#888888", linewidth=1)
        else:
            style = "." if chart.points_only else ".-" if len(line.x) <= 30 else "-"
            axes.plot(line.x, line.y, style)
    if all(isinstance(x, int) for line in chart.lines for x in line.x):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=_STEPS))
    axes.set(xlabel=chart.x_axis, ylabel=chart.y_axis)
    axes.yaxis.set_major_formatter(_tick)
    for logarithmic, axis, set_scale in (
        (chart.log_x, axes.xaxis, axes.set_xscale),
        (chart.log_y, axes.yaxis, axes.set_yscale),
    ):
        if logarithmic:
            set_scale("log")
            axis.set_major_formatter(lambda x, _: _tick(x) if x >= 1 else f"{x:g}")
            axis.set_minor_formatter(LogFormatter())
    axes.grid()
    if len(chart.lines) > 1:
        names = [_short(line.name) for line in chart.lines]
        columns = max(60 // (max(map(len, names)) + 7), 1)
        axes.legend(
            axes.lines,
            names,
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=columns,
            frameon=False,
            fontsize=9,
        )


def _points(axes: Axes, chart: Points) -> None:
    x, y, groups = np.asarray(chart.x), np.asarray(chart.y), np.asarray(chart.groups)
    for pair in map(list, chart.links):
        axes.plot(x[pair], y[pair], color="#c5cdd1", linewidth=0.8, zorder=0)
    names = list(dict.fromkeys(chart.groups))
    colours = _COLOURS if len(names) <= len(_COLOURS) else matplotlib.color_sequences["tab20"]
    axes.set_prop_cycle(cycler(marker=list("os^D")) * cycler(color=colours))
    size = 7 if len(x) < 200 else 3.5
    marks = [axes.plot(x[groups == n], y[groups == n], ls="", ms=size)[0] for n in names]
    axes.set_axis_off()
    axes.margins(0.07)
    axes.legend(marks, map(_short, names), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    _name_points(axes, np.column_stack([x, y]), list(map(_short, chart.labels)))


def _name_points(axes: Axes, places: np.ndarray, labels: list[str]) -> None:
    figure = axes.figure
    assert isinstance(figure, Figure)
    # The layout is settled first, or it would move the points from under their labels.
    figure.tight_layout()
    figure.set_layout_engine("none")
    axes.autoscale_view()
    scale = 72 / figure.dpi
    points = axes.transData.transform(places) * scale
    sizes = np.array([(_width(label), 1.2 * _NAME_SIZE) for label in labels])
    offsets = place_labels(points, sizes, axes.bbox.get_points() * scale) - points
    for label, place, offset, size in zip(labels, places, offsets, sizes, strict=True):
        if not np.isnan(offset[0]):
            is_far = (abs(offset) - size / 2).max() > _NAME_SIZE
            axes.annotate(
                label,
                tuple(place),
                tuple(offset),
                textcoords="offset points",
                ha="center",
                va="center",
                fontsize=_NAME_SIZE,
                arrowprops=_LEADER if is_far else None,
            )


def _width(label: str) -> float:
    """In points. Matplotlib's font has no Korean or Chinese, which a browser draws square."""
    if not label:
        return 0
    narrow = "".join(letter for letter in label if east_asian_width(letter) not in "WF")
    font = FontProperties(size=_NAME_SIZE)
    width = text_to_path.get_text_width_height_descent(narrow, font, ismath=False)[0]
    return width + _NAME_SIZE * (len(label) - len(narrow) + 0.5)


def _picture(axes: Axes, chart: Picture) -> None:
    pixels = np.asarray(chart.pixels)
    image = axes.imshow(pixels, extent=chart.extent, interpolation="none")
    if chart.legend:
        names, colours = zip(*chart.legend, strict=True)
        image.set(cmap=ListedColormap(colours), clim=(0.5, len(colours) + 0.5))
        patches = [Patch(color=colour) for colour in colours]
        axes.legend(
            patches, map(_short, names), loc="upper left", bbox_to_anchor=(1, 1), frameon=False
        )
    elif pixels.ndim == 2 and not np.isnan(pixels).all():
        low, high = np.nanpercentile(pixels, [1, 99])  # A few odd pixels would pale the rest.
        reach = max(abs(low), abs(high)) or 1
        limits = (-reach, reach) if chart.signed else (low, high)
        image.set(cmap="BrBG" if chart.signed else "viridis", clim=limits)
        axes.figure.colorbar(image, label=chart.unit, shrink=0.85)
    if chart.extent is None:
        axes.set_axis_off()
        return
    axes.set(xlabel="km east", ylabel="km north", facecolor="#c5cdd1")
    axes.ticklabel_format(useOffset=False)
    axes.locator_params(nbins=4)


def _amount(value: float) -> str:
    if abs(value) >= 1e6:
        return _tick(float(f"{value:.3g}"))
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 6) + 0.0:.3g}"


def _tick(value: float, _position: float | None = None) -> str:
    for size, unit in ((1e9, "bn"), (1e6, "M")):
        if abs(value) >= size:
            return f"{value / size:,g}{unit}"
    return f"{round(value, 12) + 0.0:,g}"  # A tick at zero may be a rounding error off.


def _short(label: object) -> str:
    text = "".join(filter(str.isprintable, str(label)))
    return text if len(text) <= 34 else text[:33] + "…"
