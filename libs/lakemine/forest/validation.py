"""Holding out whole places, since neighbours are too alike to test each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from lakemine.engine.compute import Compute
from lakemine.engine.frames import column
from lakemine.errors import SettingsError
from lakemine.forest.fitting import ANSWERS, FEWEST_FOLDS, cross_validate
from lakemine.learners.blend import Blend
from lakemine.learners.folds import ID, LABEL, PART
from lakemine.tracking.contest import Estimate
from lakemine.tracking.scoring import make_room

PLACE = "lakemine_place"
"""The polygon or the block."""
METHODS = ("forest", "svm")


@dataclass(frozen=True)
class Validated:
    blend: Blend
    rows: DataFrame
    """With the columns of ANSWERS."""
    notes: list[str]


def block_of(x: Column, y: Column, side: float) -> Column:
    return F.concat_ws(",", F.floor(x / side), F.floor(y / side))


def validate(
    rows: DataFrame,
    columns: Sequence[str],
    derive: bool,
    method: str,
    classes: int,
    folds: int,
    seed: int,
    compute: Compute,
) -> Validated:
    """`rows` have an ID, a PLACE and a LABEL. Places are dealt to the folds class by class."""
    if method not in METHODS or folds < FEWEST_FOLDS:
        raise SettingsError(
            f"The method must be forest or svm, and the folds {FEWEST_FOLDS} or more."
        )
    kinds = rows.groupBy(PLACE, (column(LABEL) if classes else F.lit(False)).alias("kind")).count()
    # Spark's mode would settle a tie by chance.
    places = kinds.groupBy(PLACE).agg(F.max(F.struct("count", "kind"))["kind"].alias("kind"))
    turn = F.row_number().over(Window.orderBy("kind", F.xxhash64(F.lit(seed), PLACE)))
    dealt = places.select(PLACE, (turn % folds).cast("byte").alias(PART))
    rows = compute.scratch.store(rows.join(dealt, PLACE))
    work = partial(cross_validate, columns=columns, derive=derive, method=method, classes=classes)
    (blend, notes), answers = compute.spread(
        rows.select(*map(column, columns), ID, LABEL, PART),
        partial(work, folds=folds, seed=seed),
        [ID],
        ANSWERS,
    )
    return Validated(blend, compute.scratch.store(rows.join(answers, ID)), notes)


def by_place(rows: DataFrame, measure: Column) -> Estimate:
    """The mean over places, each of which is one observation."""
    means = rows.groupBy(PLACE).agg(F.avg(measure).alias("mean"))
    mean = F.col("mean")
    return Estimate.of_sums(*means.agg(F.count("*"), F.sum(mean), F.sum(mean * mean)).collect()[0])


def shown(rows: DataFrame, **added: Column) -> DataFrame:
    """The rows' own columns, their fold, and the answers."""
    added = {"fold": (F.col(PART) + 1).cast("int"), **added}
    own = [name for name in rows.columns if not name.startswith("lakemine_")]
    names = reduce(make_room, added, own)
    kept = [column(old).alias(new) for old, new in zip(own, names, strict=True)]
    return rows.select(*kept, *(value.alias(name) for name, value in added.items()))
