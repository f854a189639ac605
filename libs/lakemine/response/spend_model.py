"""The model of what customers will spend, as it is stored and served."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from lakemine.learners.blend import Blend
from lakemine.learners.drift import Drift, Profile
from lakemine.tracking.model import Model, numbers_of

FEATURES = ["recency", "frequency", "monetary", "mean_purchase", "tenure", "spent_lately"]
RATINGS = 4
"""Of those who buy, from the largest amounts to the smallest. The fifth is of those who do not."""


@dataclass(frozen=True)
class SpendModel(Model):
    cuts: np.ndarray
    """The amounts that part the ratings, rising."""
    rater: Blend
    whole: Blend
    """LMW: one regression of the amount's logarithm, over all who bought."""
    separate: list[Blend]
    """LMS: one for each rating."""
    mean_ratios: np.ndarray
    """For each rating, what turns a typical amount into a mean one."""
    profile: Profile
    history: int
    """The days of transactions that it looks back on."""
    days: int
    """The days that it predicts."""

    @property
    def inputs(self) -> pa.Schema:
        return self.rater.encoder.inputs

    @property
    def outputs(self) -> pa.Schema:
        amounts = ["amount_lmw", "amount_lms", *(f"amount_if_{r + 1}" for r in range(RATINGS))]
        return pa.schema(
            dict.fromkeys(["prediction", "probability"], pa.float64())
            | {"rating_if_buying": pa.int32()}
            | dict.fromkeys(amounts, pa.float64())
        )

    @property
    def packages(self) -> list[str]:
        return sorted({*self.rater.packages, *self.whole.packages})

    def drift(self, rows: pa.Table) -> list[Drift]:
        return self.profile.drift(on_log_scale(rows), self.rater.encoder)

    def _predict(self, table: pa.Table) -> list[Any]:
        codes = self.rater.encoder.codes(on_log_scale(table))
        chances = self.rater.probabilities(codes)[:, :RATINGS]
        whole, *separate = (np.exp(b.margins(codes)[:, 0]) for b in (self.whole, *self.separate))
        amounts = np.column_stack(separate)
        # Ratings are ordered, so the median one errs least. The likeliest is often an extreme.
        rating = (chances.cumsum(axis=1) < chances.sum(axis=1, keepdims=True) / 2).sum(axis=1)
        expected = (chances * amounts) @ self.mean_ratios
        by_rating = amounts[np.arange(len(codes)), rating]
        return [expected, chances.sum(axis=1), rating + 1, whole, by_rating, *separate]


def on_log_scale(table: pa.Table) -> pa.Table:
    """Counts and amounts have long tails, which a kernel's distances would be lost in."""
    return pa.table({n: np.log1p(np.maximum(numbers_of(table[n], n), 0)) for n in FEATURES})


def ratings_of(spent: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """From 0, so that RATINGS stands for no purchase."""
    return np.where(spent > 0, RATINGS - 1 - np.searchsorted(cuts, spent), RATINGS).astype(np.int8)
