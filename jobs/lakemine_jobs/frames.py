"""Small pandas results, as tables to write and as listings to show."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lakemine.reports.content import Listing

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import DataFrame

    from lakemine_jobs.context import Context


def listing(title: str, rows: pd.DataFrame) -> Listing:
    cells = rows.astype(object).where(rows.notna(), None)
    return Listing(title, [name.replace("_", " ") for name in rows], cells.to_numpy().tolist())


def in_spark(context: Context, rows: pd.DataFrame) -> DataFrame:
    import pyarrow as pa

    from lakemine.engine.frames import from_arrow

    return from_arrow(context.spark, pa.Table.from_pandas(rows, preserve_index=False))
