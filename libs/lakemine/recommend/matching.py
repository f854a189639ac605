"""Recommending from customers' stated needs, where there is no history."""

from dataclasses import dataclass

import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from lakemine.engine.compute import Compute
from lakemine.engine.frames import column, to_arrow
from lakemine.errors import DataError, require_positive
from lakemine.recommend.matcher import NeedsMatcher
from lakemine.recommend.training import recommendation_rows
from lakemine.tables.columns import as_ids, find_column
from lakemine.tracking.scoring import score

MOST_PRODUCTS = 500_000


@dataclass(frozen=True)
class Matches:
    model: NeedsMatcher
    recommendations: DataFrame
    """user, item, rank, score, source and reasons, the needs that the product meets."""
    unmet: DataFrame
    """user and relax, for each customer whom nothing fits."""
    metrics: dict[str, float]


def match_needs(
    products: DataFrame,
    needs: DataFrame,
    item: str | int = 1,
    *,
    top: int = 10,
    compute: Compute | None = None,
) -> Matches:
    """`needs` has a customer's id first, then the column `must` and, optionally, `prefer`."""
    require_positive(top=top)
    compute, item = compute or Compute(), find_column(products.columns, item)
    texts = [column(name).cast("string") for name in products.columns]
    ids, *values = (
        to_arrow(
            products.select(*as_ids(products, item), *texts)
            .toDF("item", *map(str, range(len(texts))))
            .limit(MOST_PRODUCTS + 1)
        )
        .sort_by("item")
        .columns
    )
    if not 0 < len(ids) <= MOST_PRODUCTS:
        raise DataError(f"There must be from 1 to {MOST_PRODUCTS:,} products.")
    if pc.count_distinct(ids).as_py() < len(ids):
        raise DataError(
            f"Each product needs a '{item}' of its own, but some are empty or repeated."
        )
    model = NeedsMatcher(
        ids.combine_chunks(), products.columns, [v.combine_chunks() for v in values], top
    )
    customers = needs.withColumnRenamed(needs.columns[0], "user")
    answers = compute.scratch.cache(score(model, customers, compute))
    unmet = answers.where(F.col("relax").isNotNull()).select("user", "relax")
    asked, failed = answers.agg(F.count("*"), F.count("relax")).collect()[0]
    metrics = {"items": len(ids), "users": asked, "unmet": failed}
    return Matches(model, recommendation_rows(answers), unmet, metrics)
