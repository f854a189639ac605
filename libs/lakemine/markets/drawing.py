"""Line charts drawn straight into arrays."""

import numpy as np

from lakemine.engine.kernels import kernel

SIZE = 40
REACH = 2.5
"""The standard scores at a chart's top and bottom. Lines beyond them run along the edge."""
COLOURS = (
    "#ff0000",
    "#00aa00",
    "#0000ff",
    "#ff00ff",
    "#00cccc",
    "#ffaa00",
    "#000000",
    "#8000aa",
    "#884400",
    "#aadd00",
    "#0077aa",
    "#ff88aa",
)
_INKS = np.array([list(bytes.fromhex(colour[1:])) for colour in COLOURS], np.uint8)


def draw_charts(scores: np.ndarray) -> np.ndarray:
    """From standard scores of (chart, line, day), bytes of (chart, row, column, RGB) on white."""
    rows = (REACH - np.clip(scores, -REACH, REACH)) * ((SIZE - 1) / (2 * REACH))
    charts = np.full((len(scores), SIZE, SIZE, 3), 255, np.uint8)
    _draw_lines(
        np.nan_to_num(rows, nan=SIZE / 2).astype(np.float32), _INKS[: rows.shape[1]], charts
    )
    return charts


def contact_sheet(charts: np.ndarray, across: int) -> np.ndarray:
    """The charts side by side in frames, as one picture."""
    blanks = np.pad(charts, [(0, -len(charts) % across)] + [(0, 0)] * 3, constant_values=255)
    framed = np.pad(blanks, [(0, 0), (1, 1), (1, 1), (0, 0)], constant_values=215)
    spaced = np.pad(framed, [(0, 0), (1, 1), (1, 1), (0, 0)], constant_values=255)
    return np.vstack([np.hstack([*row]) for row in np.split(spaced, len(spaced) // across)])


@kernel
def _draw_lines(rows: np.ndarray, inks: np.ndarray, charts: np.ndarray) -> None:
    days = rows.shape[2]
    width = (SIZE - 1) / (days - 1)
    for chart in range(len(rows)):
        for line in range(len(inks)):
            for day in range(days - 1):
                start = rows[chart, line, day]
                rise = rows[chart, line, day + 1] - start
                steps = int(max(abs(rise), width)) + 1
                for step in range(steps + 1):
                    along = step / steps
                    row, column = int(start + rise * along + 0.5), int((day + along) * width + 0.5)
                    for channel in range(3):
                        charts[chart, row, column, channel] = inks[line, channel]
