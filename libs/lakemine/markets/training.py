"""CNN-FG and its rivals, trained and compared on daily prices."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import get_args

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from lakemine.engine.compute import Compute
from lakemine.engine.frames import to_arrow
from lakemine.errors import DataError, SettingsError, import_extra, require_positive
from lakemine.learners.folds import LABEL
from lakemine.learners.splits import ROWS_COMPARED
from lakemine.markets.choices import ALWAYS_UP, COMPARED, Method, SplitKind
from lakemine.markets.evaluation import leaderboard
from lakemine.markets.fitting import DAY, KNOWN, PLACE, TICKER, fit_rounds, output_schema
from lakemine.markets.indicators import HISTORY
from lakemine.markets.model import DOWN, RECENT, UP, DirectionModel
from lakemine.markets.prices import NEXT_DAY, has_history, own_columns, stored_history
from lakemine.markets.rounds import balanced_random, walk_forward
from lakemine.tracking.contest import Contest
from lakemine.tracking.scoring import make_room, score

_OVERLAP = (
    "A random split trains on days that follow the tested ones, and neighbouring charts share four "
    "of their five days, so these figures can flatter. Only walk-forward tests a forecast."
)


@dataclass(frozen=True)
class TrainedMarkets:
    model: DirectionModel
    """The one that predicted the last period, which it has not learnt from."""
    predictions: DataFrame
    """The held-out rows, the `direction` that followed, and each method's chance of a rise."""
    forecasts: DataFrame
    """Each ticker's latest row, with the model's columns."""
    leaderboard: pd.DataFrame
    daily: pd.DataFrame
    """For each held-out day: its period, its rows, and how many each method got right."""
    metrics: dict[str, float]
    contest: Contest
    notes: list[str]


def train_markets(
    prices: DataFrame,
    *,
    time: str | None = None,
    close: str | None = None,
    high: str | None = None,
    low: str | None = None,
    ticker: str | None = None,
    start: datetime.date | None = None,
    end: datetime.date | None = None,
    method: Method = "cnn",
    compare: Sequence[Method] = COMPARED,
    split: SplitKind = "walk-forward",
    test: float | None = None,
    periods: int = 4,
    seed: int = 0,
    compute: Compute | None = None,
) -> TrainedMarkets:
    """One model for all tickers, of whether the next close is higher.

    `test` is half of the days when walking forward, and a fifth of a random split. Prices before
    `start` serve only as history.
    """
    methods, forward = list(dict.fromkeys([method, *compare])), split == "walk-forward"
    test = (0.5 if forward else 0.2) if test is None else test
    _check(methods, split, test, periods)
    compute = compute or Compute()
    history = stored_history(
        prices, compute, time=time, close=close, high=high, low=low, ticker=ticker
    )
    within = F.col(DAY).between(str(start or "0001-01-01"), str(end or "9999-12-31"))
    days = history.where(within & has_history() & F.col(LABEL).isNotNull())
    calendar = _calendar(days)
    if forward:
        days, rounds = walk_forward(days, calendar, test, periods)
    else:
        days, rounds = balanced_random(days, calendar, test, seed)
    (model, notes), answers = compute.spread(
        days.select(TICKER, DAY, PLACE, KNOWN, LABEL, *RECENT),
        partial(fit_rounds, rounds=rounds, methods=methods, seed=seed),
        [TICKER, DAY],
        output_schema(methods),
    )
    tested = _with_answers(days, answers, method)
    daily = _daily(tested, methods)
    board = leaderboard(daily, methods)
    accuracy = board.set_index("method")["accuracy"]
    metrics = {"accuracy": accuracy[method], "baseline_accuracy": accuracy[ALWAYS_UP]}
    metrics |= {f"accuracy_{name}": accuracy[name] for name in methods[1:]}
    metrics |= {"p_against_always_up": board["p_against_always_up"][0]}
    metrics |= {"held_out_rows": daily["rows"].sum()}
    latest = own_columns(history.where(F.col(NEXT_DAY).isNull()))
    rule = {"split": split} | ({} if forward else {"seed": seed, "test": test, "of": len(calendar)})
    contest = Contest(
        "accuracy",
        rule,
        learnt_until=rounds[-1].test if forward else None,
        rows=partial(_unseen, days.where(F.col(PLACE) >= rounds[-1].test)),
        measure=lambda m, t: (
            np.equal(m.predict_arrow(t)["probability"].to_numpy() > 0.5, t[LABEL]) * 1.0
        ),
    )
    rows, cases = history.count(), calendar["rows"].sum() if forward else days.count()
    unused = [f"each ticker's first {HISTORY - 1} days, which serve as history", "its last day"]
    unused += ["days outside --start and --end"] * bool(start or end)
    unused += ["days left out for balance"] * (not forward)
    notes = [
        f"{cases:,} of the {rows:,} rows were learnt from or tested. The rest are "
        f"{', '.join(unused[:-1])}, and {unused[-1]}.",
        *notes,
    ]
    if gaps := calendar["gaps"].sum():
        notes.append(f"{gaps:,} days have no high or low, so their close stands in for it.")
    return TrainedMarkets(
        model,
        own_columns(tested),
        score(model, latest, compute),
        board,
        daily,
        {name: float(value) for name, value in metrics.items()},
        contest,
        notes if forward else [_OVERLAP, *notes],
    )


def _check(methods: Sequence[str], split: str, test: float, periods: int) -> None:
    require_positive(periods=periods)
    for names, known in ((methods, get_args(Method)), ([split], get_args(SplitKind))):
        if unknown := set(names) - set(known):
            raise SettingsError(f"There is no '{unknown.pop()}'. Choose from {', '.join(known)}.")
    if not 0 < test < 1:
        raise SettingsError(f"test must be above 0 and below 1, but is {test}.")
    if {"cnn", "mlp"} & set(methods):
        import_extra("torch", "deep")


def _calendar(days: DataFrame) -> pd.DataFrame:
    """A row for each day, so its size does not depend on the tickers."""
    gap = F.isnan(F.element_at(RECENT[0], -1)) | F.isnan(F.element_at(RECENT[1], -1))
    counts = days.groupBy(F.unix_date(DAY).alias("day")).agg(
        F.count("*").alias("rows"), F.sum(LABEL).alias("rises"), F.count_if(gap).alias("gaps")
    )
    calendar = to_arrow(counts).sort_by("day").to_pandas()
    if calendar.empty:
        raise DataError(
            f"No day can be learnt from: each needs {HISTORY - 1} days of its ticker before it and "
            "one after, and must lie between --start and --end."
        )
    if calendar["rises"].sum() in (0, calendar["rows"].sum()):
        raise DataError("The price must both rise and fall, or there is nothing to tell apart.")
    return calendar


def _with_answers(days: DataFrame, answers: DataFrame, method: str) -> DataFrame:
    chance = F.col(f"probability_{method}")
    added = {
        "direction": F.when(F.col(LABEL) == 1, UP).otherwise(DOWN),
        "prediction": F.when(chance > 0.5, UP).otherwise(DOWN),
        "probability": chance,
    }
    names = days.columns
    for name in (*answers.columns[2:], *added):
        names = make_room(names, name)
    return days.toDF(*names).join(answers, [TICKER, DAY]).withColumns(added)


def _daily(tested: DataFrame, methods: Sequence[str]) -> pd.DataFrame:
    rose = F.col(LABEL) == 1
    right = [F.count_if((F.col(f"probability_{m}") > 0.5) == rose).alias(m) for m in methods]
    counts = tested.groupBy(F.col(DAY).alias("day"), "period").agg(
        F.count("*").alias("rows"), *right, F.count_if(rose).alias("rises")
    )
    return to_arrow(counts).sort_by("day").to_pandas().rename(columns={"rises": ALWAYS_UP})


def _unseen(held_out: DataFrame, champions_first: float | None) -> pa.Table:
    rows = held_out.where(F.col(PLACE) >= champions_first) if champions_first else held_out
    drawn = rows.orderBy(F.xxhash64(TICKER, DAY)).limit(ROWS_COMPARED)
    return to_arrow(drawn.select(*RECENT, LABEL))
