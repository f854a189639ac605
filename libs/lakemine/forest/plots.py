"""Field plots: their carbon, and what the scene shows where they lie."""

from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from lakemine.engine.compute import Compute
from lakemine.errors import SettingsError, import_extra
from lakemine.forest.files import Reader, Window, crs_named, rasterio
from lakemine.forest.scenes import Scene
from lakemine.tables import screening
from lakemine.tables.columns import as_number, find_column
from lakemine.tracking.scoring import make_room

EAST, NORTH = "lakemine_east", "lakemine_north"
"""A plot's position, in metres."""
# The range of each that a real forest can have, which catches kg/m³ and percentages.
_FACTORS = {
    "density": (0.05, 1.5),
    "expansion": (0.5, 15),
    "root_ratio": (0, 3),
    "carbon_fraction": (0.3, 0.7),
}


@dataclass(frozen=True)
class Stock:
    """A column of tonnes of `carbon` a hectare, or one of growing stock with four factors.

    Carbon is volume (m³/ha) x density (t/m³) x expansion x (1 + root_ratio) x carbon_fraction.
    A factor is a number, or a column where it differs between plots.
    """

    carbon: str | None = None
    volume: str | None = None
    density: float | str | None = None
    expansion: float | str | None = None
    root_ratio: float | str | None = None
    carbon_fraction: float | str | None = None

    def __post_init__(self) -> None:
        given = [getattr(self, name) is not None for name in ("volume", *_FACTORS)]
        if any(given) if self.carbon else not all(given):
            raise SettingsError(
                "Give either --carbon, or all of --volume, --density, --expansion, --root-ratio "
                "and --carbon-fraction."
            )
        for name, (low, high) in _FACTORS.items():
            value = getattr(self, name)
            if isinstance(value, float | int) and not low <= value <= high:
                flag = name.replace("_", "-")
                raise SettingsError(f"--{flag} must be from {low} to {high}, but is {value:g}.")

    def tonnes(self, plots: DataFrame) -> Column:
        if self.carbon:
            return _amount(plots, self.carbon)
        volume, density, expansion, roots, fraction = (
            _amount(plots, getattr(self, name)) for name in ("volume", *_FACTORS)
        )
        return volume * density * expansion * (1 + roots) * fraction

    def rules(self, plots: DataFrame) -> screening.Rules:
        measured = find_column(plots.columns, str(self.carbon or self.volume))
        rules = screening.not_negative(plots, measured)
        for name, (low, high) in _FACTORS.items():
            if isinstance(value := getattr(self, name), str):
                within = F.coalesce(_amount(plots, value).between(low, high), F.lit(False))
                rules[f"'{value}' is not a number from {low} to {high}"] = ~within
        return rules


def located(
    plots: DataFrame, x: str, y: str, scene: Scene | None, crs: str | None, compute: Compute
) -> DataFrame:
    """Adds EAST and NORTH, and the scene's columns: null for a plot off the scene or its data."""
    placed = plots.withColumns({EAST: _amount(plots, x), NORTH: _amount(plots, y)})
    if scene is None:
        return placed
    names = placed.columns
    for name in scene.columns:
        names = make_room(names, name)
    added = pa.schema(dict.fromkeys(["lakemine_x", "lakemine_y", *scene.columns], pa.float64()))
    sample = partial(_sample, scene, crs_named(crs) if crs else scene.grid.crs)
    sampled = compute.append_columns(placed.toDF(*names), sample, added).drop(EAST, NORTH)
    renamed = sampled.withColumnRenamed("lakemine_x", EAST).withColumnRenamed("lakemine_y", NORTH)
    return compute.scratch.store(renamed)


def _amount(plots: DataFrame, given: float | str) -> Column:
    if isinstance(given, str):
        return as_number(plots, find_column(plots.columns, given))
    return F.lit(float(given))


def _sample(scene: Scene, crs: Any, plots: pa.Table) -> pa.Table:
    grid, warp = scene.grid, import_extra("rasterio.warp", "forest")
    values = np.full((len(plots), 2 + len(scene.columns)), np.nan)
    points = np.column_stack([plots[name].to_numpy() for name in (EAST, NORTH)])
    with rasterio().Env(), closing(Reader()) as reader:
        for own, (x, y) in zip(values, points, strict=True):
            try:
                (x,), (y,) = warp.transform(crs, grid.crs, [x], [y])
            except rasterio()._err.CPLE_BaseError:  # Such as a latitude past the pole.
                continue
            column, row = ~grid.transform * (x, y)
            if 0 <= row < grid.height and 0 <= column < grid.width:
                pixel = scene.read(reader, Window(int(row), int(column), 1, 1))
                own[:] = x * grid.metres, y * grid.metres, *(v.item() for v in pixel.values())
    columns = [pa.array(column, from_pandas=True) for column in values.T]
    return pa.table(columns, ["lakemine_x", "lakemine_y", *scene.columns])
