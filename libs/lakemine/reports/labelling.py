"""Finding room for the names on a map."""

import numpy as np

# Above, below, right and left, and then the corners.
_SIDES = np.array([(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)])
_GAPS = np.array([5, 14, 26, 40])
_MARK = 3
_COST_OF_A_MARK = 12
"""A label moves this much further out to leave one more point in sight."""


def place_labels(points: np.ndarray, sizes: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Each label's centre, near its point, inside the frame and clear of the labels before it.

    Lengths are typographic points. `sizes` are widths and heights, and `frame` is two corners.
    A label of no width, or one that finds no room, gets NaN.
    """
    centres = np.full(points.shape, np.nan)
    sides, gaps = np.tile(_SIDES, (len(_GAPS), 1)), np.repeat(_GAPS, len(_SIDES))
    steps = sides * (gaps / np.linalg.norm(sides, axis=1))[:, None]
    for index in np.flatnonzero(sizes[:, 0]):
        half = sizes[index] / 2
        tried = points[index] + steps + sides * half
        free = ((tried - half >= frame[0]) & (tried + half <= frame[1])).all(axis=1)
        free &= _touching(tried, centres, half + sizes / 2) == 0
        costs = gaps + _COST_OF_A_MARK * _touching(tried, points, half + _MARK)
        if free.any():
            centres[index] = tried[np.where(free, costs, np.inf).argmin()]
    return centres


def _touching(centres: np.ndarray, others: np.ndarray, reach: np.ndarray) -> np.ndarray:
    return (abs(centres[:, None] - others) < reach).all(axis=2).sum(axis=1)
