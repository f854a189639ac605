"""Scoring predictions against the labels beside them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from lakemine.engine.frames import column
from lakemine.errors import DataError
from lakemine.learners.labels import Labels
from lakemine.learners.metrics import SMALLEST_PROBABILITY, class_metrics
from lakemine.learners.spellings import label_key, spellings_of
from lakemine.sentiment.model import SentimentModel

_BINS = 10


@dataclass(frozen=True)
class Evaluation:
    metrics: dict[str, float]
    confusion: np.ndarray
    """Rows by true class, then predicted class."""
    calibration: list[tuple[float, float]]
    """By tenths: the prediction's mean probability, and how often it is right."""


def evaluate(predictions: DataFrame, truth: Labels, model: SentimentModel) -> Evaluation:
    """The baseline always answers with the classes' shares in `truth.counts`."""
    chances = F.array([column(name) for name in model.probability_columns])
    loss = -F.log(F.greatest(chances[truth.index().cast("int")], F.lit(SMALLEST_PROBABILITY)))
    tenth = F.least(F.floor(F.col("probability") * _BINS), F.lit(_BINS - 1))
    groups = predictions.where(truth.index().isNotNull()).groupBy(
        truth.index(), truth.under("prediction").index(), tenth
    )
    size = len(truth.classes)
    sums = np.zeros((size, size, _BINS, 3))
    for row in groups.agg(F.count("*"), F.sum(loss), F.sum("probability")).collect():
        sums[row[:3]] = row[3:]
    confusion = sums[..., 0].sum(axis=2).astype(np.int64)
    rows = confusion.sum(axis=1)
    if not rows.any():
        return Evaluation({}, confusion, [])
    shares = (np.array(truth.counts) + 0.5) / (sum(truth.counts) + 0.5 * size)
    metrics = beside_commonest(confusion, int(shares.argmax())) | {
        "log_loss": float(sums[..., 1].sum() / rows.sum()),
        "baseline_log_loss": float(-rows @ np.log(shares) / rows.sum()),
    }
    counts, _, stated = sums.sum(axis=(0, 1)).T
    right = np.trace(sums[..., 0])
    points = [(s / n, r / n) for n, s, r in zip(counts, stated, right, strict=True) if n >= 20]
    metrics["calibration_error"] = float(np.abs(stated - right).sum() / rows.sum())
    return Evaluation(metrics | {"held_out_rows": int(rows.sum())}, confusion, points)


def beside_commonest(confusion: np.ndarray, commonest: int) -> dict[str, float]:
    always = np.outer(confusion.sum(axis=1), np.arange(len(confusion)) == commonest)
    baseline = {f"baseline_{name}": value for name, value in class_metrics(always).items()}
    return class_metrics(confusion) | baseline


def commonest_reasons(predictions: DataFrame, top: int = 12) -> dict[str, list[str]]:
    """For each predicted class, the words that most often led its reasons."""
    lead: Column = F.try_element_at("reasons", F.lit(1)).alias("word")
    counted = predictions.groupBy("prediction", lead).count().dropna()
    place = F.row_number().over(Window.partitionBy("prediction").orderBy(F.desc("count"), "word"))
    found: dict[str, list[str]] = {}
    ranked = counted.withColumn("place", place).where(F.col("place") <= top)
    for row in sorted(ranked.collect(), key=lambda row: (row["prediction"], row["place"])):
        found.setdefault(str(row["prediction"]), []).append(row["word"])
    return found


def log_losses(model: SentimentModel, rows: pa.Table, label: str) -> np.ndarray:
    if model.columns.text not in rows.column_names:
        raise DataError(f"it needs the column '{model.columns.text}'")
    classes = [label_key(value) for value in model.classes.to_pylist()]
    truth = [label_key(value) for value in rows[label].to_pylist()]
    same = {key: own[0] for own in spellings_of({*classes, *truth}) for key in own}
    is_true = np.array([same[key] for key in truth], str)[:, None] == [same[k] for k in classes]
    chances = (model.probabilities(rows) * is_true).sum(axis=1)
    return -np.log(np.maximum(chances, SMALLEST_PROBABILITY))
