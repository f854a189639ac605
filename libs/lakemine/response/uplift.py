"""An experiment's arms, and how well a model finds those whom a treatment moves."""

import re

import numpy as np
import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from lakemine.engine.frames import column, to_arrow
from lakemine.errors import DataError, SettingsError
from lakemine.learners.labels import Labels, survey_labels
from lakemine.learners.spellings import label_key
from lakemine.response.model import UpliftModel

MOST_ARMS = 10
_FEWEST_ROWS_AN_ARM = 30
_UNTREATED = re.compile(r"control|hold-?out|none|untreated|false|n|no|no[ _-].*|0|0\.0")
_STEPS = 20
QINI_COLUMNS = ["treatment", "share_contacted", "extra_responders", "uplift", "qini"]


def find_arms(customers: DataFrame, treatment: str | None, control: str | None) -> Labels | None:
    """The treatment's values, the control first."""
    if treatment is None:
        if control is not None:
            raise SettingsError("--control needs the --treatment column.")
        return None
    arms = survey_labels(customers, treatment)
    keys = [spellings[0] for spellings in arms.spellings]
    if len(keys) > MOST_ARMS or min(arms.counts) < _FEWEST_ROWS_AN_ARM:
        raise DataError(
            f"'{treatment}' may have up to {MOST_ARMS} values, each in {_FEWEST_ROWS_AN_ARM} "
            f"rows or more. It has {len(keys)}, and the rarest, '{keys[np.argmin(arms.counts)]}', "
            f"is in {min(arms.counts)}."
        )
    untreated = [
        spellings[0]
        for spellings in arms.spellings
        if (
            label_key(control) in spellings
            if control
            else any(map(_UNTREATED.fullmatch, spellings))
        )
    ]
    if len(untreated) != 1:
        raise DataError(
            f"Name the value of '{treatment}' that means no treatment with --control. "
            f"Its values are {', '.join(keys)}."
        )
    order = sorted(range(len(keys)), key=lambda index: keys[index] != untreated[0])
    counts = [arms.counts[index] for index in order]
    return Labels(
        treatment, arms.classes.take(order), [arms.spellings[index] for index in order], counts
    )


def qini_curves(rows: DataFrame, model: UpliftModel, arm: Column, outcome: Column) -> pd.DataFrame:
    """Each treatment against the control, going down the rows by its predicted uplift.

    `extra_responders` is the treated rows' responders, less the control's scaled to their number.
    `qini` is the area so far between that and a random order's, for each treated row.
    """
    curves = [pd.DataFrame(columns=QINI_COLUMNS)]
    for index, name in enumerate(model.uplift_columns, 1):
        treated = (arm == index).cast("long")
        sums = map(F.sum, (treated, 1 - treated, treated * outcome, (1 - treated) * outcome))
        groups = rows.where(arm.isin(0, index)).groupBy(F.round(column(name), 5).alias("uplift"))
        table = to_arrow(groups.agg(*sums)).sort_by([("uplift", "descending")])
        totals = np.array([np.append(0, np.cumsum(values)) for values in table.columns[1:]])
        if totals[:2, -1].all():
            curves.append(_curve(totals).assign(treatment=model.arms[index]))
    return pd.concat(curves[1:] or curves, ignore_index=True)[QINI_COLUMNS]


def _curve(totals: np.ndarray) -> pd.DataFrame:
    shares, reached = np.linspace(0, 1, _STEPS + 1), totals[0] + totals[1]
    treated, untreated, yes, yes_anyway = (
        np.interp(shares * reached[-1], reached, t) for t in totals
    )
    extra = yes - yes_anyway * treated / np.maximum(untreated, 1)
    lead = (extra - shares * extra[-1]) / treated[-1]
    return pd.DataFrame(
        {
            "share_contacted": shares,
            "extra_responders": extra,
            "uplift": extra / np.maximum(treated, 1),
            "qini": (np.cumsum(lead) - lead / 2) / _STEPS,
        }
    )


def qini_metrics(curves: pd.DataFrame) -> dict[str, float]:
    """Means over the treatments."""
    at = curves.groupby(curves["share_contacted"].round(2))[["uplift", "qini"]].mean()
    return {
        "qini": float(at["qini"][1.0]),
        "baseline_qini": 0.0,
        "uplift_in_top_30": float(at["uplift"][0.3]),
        "baseline_uplift_in_top_30": float(at["uplift"][1.0]),
    }
