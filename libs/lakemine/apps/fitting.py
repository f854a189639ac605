"""Least squares from sums that Spark has made, so that no row reaches the driver.

A chart's curve is direct where its downloads are known. Otherwise it is indirect: an app in two
charts has the same downloads in both, so the curve of one gives the targets of the other.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lakemine.apps.model import OVERALL, TERMS, WEEKDAY_TERMS, Curve

KNOWN, KNOWN_OVERALL, PAIRED = "known", "known overall", "paired"
"""What x and y are the logarithms of: rank and downloads, overall rank and downloads, or rank and
overall rank."""
SUMS = ("n", "x", "y", "xx", "xy", "yy")
_WIDTH = len(TERMS)
_FEWEST_A_WEEKDAY = 3
_ENOUGH_KNOWN = 30


@dataclass(frozen=True)
class _Evidence:
    products: np.ndarray
    """Summed over the rows, between each two of 1, x, the weekdays' terms and y."""
    source: Curve | None
    """The curve that turns y, a log rank, into log downloads. None if y is log downloads."""


def fit_curves(
    sums: pd.DataFrame, weekdays: bool = True, overall: Curve | None = None
) -> tuple[list[Curve], list[str]]:
    """One platform's curves, and the categories that have too little to fit one.

    `sums` has SUMS for each category, kind and weekday, and each category's `last_rank` and
    `last_overall_rank`. A given `overall` curve serves where no known downloads lead to one.
    """
    platform, is_overall = sums["platform"].iloc[0], sums["category"] == OVERALL
    categories = {str(name): rows for name, rows in sums[~is_overall].groupby("category")}

    def fit(name: str, last_rank: float, evidence: Sequence[_Evidence]) -> Curve | None:
        curve = _solve(evidence, weekdays)
        return curve and replace(curve, platform=platform, category=name, last_rank=last_rank)

    def of(rows: pd.DataFrame, kind: str, source: Curve | None = None) -> list[_Evidence]:
        return [_Evidence(_products(rows[rows["kind"] == kind]), source)]

    direct = {n: fit(n, r["last_rank"].max(), of(r, KNOWN)) for n, r in categories.items()}
    links = [p for n, r in categories.items() for p in of(_swapped(r), PAIRED, direct[n])]
    links = [piece for piece in links if piece.source and piece.products[0, 0]]
    upwards = [p for p in links if p.source and p.source.rows >= _ENOUGH_KNOWN] or links
    known = of(sums[is_overall], KNOWN) + of(sums[~is_overall], KNOWN_OVERALL)
    last = np.fmax(sums["last_overall_rank"].max(), sums["last_rank"][is_overall].max())
    overall = _better(fit(OVERALL, last, known), fit(OVERALL, last, upwards)) or (
        overall and replace(overall, platform=platform, category=OVERALL)
    )
    curves = {OVERALL: overall} if overall or is_overall.any() else {}
    for name, rows in categories.items():
        indirect = overall and fit(name, rows["last_rank"].max(), of(rows, PAIRED, overall))
        curves[name] = _better(direct[name], indirect)
    return list(filter(None, curves.values())), [name for name in curves if not curves[name]]


def _better(direct: Curve | None, indirect: Curve | None) -> Curve | None:
    """A handful of known days is worse evidence than a long record of two ranks.

    An indirect curve's freedom is that of its weakest link.
    """
    if direct and indirect and direct.rows < _ENOUGH_KNOWN <= indirect.freedom:
        return indirect
    return direct or indirect


def _swapped(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.rename(columns={"x": "y", "y": "x", "xx": "yy", "yy": "xx"})


def _products(rows: pd.DataFrame) -> np.ndarray:
    products = np.zeros((_WIDTH + 1, _WIDTH + 1))
    for weekday, (n, x, y, xx, xy, yy) in rows.groupby("weekday")[list(SUMS)].sum().iterrows():
        spread = np.zeros((_WIDTH + 1, 3))  # From 1, x and y to all the terms.
        spread[[0, 1, -1], [0, 1, 2]], spread[2:-1, 0] = 1, WEEKDAY_TERMS[weekday]
        products += spread @ np.array([[n, x, y], [x, xx, xy], [y, xy, yy]]) @ spread.T
    return products


def _solve(evidence: Sequence[_Evidence], weekdays: bool) -> Curve | None:
    evidence = [piece for piece in evidence if piece.products[0, 0]]
    total = sum((piece.products for piece in evidence), np.zeros((_WIDTH + 1, _WIDTH + 1)))
    rows, counts = round(total[0, 0]), total[0, 2:-1]
    every_day = min(*counts, rows - counts.sum()) >= _FEWEST_A_WEEKDAY
    widths = [_WIDTH, 2] if weekdays and every_day else [2]
    width = next((w for w in widths if rows and np.linalg.cond(total[:w, :w]) < 1e11), None)
    if width is None:
        return None
    inverse = np.zeros((_WIDTH, _WIDTH + 1))
    inverse[:width, :width] = np.linalg.inv(total[:width, :width])
    # A source's own design is 1, y and the weekdays.
    placing = np.eye(_WIDTH + 1)[:, [0, _WIDTH, *range(2, _WIDTH)]]
    terms, inherited = np.zeros(_WIDTH), np.zeros((_WIDTH, _WIDTH))
    squares, noise, freedoms = 0.0, 0.0, [rows - width]
    for piece in evidence:
        target = placing @ piece.source.terms if piece.source else np.eye(_WIDTH + 1)[-1]
        terms += inverse @ piece.products @ target
        squares += target @ piece.products @ target
        if piece.source:  # Its uncertainty passes to the curve that is fitted to it.
            passing = inverse @ piece.products @ placing
            inherited += passing @ piece.source.covariance @ passing.T
            noise += piece.source.noise * piece.products[0, 0] / rows
            freedoms.append(piece.source.freedom)
    residual = max(float(squares - terms @ total[:-1, :-1] @ terms), 0) / max(rows - width, 1)
    method = "indirect" if evidence[0].source else "direct"
    covariance = inherited + residual * inverse[:, :-1]
    return Curve("", "", method, rows, 1, terms, covariance, noise + residual, min(freedoms))
