"""Test rows that come as a table of their own."""

from collections.abc import Sequence
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from lakemine.engine.frames import column, fingerprint
from lakemine.errors import DataError
from lakemine.learners.folds import FOLD, TEST
from lakemine.learners.labels import Labels
from lakemine.learners.splits import Split
from lakemine.tables.columns import find_column, is_unlabelled, match_column


def under_same_names(other: DataFrame, names: Sequence[str | None]) -> DataFrame:
    """A second table, whose columns may differ in case. The first name must be among them."""
    wanted = [name for name in names if name is not None]
    first = other.columns[0] if len(other.columns) == 1 else find_column(other.columns, wanted[0])
    renamed = {match_column(other.columns, name): name for name in wanted} | {first: wanted[0]}
    return other.toDF(*(renamed.get(name, name) for name in other.columns))


def given_rows(rows: DataFrame, label: str) -> Split:
    """All held out. Only rows of known classes can settle a contest."""
    rule: dict[str, Any] | None = None
    if label in rows.columns:
        rule = {"test rows": fingerprint(rows)}
    return Split(rows.withColumn(FOLD, F.lit(TEST)), rule)


def refuse_new_classes(rows: DataFrame, labels: Labels) -> None:
    unknown = rows.where(labels.index().isNull() & ~is_unlabelled(labels.name))
    if found := unknown.select(column(labels.name)).take(1):
        known = ", ".join(str(value) for value in labels.classes.to_pylist()[:10])
        raise DataError(f"'{found[0][0]}' is not among the training classes, which are {known}.")
