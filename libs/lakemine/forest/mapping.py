"""Making a raster tile by tile, on any number of workers, in memory that does not grow with it."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import SparkSession

from lakemine.engine.cluster import describe_cluster
from lakemine.engine.compute import Compute
from lakemine.engine.worker import MB, Share, Worker
from lakemine.errors import DataError
from lakemine.forest.files import Grid, Reader, Window, rasterio
from lakemine.forest.geotiffs import GeoTiff

TILE = 512
_PREVIEW = 500
_GDAL_CACHE = 128 * MB
_MOST_PIXELS_IN_A_CLUSTERS_DRIVER = 4_000_000

Painter = Callable[[Reader, Window], tuple[np.ndarray, np.ndarray]]
"""Gives a window's (band, row, column) values, and a vector to be added up over all windows."""


@dataclass(frozen=True)
class Map:
    path: str
    identity: str
    grid: Grid
    preview: np.ndarray
    """Every so many pixels of each band, as float32 with NaN for no data."""
    sums: np.ndarray
    pixels: int
    """Those with data."""

    @property
    def hectares(self) -> float:
        return self.pixels * self.grid.hectares

    @property
    def hectares_without_data(self) -> float:
        return self.grid.height * self.grid.width * self.grid.hectares - self.hectares


def make_map(
    spark: SparkSession, grid: Grid, paint: Painter, target: GeoTiff, compute: Compute | None
) -> Map:
    compute = compute or Compute()
    if compute.workers is None and grid.height * grid.width > _MOST_PIXELS_IN_A_CLUSTERS_DRIVER:
        # The engine goes by a frame's size, and the pixels are in none.
        cluster = describe_cluster(spark)
        compute = compute if cluster.local else replace(compute, workers=max(cluster.executors, 2))
    work = partial(paint_tiles, grid=grid, paint=paint, target=target)
    return compute.spread(spark.range(1), work, ["id"])[0]


def paint_tiles(
    worker: Worker, _: Share, grid: Grid, paint: Painter, target: GeoTiff, tile: int = TILE
) -> tuple[Map, list[pa.Table]]:
    """In each round every thread paints a tile, and the first worker adds them all to the file."""
    group, lanes, bands = worker.group, worker.threads, len(target.bands)
    worker.reserve(_GDAL_CACHE + (lanes + 1) * tile**2 * 400, "its tiles")
    tiles, step = grid.whole.tiles(tile), -(-max(grid.height, grid.width) // _PREVIEW)
    preview = np.zeros((bands, -(-grid.height // step), -(-grid.width // step)), np.float32)
    sums, pixels = np.zeros(()), 0
    with rasterio().Env(GDAL_CACHEMAX=_GDAL_CACHE), ExitStack() as stack:
        readers = [stack.enter_context(closing(Reader())) for _ in range(lanes)]
        raster = stack.enter_context(target.writing(grid, lanes)) if group.rank == 0 else None
        for start in range(0, len(tiles), lanes * group.size):
            dealt = tiles[start : start + lanes * group.size]
            own = zip(readers, dealt[group.rank :: group.size], strict=False)
            painted = worker.parallel(paint, own)
            sums = sum((part for _, part in painted), sums)
            for place, window in enumerate(dealt):
                lane, rank = divmod(place, group.size)
                values = np.zeros((bands, window.height, window.width), target.dtype)
                if rank == group.rank:
                    values[:] = painted[lane][0]
                # As whole numbers, adding the others' zeros changes no bit.
                values = group.sum(values.view(f"u{values.itemsize}")).view(target.dtype)
                pixels += int(np.sum(values[0] != 0 if target.colours else ~np.isnan(values[0])))
                if raster is not None:
                    raster.write(values, window=window.ranges)
                    _add_to_preview(preview, values, window, step)
        if not pixels:
            raise DataError("No pixel has data in every one of the input rasters.")
    if target.colours:
        preview[preview == 0] = np.nan
    width = group.from_first(np.array([sums.size]))  # A worker may have had no tile.
    return Map(
        target.path, target.identity, grid, preview, group.sum(sums + np.zeros(width)), pixels
    ), []


def _add_to_preview(preview: np.ndarray, values: np.ndarray, window: Window, step: int) -> None:
    picked = values[:, -window.row % step :: step, -window.column % step :: step]
    top, left = -(-window.row // step), -(-window.column // step)
    preview[:, top : top + picked.shape[1], left : left + picked.shape[2]] = picked
