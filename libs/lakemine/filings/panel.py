"""One row for each firm and year: from parsed filings, and from tables about the firms."""

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from lakemine.engine.frames import column
from lakemine.errors import DataError
from lakemine.tables.columns import as_id, as_year, find_column, match_column

FIRM_NAMES = ("firm", "cik", "ticker")
SIZE_NAMES = ("size", "market_cap")
_ITEM_COLUMNS = {"file", "cik", "year", "item", "text", "status"}


@dataclass(frozen=True)
class Panel:
    frame: DataFrame
    firm: str
    text: str
    year: str | None
    size: str | None


def is_parsed(frame: DataFrame) -> bool:
    return set(frame.columns) >= _ITEM_COLUMNS


def make_panel(
    filings: DataFrame,
    firm: str | int | None = None,
    text: str | int | None = None,
    year: str | None = None,
    size: str | None = None,
    firms: Sequence[DataFrame] = (),
) -> Panel:
    """A column that is not named is looked for under its usual names."""
    frame = latest_businesses(filings) if is_parsed(filings) else filings
    firm = named_or_usual(frame, firm, FIRM_NAMES) or find_column(frame.columns, "firm")
    text = find_column(frame.columns, text or "text")
    year = named_or_usual(frame, year, ["year"])
    for table in firms:
        frame = join_firms(frame, firm, year, table)
    return Panel(frame, firm, text, year, named_or_usual(frame, size, SIZE_NAMES))


def named_or_usual(frame: DataFrame, named: str | int | None, usual: Sequence[str]) -> str | None:
    if named is not None:
        return find_column(frame.columns, named)
    return next(filter(None, (match_column(frame.columns, name) for name in usual)), None)


def latest_businesses(items: DataFrame) -> DataFrame:
    """Each firm's latest Item 1 of each year, among those that are ok."""
    # Where no date of filing is known, an amendment still comes after what it amends.
    order = {
        "filed": F.col("filed"),
        "period": F.col("period"),
        "form": F.col("form").contains("/A"),
    }
    known = [key.desc() for name, key in order.items() if name in items.columns]
    latest = Window.partitionBy("cik", "year").orderBy(*known, F.desc("file"))
    good = items.where((F.col("item").cast("string") == "1") & (F.col("status") == "ok"))
    placed = good.withColumn("item", F.row_number().over(latest)).where("item = 1")
    return placed.drop("item", "status", "title", "note", "version")


def firm_key(frame: DataFrame, name: str, is_cik: bool) -> Column:
    """For joins. A CIK is a number, which EDGAR writes both with and without leading zeros."""
    key = F.trim(as_id(frame, name, "string"))
    return F.regexp_replace(key, r"^0+(?=\d+$)", "") if is_cik else key


def join_firms(
    frame: DataFrame, firm: str, year: str | None, table: DataFrame, also: str = "firm"
) -> DataFrame:
    """Adds the table's columns, by firm and any year. Where both have a value, the table's wins."""
    own_firm = named_or_usual(table, None, [firm, also, *FIRM_NAMES]) or table.columns[0]
    own_year = year and named_or_usual(table, None, [year, "year"])
    is_cik = "cik" in (firm.lower(), own_firm.lower())
    added = [name for name in table.columns if name not in (own_firm, own_year)]
    keys = {"lakemine_firm": firm_key(table, own_firm, is_cik)}
    same = F.col("lakemine_firm") == firm_key(frame, firm, is_cik)
    if year and own_year:
        keys["lakemine_year"] = as_year(own_year)
        same &= F.col("lakemine_year") == as_year(year)
    values = [column(name).alias(f"lakemine_{place}") for place, name in enumerate(added)]
    side = table.select(*(key.alias(name) for name, key in keys.items()), *values)
    side = side.dropna(subset=list(keys)).distinct()
    if twice := side.groupBy(*keys).count().where("count > 1").take(1):
        raise DataError(
            f"A table of firms has differing rows for {' in '.join(map(str, twice[0][:-1]))}. "
            "Keep one row for each firm, or for each firm and year."
        )
    if frame.join(side, same, "semi").isEmpty():
        raise DataError(f"No '{own_firm}' in a table of firms matches the input's '{firm}'.")
    columns = {name: column(name) for name in frame.columns}
    for place, name in enumerate(added):
        value, old = F.col(f"lakemine_{place}"), match_column(frame.columns, name)
        if old is None:
            columns[name] = value
        elif old not in (firm, year):
            kinds = {frame.schema[old].dataType, table.schema[name].dataType}
            both = [value, column(old)]
            if len(kinds) > 1:
                both = [as_id(side, f"lakemine_{place}", "string"), as_id(frame, old, "string")]
            columns[old] = F.coalesce(*both)
    return frame.join(side, same, "left").select([v.alias(name) for name, v in columns.items()])
