"""Ready models: Tables 4.4 and 4.5 of the thesis, for free apps in the US App Store of 2012."""

import numpy as np

from lakemine.apps.model import TERMS, Curve, DownloadsModel, RankColumns
from lakemine.errors import SettingsError

_CATEGORIES = ("Overall", "Medical", "Books", "Games", "Lifestyle", "Photo & Video", "Utilities")
# A row for each of TERMS, and a column for each category.
_TABLES = {
    "iphone-2012": (
        (13.5310, 8.6036, 9.7878, 13.5166, 10.5953, 11.0310, 11.1289),
        (-0.8683, -0.7232, -0.7801, -1.0242, -0.6885, -0.9084, -0.8685),
        (-0.0233, 0.0029, 0.0037, -0.0647, -0.0044, 0.0029, -0.0057),
        (-0.1202, -0.0262, -0.0769, -0.1906, -0.0950, -0.0876, -0.0894),
        (-0.1770, -0.0808, -0.1252, -0.2646, -0.1436, -0.1486, -0.1367),
        (-0.2187, -0.1262, -0.1515, -0.3009, -0.1891, -0.2019, -0.1776),
        (-0.2940, -0.2295, -0.2528, -0.3601, -0.2770, -0.2858, -0.2589),
        (-0.1527, -0.1659, -0.1581, -0.1626, -0.1574, -0.1687, -0.1473),
    ),
    "ipad-2012": (
        (12.9990, 6.7143, 10.5696, 12.7791, 10.0192, 9.2635, 10.1435),
        (-1.0003, -0.5667, -1.5497, -1.1679, -0.8346, -0.8896, -1.1230),
        (-0.2508, -0.1742, -0.2219, -0.2913, -0.2536, -0.2042, -0.1171),
        (-0.2833, -0.5264, -0.1786, -0.3474, -0.3141, -0.1630, -0.0404),
        (-0.2804, -0.2606, -0.1680, -0.3715, -0.3269, -0.1040, 0.0146),
        (-0.2725, -0.4134, -0.1365, -0.3471, -0.3388, -0.1338, -0.0009),
        (-0.2399, -0.3729, -0.1063, -0.2667, -0.3543, -0.1442, -0.0220),
        (-0.0506, -0.1695, 0.0007, -0.0412, -0.1175, -0.0339, 0.0085),
    ),
}
_LAST_RANK = 200
# The thesis gives no standard errors, only its mean error. A normal error's deviation is
# sqrt(pi / 2) times its mean size.
_NOISE = 0.259**2 * np.pi / 2
_FREEDOM = 1000


def preset_model(name: str) -> DownloadsModel:
    """It reads the columns rank, date and category."""
    if name not in _TABLES:
        raise SettingsError(f"There is no preset '{name}'. Choose from {', '.join(_TABLES)}.")
    platform, exact = name.partition("-")[0], np.zeros((len(TERMS), len(TERMS)))
    curves = [
        Curve(platform, category, name, 0, _LAST_RANK, terms, exact, _NOISE, _FREEDOM)
        for category, terms in zip(_CATEGORIES, np.array(_TABLES[name]).T, strict=True)
    ]
    caveat = (
        f"{name} holds 2012 figures for free US apps, so says little of today's downloads. Its "
        "intervals are rough: they come from the 25.9% mean error that was published with it."
    )
    return DownloadsModel(RankColumns("rank", "date", "category"), curves, caveat=caveat)
