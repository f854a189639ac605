"""A scene's reflectance, ratios, vegetation indices and terrain, as one GeoTIFF."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from pyspark.sql import SparkSession

from lakemine.engine.compute import Compute
from lakemine.forest.files import Reader, Window
from lakemine.forest.geotiffs import GeoTiff, claim_raster
from lakemine.forest.mapping import Map, make_map
from lakemine.forest.scenes import Scene
from lakemine.forest.spectral import BANDS, INDICES, with_indices

OWNER = "forest indices"


@dataclass(frozen=True)
class Indices:
    map: Map
    summary: pd.DataFrame
    """A row for each band of the GeoTIFF."""


def compute_indices(
    spark: SparkSession,
    scene: Scene,
    path: str,
    *,
    overwrite: bool = False,
    compute: Compute | None = None,
) -> Indices:
    names = [*BANDS, *INDICES, *scene.columns[len(BANDS) :]]
    target = GeoTiff(claim_raster(path, OWNER, overwrite, scene.files), OWNER, names)
    made = make_map(spark, scene.grid, partial(paint_indices, scene), target, compute)
    means, squares = made.sums.reshape(2, -1) / made.pixels
    summary = {
        "band": range(1, len(names) + 1),
        "name": names,
        "mean": means,
        "deviation": np.sqrt(np.maximum(squares - means**2, 0)),
    }
    return Indices(made, pd.DataFrame(summary))


def paint_indices(scene: Scene, reader: Reader, window: Window) -> tuple[np.ndarray, np.ndarray]:
    values = np.stack([*with_indices(scene.read(reader, window)).values()])
    has_data = ~np.isnan(values[0])
    known = (band[has_data].astype(np.float64) for band in values)
    return values, np.array([(band.sum(), np.square(band).sum()) for band in known]).T.ravel()
