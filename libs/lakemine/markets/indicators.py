"""Twelve technical indicators. Each row is worked out from its own past prices and nothing else."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

DAYS = 5
"""In a chart."""
_SPAN = 14
HISTORY = _SPAN + 4 + DAYS - 1
"""The days of prices behind a chart: slow %D smooths a span twice, over three days each time."""
NAMES = (
    "stochastic %K",
    "stochastic %D",
    "slow %D",
    "momentum",
    "rate of change",
    "Williams %R",
    "A/D oscillator",
    "price oscillator",
    "CCI",
    "RSI",
    "disparity 5",
    "disparity 10",
)


def indicators(high: np.ndarray, low: np.ndarray, close: np.ndarray) -> np.ndarray:
    """From rows of HISTORY prices, oldest first, an array of (row, indicator, day)."""
    today, yesterday = close[:, -DAYS:], close[:, -DAYS - 1 : -1]

    def place_in_range(days: int) -> np.ndarray:
        highest, lowest = _rolling(np.max, high, days), _rolling(np.min, low, days)
        return 100 * _ratio(close[:, days - 1 :] - lowest, highest - lowest, close, 0.5)

    fast = place_in_range(_SPAN)
    smooth = _rolling(np.mean, fast, 3)
    mean_5, mean_10 = (_rolling(np.mean, close, days)[:, -DAYS:] for days in (5, 10))
    typical = sliding_window_view((high + low + close) / 3, _SPAN, axis=1)[:, -DAYS:]
    deviations = typical - typical.mean(axis=2, keepdims=True)
    moves = np.diff(close)
    rises, both = (_rolling(np.sum, m, _SPAN) for m in (np.maximum(moves, 0), np.abs(moves)))
    columns = (
        fast,
        smooth,
        _rolling(np.mean, smooth, 3),
        100 * (today - close[:, -DAYS - 4 : -4]) / today,  # As a share, so that tickers compare.
        100 * today / close[:, -DAYS - 10 : -10],
        100 - place_in_range(10),
        # A gap before a day of hardly any range would send it off any scale.
        np.clip(_ratio(high[:, -DAYS:] - yesterday, (high - low)[:, -DAYS:], close, 0.5), -2, 3),
        100 * (mean_5 - mean_10) / mean_5,
        _ratio(deviations[:, :, -1], np.abs(deviations).mean(axis=2), close, 0) / 0.015,
        100 * _ratio(rises, both, close, 0.5),
        100 * today / mean_5,
        100 * today / mean_10,
    )
    return np.stack([values[:, -DAYS:] for values in columns], axis=1)


def _rolling(summary: Callable[..., np.ndarray], values: np.ndarray, days: int) -> np.ndarray:
    return summary(sliding_window_view(values, days, axis=1), axis=2)


def _ratio(part: np.ndarray, whole: np.ndarray, close: np.ndarray, if_flat: float) -> np.ndarray:
    moved = whole > 1e-12 * close[:, :1]  # The mean of equal prices can be off by a rounding.
    return np.divide(part, whole, np.full(part.shape, float(if_flat)), where=moved)
