"""Carbon stock: a regression learnt from field plots, and its map."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from lakemine.engine.compute import Compute
from lakemine.errors import DataError, SettingsError, require_positive
from lakemine.forest.files import Grid, Reader, Window
from lakemine.forest.fitting import BASELINE, VALUES
from lakemine.forest.geotiffs import GeoTiff, claim_raster
from lakemine.forest.mapping import Map, make_map
from lakemine.forest.masks import ForestMask
from lakemine.forest.model import CarbonModel
from lakemine.forest.painting import predicted, suited
from lakemine.forest.plots import EAST, NORTH, Stock, located
from lakemine.forest.scenes import Scene
from lakemine.forest.validation import PLACE, block_of, by_place, shown, validate
from lakemine.learners.folds import ID, LABEL
from lakemine.learners.interface import REGRESSION
from lakemine.tables import screening
from lakemine.tables.columns import find_column
from lakemine.tracking.contest import Contest
from lakemine.tracking.model import Model

OWNER = "forest carbon"
OFF_THE_SCENE = "the plot is off the scene or on a pixel with no data (check --x, --y and --crs)"
_FEWEST_PLOTS = 20
_BLOCKS_A_SIDE = 8


@dataclass(frozen=True)
class TrainedCarbon:
    model: CarbonModel
    """Trained on every plot."""
    predictions: DataFrame
    """The plots with their `carbon`, each predicted by a model that had not seen its block."""
    metrics: dict[str, float]
    contest: Contest
    notes: list[str]


@dataclass(frozen=True)
class Carbon:
    map: Map
    totals: dict[str, float]
    """Of the forest, or of all land where no cover was given."""


def plot_rules(
    plots: DataFrame, stock: Stock, x: str, y: str, columns: Sequence[str]
) -> screening.Rules:
    """For `located` plots. With no `columns`, a scene's pixels stand in for them."""
    rules = stock.rules(plots)
    for name in (x, y, *columns):
        rules |= screening.numeric(plots, find_column(plots.columns, name))
    return rules if columns else rules | {OFF_THE_SCENE: F.col("red").isNull()}


def train_carbon(
    plots: DataFrame,
    stock: Stock,
    scene: Scene | None = None,
    *,
    x: str = "x",
    y: str = "y",
    crs: str | None = None,
    columns: Sequence[str] = (),
    method: str = "forest",
    folds: int = 5,
    block: float | None = None,
    seed: int = 0,
    compute: Compute | None = None,
) -> TrainedCarbon:
    """From the scene's pixel under each plot, or else from the plots' own `columns`.

    Squares of `block` metres are held out: by default an eighth of the plots' extent.
    """
    require_positive(block=block)
    if (scene is None) != bool(columns):
        raise SettingsError("Give either a scene or the plots' own columns.")
    compute = compute or Compute()
    if EAST not in plots.columns:
        plots = located(plots, x, y, scene, crs, compute)
    screening.refuse_broken(plots, plot_rules(plots, stock, x, y, columns))
    columns = scene.columns if scene else [find_column(plots.columns, n) for n in columns]
    plots = plots.withColumn(LABEL, stock.tonnes(plots))
    extents = (F.max(name) - F.min(name) for name in (EAST, NORTH))
    count, extent, spread = plots.agg(F.count("*"), F.greatest(*extents), F.std(LABEL)).collect()[0]
    if count < _FEWEST_PLOTS or not extent or not spread:
        raise DataError(
            f"There are {count} plots, but {_FEWEST_PLOTS} are needed, in different places and "
            "with different amounts of carbon."
        )
    block = block or float(f"{extent / _BLOCKS_A_SIDE:.2g}")
    rows = plots.withColumns(
        {
            ID: F.monotonically_increasing_id().cast("string"),
            PLACE: block_of(F.col(EAST), F.col(NORTH), block),
        }
    )
    validated = validate(rows, columns, bool(scene), method, REGRESSION, folds, seed, compute)
    rows, guess, truth = validated.rows, F.greatest(F.col(VALUES)[0], F.lit(0.0)), F.col(LABEL)
    measures = {
        "r2": 1 - F.avg((guess - truth) ** 2) / F.var_pop(truth),
        "bias": F.avg(guess - truth),
    }
    for prefix, error in (("", guess - truth), ("baseline_", F.col(BASELINE) - truth)):
        measures |= {f"{prefix}rmse": F.avg(error**2) ** 0.5, f"{prefix}mae": F.avg(F.abs(error))}
    measures["mean_plot_carbon"] = F.avg(truth)
    metrics = dict(zip(measures, rows.agg(*measures.values()).collect()[0], strict=True))
    errors = by_place(rows, F.abs(guess - truth))
    notes = [f"Validated on {errors.rows} blocks with sides of {block:,g} m.", *validated.notes]
    if metrics["rmse"] >= metrics["baseline_rmse"]:
        notes.insert(0, "The model does no better than the plots' mean, so do not rely on it.")
    if stock.carbon and find_column(plots.columns, stock.carbon).casefold() == "carbon":
        rows = rows.drop("carbon")  # Or the same amounts would stand beside it as `input_carbon`.
    return TrainedCarbon(
        CarbonModel(columns, bool(scene), validated.blend),
        shown(rows, carbon=truth, prediction=guess),
        metrics,
        Contest("mae", {"block": block, "stock": vars(stock)}, False, before_refit=errors),
        notes,
    )


def map_carbon(
    spark: SparkSession,
    scene: Scene,
    model: Model,
    path: str,
    *,
    cover: str | None = None,
    forest: Sequence[str] = ("forest",),
    overwrite: bool = False,
    compute: Compute | None = None,
) -> Carbon:
    """Writes tonnes of carbon a hectare. With a `cover` map, land that is not `forest` has none."""
    model = suited(model, CarbonModel, scene)
    mask = ForestMask.of(cover, forest) if cover else None
    files = [*scene.files, mask.path] if mask else scene.files
    target = GeoTiff(claim_raster(path, OWNER, overwrite, files), OWNER, ["carbon"])
    paint = partial(paint_carbon, scene, model, mask)
    made = make_map(spark, Grid.of(*files), paint, target, compute)
    hectares, tonnes = (made.sums * scene.grid.hectares).tolist()
    per_hectare = tonnes / hectares if hectares else 0.0
    return Carbon(made, {"hectares": hectares, "tonnes": tonnes, "tonnes_per_hectare": per_hectare})


def paint_carbon(
    scene: Scene, model: CarbonModel, mask: ForestMask | None, reader: Reader, window: Window
) -> tuple[np.ndarray, np.ndarray]:
    carbon = predicted(model, "prediction", scene.read(reader, window))
    counted = mask.read(reader, window) if mask else np.ones_like(carbon)
    carbon *= counted
    return carbon[None], np.array(
        [counted[~np.isnan(carbon)].sum(), np.nansum(carbon, dtype=float)]
    )
