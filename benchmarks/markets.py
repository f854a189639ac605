"""python -m benchmarks.markets: drawing 40 x 40 charts as arrays, and with matplotlib."""

import time

import numpy as np
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from benchmarks.timing import DATA
from lakemine.markets.drawing import COLOURS, REACH, SIZE, draw_charts
from lakemine.markets.indicators import DAYS, HISTORY, indicators


def with_matplotlib(scores):
    """As its guide to performance advises: one figure, one collection, and only that redrawn."""
    canvas = FigureCanvasAgg(Figure((1, 1), dpi=SIZE))
    axes = canvas.figure.add_axes((0, 0, 1, 1), xlim=(-0.5, SIZE - 0.5), ylim=(-0.5, SIZE - 0.5))
    axes.set_axis_off()
    lines = axes.add_collection(LineCollection([], colors=COLOURS, lw=72 / SIZE, antialiased=False))
    canvas.draw()
    blank, charts = canvas.copy_from_bbox(axes.bbox), np.empty((len(scores), SIZE, SIZE, 3), "u1")
    heights = (np.clip(scores, -REACH, REACH) + REACH) * (SIZE - 1) / (2 * REACH)
    points = np.stack(np.broadcast_arrays(np.linspace(0, SIZE - 1, DAYS), heights), axis=-1)
    for chart, own in zip(charts, points, strict=True):
        canvas.restore_region(blank)
        lines.set_segments(own)
        axes.draw_artist(lines)
        chart[:] = np.asarray(canvas.buffer_rgba())[:, :, :3]
    return charts


def main():
    prices = pd.read_csv(DATA / "markets/kospi200.csv").query("'2009' < date < '2017'")
    values = indicators(
        *(sliding_window_view(prices[n], HISTORY) for n in ("high", "low", "close"))
    )
    scores = (values - values.mean((0, 2), keepdims=True)) / values.std((0, 2), keepdims=True)
    seconds, inked = {}, {}
    for name, draw in (("lakemine", draw_charts), ("matplotlib", with_matplotlib)):
        inked[name], times = (draw(scores) != 255).any(axis=3), []
        for _ in range(5):
            started = time.perf_counter()
            draw(scores)
            times.append(time.perf_counter() - started)
        seconds[name] = np.median(times)
        print(
            f"{name}: {seconds[name] / len(scores) * 1e6:.1f} µs for each of {len(scores)} charts"
        )
    near = ndimage.maximum_filter(inked["lakemine"], (1, 3, 3))[inked["matplotlib"]].mean()
    print(f"{seconds['matplotlib'] / seconds['lakemine']:.0f} times as fast")
    print(f"{near:.2%} of matplotlib's ink is within a pixel of lakemine's")


if __name__ == "__main__":
    main()
