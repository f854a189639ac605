"""What the response jobs show."""

from __future__ import annotations

from itertools import accumulate
from typing import TYPE_CHECKING

from lakemine.reports.content import Bars, Chart, Line, Lines
from lakemine_jobs.frames import listing

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import DataFrame

    from lakemine.learners.metrics import ScoreCounts
    from lakemine.response.assessing import TrainedResponse
    from lakemine_jobs.context import Outcome

_CONTACTED = "share of customers contacted"
_POINTS = 300
_FEW_RESPONDERS = 100


def training_outcome(result: TrainedResponse) -> Outcome:
    from lakemine_jobs.context import Outcome

    names, shares = zip(*list(result.model.importances().items())[:15], strict=True)
    outcome = Outcome(
        "Trained a model, but the held-out rows lack an outcome to score it on.",
        {"predictions": result.predictions, "gains": result.gains},
        dict(result.metrics),
        "chance",
        [],
        [Bars("The columns that matter most", names, shares, "importance")],
        list(result.notes),
        (result.model, result.contest),
    )
    if len(result.comparison) > 1:
        kept = result.comparison[result.comparison["weight"] > 0]["method"]
        chosen = " + ".join(kept) or "none"
        outcome.notes.append(f"Of {len(result.comparison)} learners, validation chose {chosen}.")
        learners = result.comparison.rename(columns={"weight": "weight in the blend"})
        outcome.listings.append(listing("Learners on validation rows", learners))
    if result.counts is not None:
        gains = result.counts.gains()
        outcome.headline = (
            f"The top tenth of held-out rows respond {gains['lift'][0]:.1f} times as often "
            f"as the average, and hold {gains['cumulative_gain'][0]:.0%} of the responders. "
            f"The AUC is {result.metrics['auc']:.3f}."
        )
        if (responders := result.counts.positives.sum()) < _FEW_RESPONDERS:
            outcome.notes.append(
                f"The held-out rows have only {responders:.0f} responder(s), so these figures are "
                "rough, and those of a single tenth most of all."
            )
        outcome.listings.insert(0, listing("Gains by decile", gains))
        outcome.charts[:0] = _held_out_charts(result.counts, gains)
    if result.qini is not None:
        top, mean = (result.metrics[f"{p}uplift_in_top_30"] for p in ("", "baseline_"))
        outcome.headline = (
            f"Among the 30% of held-out rows ranked highest, a treatment changes the response rate "
            f"by {100 * top:+.1f} points, against {100 * mean:+.1f} for everyone."
        )
        outcome.charts.insert(0, _qini_chart(result.qini))
        outcome.notes.append("Uplift is a treatment's effect only if it was given at random.")
    return outcome


def profit_chart(counts: ScoreCounts, cost: float, value: float) -> Chart:
    steps = counts.gains(100)
    contacted = [0, *steps["customers"].cumsum()]
    lines = [
        Line(name, contacted, [0, *((steps[rate] * value - cost) * steps["customers"]).cumsum()])
        for name, rate in (("expected", "predicted_rate"), ("observed", "response_rate"))
    ]
    return Lines("Profit on the held-out rows", "customers contacted", "profit", lines)


def contacts_chart(contacts: DataFrame, count: int, gain: str, responses: str) -> Chart:
    """`gain` is the column of each contact's expected `responses`."""
    from pyspark.sql import functions as F

    steps = contacts.groupBy(F.ceil(F.col("rank") * _POINTS / count))
    sums = sorted(steps.agg(F.max("rank"), F.sum(gain)).collect())
    contacted, gains = ([0, *(row[place] for row in sums)] for place in (1, 2))
    line = Line("expected", contacted, list(accumulate(gains)))
    return Lines("Going down the list", "customers contacted", f"expected {responses}", [line])


def _held_out_charts(counts: ScoreCounts, gains: pd.DataFrame) -> list[Chart]:
    contacted = [0, *gains["customers"].cumsum() / gains["customers"].sum()]
    chance = Line("chance", [0, 1], [0, 1], reference=True)
    reached = Line("model", contacted, [0, *gains["cumulative_gain"]])
    rates = Line("deciles", gains["predicted_rate"].tolist(), gains["response_rate"].tolist())
    ideal = Line("perfect", [0, max(rates.x)], [0, max(rates.x)], reference=True)
    step = max(len(counts.rows) // _POINTS, 1)
    roc, (recall, precision) = counts.roc(), counts.precision_recall()
    roc_line, precise = (
        Line("model", x[::-step].tolist(), y[::-step].tolist())
        for x, y in (roc, (recall, precision))
    )
    overall = Line("chance", [0, 1], [precision[-1]] * 2, reference=True)
    return [
        Lines("Gains", _CONTACTED, "share of responders reached", [reached, chance]),
        Bars(
            "Lift by decile",
            [f"decile {decile}" for decile in gains["decile"]],
            gains["lift"].tolist(),
            "response rate, in times the average",
            ("the average", 1),
        ),
        Lines("ROC", "false positive rate", "true positive rate", [roc_line, chance]),
        Lines("Precision and recall", "recall", "precision", [precise, overall]),
        Lines("Calibration", "predicted rate", "observed rate", [rates, ideal]),
    ]


def _qini_chart(curves: pd.DataFrame) -> Chart:
    lines = []
    for arm, curve in curves.groupby("treatment", sort=False):
        extra = curve["extra_responders"].tolist()
        lines.append(Line(str(arm), curve["share_contacted"].tolist(), extra))
        lines.append(Line(f"{arm}, at random", [0, 1], [0, extra[-1]], reference=True))
    return Lines("Qini curve", _CONTACTED, "extra responders", lines)
