"""Land cover: a classifier learnt from labelled polygons, and its map."""

import json
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from matplotlib import color_sequences, colors
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import Window as Rows
from pyspark.sql import functions as F

from lakemine.engine.compute import Compute
from lakemine.engine.frames import to_arrow
from lakemine.errors import DataError, require_positive
from lakemine.forest.files import Reader, Window
from lakemine.forest.fitting import BASELINE, VALUES
from lakemine.forest.geotiffs import CLASSES_TAG, GeoTiff, claim_raster
from lakemine.forest.labels import PIXELS, with_pixels
from lakemine.forest.mapping import Map, make_map
from lakemine.forest.model import CoverModel
from lakemine.forest.painting import predicted, suited
from lakemine.forest.scenes import Scene
from lakemine.forest.validation import PLACE, block_of, by_place, shown, validate
from lakemine.learners.folds import ID, LABEL
from lakemine.learners.labels import MOST_CLASSES
from lakemine.tracking.contest import Contest
from lakemine.tracking.model import Model

OWNER = "forest cover"
_EXPECTED_COLOURS = {
    "forest": "#2e7d43",
    "water": "#2f6fb2",
    "urban": "#b23a48",
    "cleared": "#e6c27a",
}


@dataclass(frozen=True)
class TrainedCover:
    model: CoverModel
    """Trained on every polygon."""
    predictions: DataFrame
    """The labelled pixels, each classed by a model that had not seen its polygon or block."""
    confusion: pd.DataFrame
    """Their counts, with a row for each true class and a column for each predicted one."""
    metrics: dict[str, float]
    contest: Contest
    notes: list[str]


@dataclass(frozen=True)
class Cover:
    map: Map
    areas: pd.DataFrame
    """Each class's code, colour, pixels, hectares and share."""


def train_cover(
    polygons: DataFrame,
    scene: Scene,
    *,
    method: str = "forest",
    folds: int = 5,
    block: float | None = None,
    seed: int = 0,
    compute: Compute | None = None,
) -> TrainedCover:
    """`polygons` come from `read_polygons`. `block` holds out squares of that many metres."""
    require_positive(block=block)
    compute = compute or Compute()
    if PIXELS not in polygons.columns:
        polygons = with_pixels(polygons, scene, compute)
    covering = polygons.where(F.col(PIXELS) > 0).groupBy("class")
    found = covering.agg(F.count("*"), F.sum(PIXELS)).collect()
    counts = {name: count for name, count, _ in found}
    if None in counts or not 2 <= len(counts) <= MOST_CLASSES:
        raise DataError(
            f"Every polygon needs a class, and 2 to {MOST_CLASSES} classes must cover pixels of "
            f"the scene, but the classes are: {', '.join(map(str, [*counts][:10])) or 'none'}."
        )
    classes = sorted(counts)
    names, x, y = F.array(*map(F.lit, classes)), F.col("x"), F.col("y")
    pixels = _distinct_pixels(polygons, scene).withColumns(
        {
            ID: F.concat_ws(",", x, y),
            PLACE: block_of(x, y, block / scene.grid.metres) if block else F.col("polygon"),
            LABEL: _place_in(names, F.col("class")).cast("byte"),
        }
    )
    validated = validate(pixels, scene.columns, True, method, len(classes), folds, seed, compute)
    rows, best = validated.rows, F.array_max(VALUES)
    guess = _place_in(F.col(VALUES), best)
    cells = rows.groupBy(LABEL, guess.alias("guess"), BASELINE).count()
    confusion, metrics = _agreement(to_arrow(cells).to_pandas(), classes)
    right = by_place(rows, (guess == F.col(LABEL)).cast("int"))
    rule = {"validation": block or "polygon", "classes": classes}
    lone = [name for name in classes if counts[name] == 1 and not block]
    notes = [f"'{name}' has one polygon, so validation can never get it right." for name in lone]
    if lost := int(sum(row[2] for row in found) - metrics["labelled_pixels"]):
        notes.append(f"{lost:,} pixels were dropped, as repeats or for having two classes.")
    return TrainedCover(
        CoverModel(scene.columns, True, validated.blend, classes),
        shown(rows, prediction=names[guess], probability=best),
        confusion,
        metrics,
        Contest("accuracy", rule, before_refit=right),
        notes + validated.notes,
    )


def map_cover(
    spark: SparkSession,
    scene: Scene,
    model: Model,
    path: str,
    *,
    overwrite: bool = False,
    compute: Compute | None = None,
) -> Cover:
    """Writes each pixel's class, as a code from 1 in the order of the model's classes."""
    model = suited(model, CoverModel, scene)
    classes, colours = model.classes, _colours(model.classes)
    path = claim_raster(path, OWNER, overwrite, scene.files)
    target = GeoTiff(path, OWNER, ["cover"], colours, {CLASSES_TAG: json.dumps(classes)})
    made = make_map(spark, scene.grid, partial(paint_cover, scene, model), target, compute)
    areas = {
        "code": range(1, len(classes) + 1),
        "class": classes,
        "colour": colours,
        "pixels": made.sums.astype(int),
        "hectares": made.sums * scene.grid.hectares,
        "share": made.sums / made.pixels,
    }
    return Cover(made, pd.DataFrame(areas))


def paint_cover(
    scene: Scene, model: CoverModel, reader: Reader, window: Window
) -> tuple[np.ndarray, np.ndarray]:
    codes = np.nan_to_num(predicted(model, "code", scene.read(reader, window))).astype(np.uint8)
    return codes[None], np.bincount(codes.ravel(), None, len(model.classes) + 1)[1:]


def _place_in(values: Column, wanted: Column) -> Column:
    """From 0. Spark 3.5's own wrapper looks only for a constant."""
    return F.call_function("array_position", values, wanted).cast("int") - 1


def _distinct_pixels(polygons: DataFrame, scene: Scene) -> DataFrame:
    """Where polygons overlap, a pixel counts once, and not at all if their classes differ."""
    pixels = polygons.select("polygon", "class", F.inline(F.arrays_zip("x", "y", *scene.columns)))
    same = Rows.partitionBy("x", "y")
    agreed = F.min("class").over(same) == F.max("class").over(same)
    kept = agreed & (F.col("polygon") == F.min("polygon").over(same))
    return pixels.withColumn("kept", kept).where("kept").drop("kept")


def _agreement(cells: pd.DataFrame, classes: list[str]) -> tuple[pd.DataFrame, dict[str, float]]:
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, (cells[LABEL], cells["guess"]), cells["count"])
    shares = counts / counts.sum()
    by_chance = shares.sum(axis=0) @ shares.sum(axis=1)
    metrics = {
        "accuracy": np.trace(shares),
        "baseline_accuracy": cells["count"][cells[LABEL] == cells[BASELINE]].sum() / counts.sum(),
        "kappa": (np.trace(shares) - by_chance) / (1 - by_chance),
        "labelled_pixels": counts.sum(),
    }
    return pd.DataFrame(counts, classes, classes), {n: float(v) for n, v in metrics.items()}


def _colours(classes: list[str]) -> list[str]:
    # Without the greens and blues, which a reader would take for forest and water.
    others = [
        colors.to_hex(color_sequences["tab20"][n]) for n in (2, 8, 10, 12, 16, 3, 9, 11, 7, 14)
    ]
    return [
        _EXPECTED_COLOURS.get(name.casefold(), others[place % len(others)])
        for place, name in enumerate(classes)
    ]
