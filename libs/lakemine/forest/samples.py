"""A generated landscape at two dates, whose cover and carbon are known at every pixel."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lakemine.forest.files import Window, rasterio
from lakemine.forest.spectral import BANDS

CLASSES = ("forest", "cleared", "water")
GROWTH = 20.0
"""What standing forest gains between the dates, in tonnes of carbon a hectare."""
_SPECTRA = np.array(
    [
        (0.03, 0.05, 0.04, 0.26, 0.20, 0.09),
        (0.08, 0.11, 0.14, 0.24, 0.30, 0.22),
        (0.06, 0.05, 0.03, 0.02, 0.01, 0.01),
    ]
)
_PER_TONNE = np.array([0, 0, -0.0001, 0.0006, -0.0008, -0.0004])
_PARCEL, _PIXEL, _WEST, _NORTH, _SCALE = 10, 30, 300_000, 4_200_000, 0.0001


@dataclass(frozen=True)
class Landscape:
    before: str
    after: str
    dem: str
    polygons: str
    """Parcels whose cover is the same at both dates."""
    plots: str
    """Forest at the first date: x, y and carbon."""
    later_plots: str
    """And at the second."""


def truth(rows: np.ndarray, columns: np.ndarray, later: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's place in CLASSES, and its carbon."""
    lot = (rows // _PARCEL * 7 + columns // _PARCEL * 3) % 10
    cover = np.array([0, 0, 0, 0, 0, int(later), 1 - later, 1, 1, 2])[lot]
    grown = 70 + 25 * np.sin(rows / 17) + 20 * np.cos(columns / 23) + GROWTH * later
    return cover, np.where(cover == 0, np.where(lot == 6, 35.0, grown), 0.0)


def landscape(folder: str | Path, size: int = 120, seed: int = 0) -> Landscape:
    """Writes scenes of `size` pixels a side, with no data in one corner, a tile at a time."""
    names = "before.tif", "after.tif", "dem.tif", "polygons.geojson", "plots.csv", "later_plots.csv"
    Path(folder).mkdir(parents=True, exist_ok=True)
    files, random = Landscape(*(str(Path(folder, n)) for n in names)), np.random.default_rng(seed)
    transform = rasterio().Affine(_PIXEL, 0, _WEST, 0, -_PIXEL, _NORTH)
    grid = {"width": size, "height": size, "crs": "EPSG:32652", "transform": transform}
    form = {"dtype": "int16", "nodata": -9999, "tiled": True, "interleave": "band", **grid}
    for path in (files.before, files.after, files.dem):
        bands = ("elevation",) if path == files.dem else BANDS
        with rasterio().open(path, "w", count=len(bands), **form) as raster:
            raster.descriptions = bands
            raster.scales = [1 if path == files.dem else _SCALE] * len(bands)
            for window in Window(0, 0, size, size).tiles(512):
                rows, columns = np.mgrid[tuple(slice(*ends) for ends in window.ranges)]
                if path == files.dem:
                    values = 400 + 90 * np.sin(rows / 13)[None] + 60 * np.cos(columns / 19)
                else:
                    values = _digital_numbers(rows, columns, path == files.after, random)
                    values[:, rows + columns < size // 10] = form["nodata"]
                raster.write(values.astype(np.int16), window=window.ranges)
    _write_polygons(files, size, random)
    _write_plots(files.plots, False, size, random)
    _write_plots(files.later_plots, True, size, random)
    return files


def _digital_numbers(
    rows: np.ndarray, columns: np.ndarray, later: bool, random: np.random.Generator
) -> np.ndarray:
    cover, carbon = truth(rows, columns, later)
    reflectance = _SPECTRA[cover] + carbon[..., None] * _PER_TONNE
    noise = 0.003 * random.standard_normal(reflectance.shape, np.float32)
    return np.moveaxis((reflectance + noise) / _SCALE, 2, 0)


def _write_polygons(files: Landscape, size: int, random: np.random.Generator) -> None:
    parcels = size // _PARCEL
    drawn = random.choice(parcels**2, min(parcels**2, 80), replace=False)
    features = []
    for row, column in (np.column_stack(np.divmod(drawn, parcels)) * _PARCEL).tolist():
        was, now = (truth(np.array(row), np.array(column), later)[0] for later in (False, True))
        if was == now and row + column >= size // 10:
            corners = [(2, 2), (8, 2), (8, 8), (2, 8), (2, 2)]
            ring = [
                (_WEST + (column + x) * _PIXEL, _NORTH - (row + y) * _PIXEL) for x, y in corners
            ]
            geometry = {"type": "Polygon", "coordinates": [ring]}
            properties = {"class": CLASSES[was]}
            features.append({"type": "Feature", "properties": properties, "geometry": geometry})
    crs = {"type": "name", "properties": {"name": "EPSG:32652"}}
    collection = {"type": "FeatureCollection", "crs": crs, "features": features}
    Path(files.polygons).write_text(json.dumps(collection), encoding="utf-8")


def _write_plots(path: str, later: bool, size: int, random: np.random.Generator) -> None:
    rows, columns = random.integers(size, size=(2, 400))
    cover, carbon = truth(rows, columns, later)
    plots = {"x": _WEST + (columns + 0.5) * _PIXEL, "y": _NORTH - (rows + 0.5) * _PIXEL}
    measured = pd.DataFrame(plots | {"carbon": random.normal(carbon, 2).round(1)})
    measured[(cover == 0) & (rows + columns >= size // 10)].to_csv(path, index=False)
