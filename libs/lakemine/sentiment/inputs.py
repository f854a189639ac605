"""DataFrames of posts, as the workers take them."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from lakemine.language.columns import TextColumns
from lakemine.language.detection import full_text
from lakemine.language.sparse_logit import UNLABELLED
from lakemine.learners.folds import FOLD, TRAIN
from lakemine.learners.given import under_same_names
from lakemine.learners.splits import Split, split_by_hash
from lakemine.sentiment.domains import TARGET


def split_posts(posts: DataFrame, columns: TextColumns, test: float, seed: int) -> Split:
    """Copies of a text and its title share their fold."""
    return split_by_hash(posts, [*filter(None, [columns.text, columns.title])], test, seed)


def with_unlabelled(rows: DataFrame, texts: DataFrame | None, columns: TextColumns) -> DataFrame:
    if texts is None:
        return rows
    return rows.union(worker_rows(under_same_names(texts, [columns.text, columns.title]), columns))


def worker_rows(
    frame: DataFrame,
    columns: TextColumns,
    label: Column | None = None,
    domain: Column | None = None,
) -> DataFrame:
    """With no `label`, these are texts of the target."""
    text = full_text(frame, columns)
    if domain is None:
        domain = F.lit(TARGET if label is None else 0)
    return frame.select(
        text.alias("text"),
        (F.lit(UNLABELLED) if label is None else label).cast("byte").alias("label"),
        (F.lit(TRAIN) if label is None else F.col(FOLD)).cast("byte").alias(FOLD),
        domain.cast("int").alias("domain"),
        F.xxhash64(text).alias("hash"),
    )
