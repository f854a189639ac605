import importlib.util
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import lakemine
from helpers import frame_of, pandas_of, table_of
from lakemine.engine.worker import Worker
from lakemine.errors import DataError
from lakemine.learners.folds import LABEL
from lakemine.markets import samples
from lakemine.markets.drawing import REACH, draw_charts
from lakemine.markets.evaluation import leaderboard
from lakemine.markets.fitting import DAY, KNOWN, PLACE, TICKER, Round, fit_rounds, output_schema
from lakemine.markets.indicators import HISTORY, NAMES, indicators
from lakemine.markets.model import RECENT
from lakemine.markets.prices import PriceColumns, with_history
from lakemine.tracking.model import list_column
from lakemine.tracking.storage import read_model, save_model
from lakemine_jobs import markets_reports
from threads import on_threads

needs_torch = pytest.mark.skipif(
    not importlib.util.find_spec("torch"), reason="needs lakemine[deep]"
)


def days_of(prices):
    """One ticker's rows as the workers get them, made without Spark."""
    recent = [sliding_window_view(prices[n], HISTORY)[:-1] for n in ("high", "low", "close")]
    places = np.arange(len(recent[0]), dtype=np.int32)
    keys = {TICKER: ["T"] * len(places), DAY: pa.array(places).cast(pa.date32())}
    rose = (np.diff(prices["close"])[HISTORY - 1 :] > 0).astype(np.int8)
    lists = dict(zip(RECENT, map(list_column, recent), strict=True))
    return pa.table(keys | {PLACE: places, KNOWN: places + 1, LABEL: rose} | lists)


def fitted(days, rounds, methods, worker=None):
    worker = worker or Worker(1)
    (model, _), answers = fit_rounds(worker, worker.blocks([days]), rounds, methods, 0)
    return model, pa.concat_tables(answers).to_pandas()


def test_the_indicators_are_the_textbooks():
    prices = samples.prices(60, 1)
    high, low, close = prices["high"], prices["low"], prices["close"]
    lowest, typical, moves = low.rolling(14).min(), (high + low + close) / 3, close.diff()
    fast = 100 * (close - lowest) / (high.rolling(14).max() - lowest)
    mean_5, mean_10, highest = (
        close.rolling(5).mean(),
        close.rolling(10).mean(),
        high.rolling(10).max(),
    )
    deviation = typical.rolling(14).apply(lambda own: (own - own.mean()).abs().mean())
    strength = (
        moves.clip(lower=0).rolling(14).sum() / (-moves).clip(lower=0).rolling(14).sum().abs()
    )
    expected = [
        fast,
        fast.rolling(3).mean(),
        fast.rolling(3).mean().rolling(3).mean(),
        100 * close.diff(4) / close,
        100 * close / close.shift(10),
        100 * (highest - close) / (highest - low.rolling(10).min()),
        (high - close.shift()) / (high - low),
        100 * (mean_5 - mean_10) / mean_5,
        (typical - typical.rolling(14).mean()) / (0.015 * deviation),
        100 - 100 / (1 + strength),
        100 * close / mean_5,
        100 * close / mean_10,
    ]
    found = indicators(*(sliding_window_view(p, HISTORY) for p in (high, low, close)))
    for place, (name, values) in enumerate(zip(NAMES, expected, strict=True)):
        by_day = sliding_window_view(values, 5)[HISTORY - 5 :]
        np.testing.assert_allclose(found[:, place], by_day, atol=1e-8, err_msg=name)


def test_a_price_that_never_moves_has_neutral_indicators():
    flat = np.full((1, HISTORY), 0.1)
    expected = [50, 50, 50, 0, 100, 50, 0.5, 0, 0, 50, 100, 100]
    np.testing.assert_allclose(indicators(flat, flat, flat)[0, :, -1], expected, atol=1e-9)


def test_a_chart_has_an_unbroken_line_of_its_own_colour_for_each_indicator():
    (levels,) = draw_charts(np.linspace(2, -2, 12)[None, :, None].repeat(5, axis=2))
    inked = levels[(levels != 255).any(axis=(1, 2))]
    assert levels.shape == (40, 40, 3)
    assert len(np.unique(inked.reshape(-1, 3), axis=0)) == len(inked) == 12
    rising, jagged = draw_charts(np.array([[np.linspace(-REACH, REACH, 5)], [[9, -9, 9, -9, 9]]]))
    rows, columns = np.nonzero(rising[:, :, 1] == 0)
    assert set(columns) == set(range(40))
    assert abs(rows + columns - 39).max() <= 1
    assert (jagged[:, :11, 1] == 0).any(axis=1).all()


@needs_torch
def test_the_papers_network_reads_a_planted_pattern_and_is_stored_whole(tmp_path):
    days = days_of(samples.prices(900, 1, echo=-0.9))
    model, answers = fitted(days, [Round(560, 700, 900)], ["cnn"])
    rose = days[LABEL].to_numpy()[700:]
    assert np.mean((answers["probability_cnn"] > 0.5) == rose) > 0.72
    shapes = [tuple(p.shape) for p in model.predictor.layers(model.encoder).parameters()][::2]
    assert shapes == [(6, 3, 5, 5), (9, 6, 5, 5), (900, 900), (32, 900), (2, 32)]
    save_model(model, tmp_path)
    stored, rows = read_model(tmp_path), days.slice(700).select(RECENT).to_pandas()
    np.testing.assert_allclose(
        stored.predict(rows)["probability"], answers["probability_cnn"], atol=1e-6
    )


def test_no_prediction_changes_when_the_future_does():
    prices = samples.prices(500, 1)
    rounds, last = [Round(160, 200, 300), Round(240, 300, 500)], 300
    changed = prices.copy()
    after = changed.index > last + HISTORY - 1
    changed.loc[after, ["high", "low", "close"]] = samples.prices(500, 1, -0.8, seed=1)[after]
    before, now = (fitted(days_of(p), rounds, ["logit", "svm"])[1] for p in (prices, changed))
    pd.testing.assert_frame_equal(before[: last - 199], now[: last - 199])
    assert not np.allclose(
        before["probability_logit"][last - 199 :], now["probability_logit"][last - 199 :]
    )


def test_an_outcome_learnt_after_a_halt_is_not_trained_on():
    days = days_of(samples.prices(300, 1)).to_pandas()
    days.loc[150:199, KNOWN] = 250
    flipped = days.assign(**{LABEL: days[LABEL] ^ (days[KNOWN] == 250).astype(np.int8)})
    first, second = (
        fitted(pa.table(d), [Round(100, 200, 300)], ["logit"])[1] for d in (days, flipped)
    )
    pd.testing.assert_frame_equal(first, second)


def alone_and_on_three_workers(rounds, methods):
    days, schema = days_of(samples.prices(400, 1)), output_schema(methods)

    def work(worker):
        own = days.slice(0, 0) if worker.group.rank == 2 else days[worker.group.rank :: 2]
        summary, answers = fit_rounds(worker, worker.blocks([own]), rounds, methods, 0)
        own = pa.concat_tables([schema.empty_table(), *(table.cast(schema) for table in answers)])
        return summary, pa.concat_tables(worker.group.gather(own))

    (shared, _), answers = on_threads(work, 3)
    alone, expected = fitted(days, rounds, methods, Worker(2))
    chances = [model.predict_arrow(days)["probability"] for model in (shared, alone)]
    tables = answers.sort_by(DAY).to_pandas(), expected
    return chances, [table.filter(like="probability") for table in tables]


@needs_torch
def test_few_rows_give_the_same_networks_on_any_workers_and_threads():
    rounds = [Round(160, 200, 300), Round(240, 300, 400)]
    for shared, alone in alone_and_on_three_workers(rounds, ["mlp", "logit"]):
        np.testing.assert_array_equal(shared, alone)


def test_three_workers_that_share_the_rows_learn_what_one_does(monkeypatch):
    monkeypatch.setattr("lakemine.markets.fitting._MOST_ROWS_COPIED", 0)
    for shared, alone in alone_and_on_three_workers([Round(240, 300, 400)], ["logit"]):
        np.testing.assert_allclose(shared, alone, atol=0.02)


def test_a_short_or_broken_history_has_no_answer_and_too_few_days_are_refused():
    days = days_of(samples.prices(200, 1))
    model, closes = fitted(days, [Round(100, 150, 200)], ["logit"])[0], days[RECENT[2]][0].as_py()
    lists = [closes, [9.0, *closes], closes[1:], [*closes[1:], 0.0], [*closes[1:], np.inf], None]
    chances = model.predict(pd.DataFrame({RECENT[2]: lists}))["probability"]
    assert chances[0] == chances[1]
    assert chances.isna().tolist() == [False, False, True, True, True, True]
    with pytest.raises(DataError, match="lists of the last 22 prices"):
        model.predict(pd.DataFrame({RECENT[2]: closes}))
    with pytest.raises(DataError, match="Too few days: 10 to learn from"):
        fitted(days, [Round(10, 150, 200)], ["logit"])


def test_copies_of_a_ticker_add_no_significance():
    random = np.random.default_rng(0)
    chances = {"good": 0.7, "lucky": 0.52, "bad": 0.3, "always up": 0.5}
    daily = (
        pd.DataFrame({name: random.random(400) < p for name, p in chances.items()}).assign(rows=1)
        * 1
    )
    once, many = (leaderboard(daily * copies, ["good", "lucky", "bad"]) for copies in (1, 500))
    assert once["beats_always_up"].tolist() == [True, False, False, False]
    pd.testing.assert_frame_equal(once, many)


@pytest.mark.parametrize(
    ("chance", "verdict", "advised"),
    [(0.9, "better by more", False), (0.5, "could be chance", True), (0.2, "worse by more", True)],
)
def test_the_report_tells_a_real_gap_from_chance(chance, verdict, advised):
    random = np.random.default_rng(0)
    chances = {"cnn": chance, "logit": 0.7, "always up": 0.5}
    daily = pd.DataFrame({name: 1 * (random.random(400) < p) for name, p in chances.items()})
    metrics = {"accuracy": daily["cnn"].mean(), "baseline_accuracy": daily["always up"].mean()}
    board = leaderboard(daily.assign(rows=1), ["cnn", "logit"])
    result = SimpleNamespace(leaderboard=board, metrics=metrics)
    assert verdict in markets_reports.headline(result)
    assert any("--method logit" in note for note in markets_reports.cautions(result)) == advised


def test_a_rows_history_is_its_own_tickers_past_in_any_row_order(spark):
    prices = samples.prices(30, 2)
    prices.loc[25, "high"] = np.nan
    frame = frame_of(spark, prices.sample(frac=1, random_state=0))
    days = pandas_of(with_history(frame, PriceColumns.among(frame.columns)))
    days = days.sort_values(["ticker", "date"], ignore_index=True)
    for row, day in days.iterrows():
        past = prices[max(row - HISTORY + 1, row // 30 * 30) : row + 1]
        for name in ("high", "low", "close"):
            np.testing.assert_array_equal(day[f"recent_{name}"], past[name])
    assert days[LABEL].isna().tolist() == ([False] * 29 + [True]) * 2
    with pytest.raises(DataError, match=r"more than one row for 2015-.*--ticker"):
        lakemine.train_markets(frame.drop("ticker"), method="logit", compare=[])


def test_the_papers_split_is_balanced_and_says_that_it_overlaps(spark):
    prices = frame_of(spark, samples.prices(500, 1, echo=0))
    result = lakemine.train_markets(prices, method="logit", compare=[], split="balanced-random")
    rose = np.diff(samples.prices(500, 1, echo=0)["close"])[HISTORY - 1 :] > 0
    kept = min(rose.sum(), (~rose).sum())
    assert result.metrics["held_out_rows"] == 2 * (kept - round(0.8 * kept))
    assert result.metrics["baseline_accuracy"] == 0.5
    assert not result.leaderboard["beats_always_up"].any()
    assert "share four of their five days" in result.notes[0]


def test_the_jobs_agree_with_the_registered_model(spark, job, tmp_path):
    import mlflow

    prices = samples.prices(400, 3, echo=0.7).sample(frac=1, random_state=0)
    prices.loc[5, "close"] = -1
    prices.loc[6, "close"] = 0.9 * prices.loc[6, "low"]  # As if only it were adjusted.
    prices.to_csv(source := tmp_path / "prices.csv", index=False)
    options = {"method": "logit", "compare": "svm", "periods": 2, "register": "direction"}
    result = job("markets train", input=source, output=tmp_path / "out", workers=2, **options)
    assert (result["used_rows"], result["rejected_rows"]) == (1198, 2)
    assert result["metrics"]["accuracy"] > result["metrics"]["baseline_accuracy"] + 0.1
    assert result["metrics"]["p_against_always_up"] < 0.001
    rows = table_of(spark, result)
    assert (rows["prediction"] == rows["direction"]).mean() == result["metrics"]["accuracy"]
    last = rows[rows["period"] == 2]
    served = mlflow.pyfunc.load_model("models:/direction@champion").predict(last[list(RECENT)])
    np.testing.assert_allclose(served["probability"], last["probability"], atol=1e-6)
    again = job(
        "markets predict", input=source, output=tmp_path / "next", model="direction@champion"
    )
    forecasts = (
        table_of(spark, *of).sort_values("ticker") for of in ([again], [result, "forecasts"])
    )
    np.testing.assert_allclose(*(rows["probability"] for rows in forecasts), atol=1e-6)
    assert again["tables"]["forecasts"]["rows"] == 3
