"""Which labelled texts are learnt from, which are held out, and how two models are compared."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from lakemine.engine.compute import Compute
from lakemine.engine.frames import column
from lakemine.errors import SettingsError
from lakemine.language.columns import TextColumns
from lakemine.learners.folds import FOLD, TEST
from lakemine.learners.given import given_rows, under_same_names
from lakemine.learners.splits import Split
from lakemine.tables.columns import find_column
from lakemine.text.inputs import Mined, Source, is_empty, split_texts
from lakemine.tracking.contest import Contest
from lakemine.tracking.scoring import score

Test = float | DataFrame
"""A share to hold out, or the rows to score on."""
_TRUTH = "lakemine_truth"
_ROWS_COMPARED = 5000


@dataclass(frozen=True)
class Folds:
    columns: TextColumns
    label: str | None
    own: Split
    given: Split | None
    """The test rows, where they came as a table of their own."""

    @classmethod
    def of(
        cls,
        frame: DataFrame,
        columns: TextColumns,
        label: str | None,
        test: Test,
        seed: int,
        *also: str,
    ) -> "Folds":
        if label in (columns.text, columns.title) and label is not None:
            raise SettingsError(f"The text and the label are both the column '{label}'.")
        if isinstance(test, int | float):
            return cls(columns, label, split_texts(frame, columns, test, seed), None)
        test = under_same_names(test, [columns.text, columns.title, label, *also])
        for name in filter(None, (label, *also)):
            find_column(test.columns, name)
        own = split_texts(frame, columns, 0, seed)
        return cls(columns, label, own, given_rows(test, label or ""))

    @property
    def scored(self) -> Split:
        return self.given or self.own

    def holding_out(self, unfit: Column) -> "Folds":
        """Rows that cannot be learnt from are still answered."""
        fold = F.when(unfit, TEST).otherwise(F.col(FOLD))
        return replace(self, own=replace(self.own, frame=self.own.frame.withColumn(FOLD, fold)))

    def rows(self, **made: Callable[[DataFrame], Column]) -> DataFrame:
        def rows_of(frame: DataFrame) -> DataFrame:
            others = {name: make(frame) for name, make in made.items()}
            return Source(frame, self.columns, None).rows(**others)

        rows = rows_of(self.own.frame)
        return rows if self.given is None else rows.union(rows_of(self.given.frame))

    def contest(self, truth: Callable[[DataFrame], Column], answer: str = "prediction") -> Contest:
        """By each row's F1 between the true labels and those given, which for one is accuracy."""
        split = self.scored
        labelled = split.frame.withColumn(_TRUTH, truth(split.frame)).where(
            ~is_empty(F.col(_TRUTH))
        )
        return Contest(
            "agreement",
            split.rule and split.rule | {"label": self.label, "answer": answer},
            rows=lambda _: replace(split, frame=labelled).sample(_ROWS_COMPARED),
            measure=partial(_agreement, answer=answer),
        )

    def trained(
        self, work: Any, rows: DataFrame, contest: Contest, compute: Compute | None
    ) -> Mined:
        compute = compute or Compute()
        fitted, _ = compute.spread(rows, work, ["hash"])
        held_out = self.scored.held_out
        if self.given is not None and not (unlabelled := self.own.held_out).isEmpty():
            # Of their columns, those that the test table has under another type are left out.
            kinds = dict(held_out.dtypes)
            alike = [
                column(name) for name, kind in unlabelled.dtypes if kinds.get(name, kind) == kind
            ]
            held_out = held_out.unionByName(unlabelled.select(alike), allowMissingColumns=True)
        return Mined.of(fitted, score(fitted.model, held_out, compute), contest)


def _agreement(model: Any, rows: pa.Table, answer: str) -> np.ndarray:
    def labels(value: Any) -> set[str]:
        values = value if isinstance(value, list) else [value]
        return {str(v).strip().lower() for v in values if v is not None}

    pairs = zip(
        model.predict_arrow(rows)[answer].to_pylist(), rows[_TRUTH].to_pylist(), strict=True
    )
    sets = ((labels(given), labels(true)) for given, true in pairs)
    return np.array([2 * len(given & true) / (len(given) + len(true)) for given, true in sets])
