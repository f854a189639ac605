from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic import Field

import lakemine
from lakemine.errors import SettingsError
from lakemine.reports.content import Listing
from lakemine.tables.options import ReadOptions
from lakemine_jobs.settings import TrainingJob

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from lakemine_jobs.context import Context, Outcome


class Match(TrainingJob):
    """Match customers' stated needs to a table of products."""

    words = "recommend match"
    tables = ("recommendations", "unmet")

    item: str = "1"
    """The input's column of product ids."""
    must: str | None = None
    """Hard needs, such as "RAM >= 16GB; Company = Dell|HP; OpSys ~ windows"."""
    prefer: str | None = None
    """Soft needs, each with an optional weight, such as "2 * low Price; Weight <= 1.5kg"."""
    needs: str | None = None
    """Instead, a table with a customer's id first, and the columns must and prefer."""
    top: int = Field(10, ge=1, le=1000)
    """How many products each customer gets."""

    def run(self, context: Context) -> Outcome:
        from lakemine.tables.screening import not_blank
        from lakemine.tracking.contest import Contest
        from lakemine_jobs.context import Outcome

        customers = self._customers(context)
        # Needs name the products' columns, so there has to be a header.
        options = self.read_options(columns=(self.item,), verbatim=(self.item,), uses_all=True)
        table = context.read(self.input, replace(options, header=self.header is not False))
        products = context.usable(table, not_blank(table.find(self.item)))
        result = lakemine.match_needs(
            products, customers, self.item, top=self.top, compute=context.compute
        )
        shown = result.recommendations.drop("source").orderBy("user", "rank").take(30)
        asked, unmet = result.metrics["users"], result.metrics["unmet"]
        advice = result.unmet.take(5) if unmet else []
        rows = [(str(user), str(item), *rest) for user, item, *rest in shown]
        headline = f"Found products that fit for {asked - unmet:,} of {asked:,} customers."
        columns = ["customer", "product", "rank", "score", "needs met"]
        notes = [f"Nothing fits {user}. {relax}" for user, relax in advice]
        if self.needs is None:  # There is one customer, who has no id.
            columns, rows = columns[1:], [row[1:] for row in rows]
            notes = [relax for _, relax in advice]
            best = f"{rows[0][0]} is the best match" if rows else "none meets the needs"
            if len(rows) > 1 and not self.prefer:
                best = "several meet the needs"
                notes.append("They tie, and are in the order of their ids. --prefer ranks them.")
            headline = f"Of {result.metrics['items']:,} products, {best}."
        return Outcome(
            headline,
            {"recommendations": result.recommendations, "unmet": result.unmet},
            result.metrics,
            listings=[Listing("The best matches", columns, rows)] * bool(rows),
            notes=notes,
            trained=(result.model, Contest("none", rule=None)),
        )

    def _customers(self, context: Context) -> DataFrame:
        from pyspark.sql import functions as F

        if (self.needs is None) == (self.must is None and self.prefer is None):
            raise SettingsError("Give either --must and --prefer, or a table of --needs.")
        if self.needs is not None:
            options = ReadOptions(encoding=self.encoding, columns=("must",), verbatim=("1",))
            return context.read(self.needs, options).whole()
        values = {"user": "customer", "must": self.must, "prefer": self.prefer}
        return context.spark.range(1).select(
            [F.lit(v or "").alias(name) for name, v in values.items()]
        )
