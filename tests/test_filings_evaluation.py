import numpy as np
import pandas as pd
import pytest

import lakemine
from helpers import frame_of, pandas_of
from lakemine.errors import DataError
from lakemine.filings.explained import make_sample, r_squared

RANDOM = np.random.default_rng(0)
IDS = np.arange(120)
MONTHS = [f"{year}-{month:02d}" for year in (2020, 2021) for month in range(1, 13)]
# Returns move with a firm's trade. Its GICS code is right most of the time, and its SIC never.
TRADES = IDS % 8
VALUES = RANDOM.normal(size=(8, 24))[TRADES] + RANDOM.standard_t(3, (120, 24))
RETURNS = pd.DataFrame(VALUES, pd.Index(IDS, name="cik"), pd.Index(MONTHS, name="month"))
FIRMS = pd.DataFrame(
    {
        "cik": [f"{number:010d}" for number in IDS],
        "sic": RANDOM.choice([100, 111, *range(1040, 2500, 100)], 120),
        "gics": np.where(IDS < 90, TRADES, RANDOM.integers(8, size=120)),
        "size": np.where(IDS == 5, np.nan, 1.0),
    }
)
PEERS = pd.DataFrame(
    [(firm, 2020, (firm + 8 * rank) % 120, rank) for firm in IDS for rank in range(1, 14)],
    columns=["firm", "year", "peer", "rank"],
)


def evaluate(spark, outcomes, **options):
    frames = (frame_of(spark, rows) for rows in (PEERS, outcomes))
    return lakemine.evaluate_peers(*frames, firms=frame_of(spark, FIRMS), **options)


def by_hand(values, companions):
    values = values.apply(lambda month: month.clip(*month.quantile([0.01, 0.99])))
    means = pd.DataFrame({firm: values.loc[companions(firm)].mean() for firm in values.index}).T
    return (values.corrwith(means).clip(0) ** 2).mean()


def test_r_squared_is_as_defined_and_leads_have_intervals(spark):
    returns = RETURNS.stack().rename("ret").reset_index()
    result = evaluate(spark, returns.query("cik != 9 or month != '2021-04'"))
    scores, values = pandas_of(result.scores).set_index("scheme"), RETURNS[MONTHS[12:]].drop([5, 9])
    lists = PEERS[PEERS["peer"].isin(values.index)].groupby("firm")["peer"].agg(list)
    sic = FIRMS["sic"][values.index] // 100
    expected = {
        "peers": by_hand(values, lambda firm: lists[firm][:10]),
        "sic:2": by_hand(values, lambda firm: sic.index[sic == sic[firm]].drop(firm)),
    }
    assert scores["r2"][list(expected)].to_dict() == pytest.approx(expected)
    assert (result.best_code, result.metrics["firms"], result.metrics["periods"]) == (
        "gics",
        118,
        12,
    )
    assert scores["low"]["peers"] < scores["r2"]["peers"] < scores["high"]["peers"]
    assert (
        0 < scores["lead_low"]["gics"] < scores["peers_lead"]["gics"] < scores["lead_high"]["gics"]
    )


def test_a_yearly_ratio_may_be_dated_in_any_month(spark):
    dates = [f"2020-{1 + number % 12:02d}-28" for number in IDS]
    ratios = pd.DataFrame({"cik": IDS, "date": dates, "margin": TRADES * 0.1})
    result = evaluate(spark, ratios, value="margin", lag=0, codes=["gics"])
    assert (result.metrics["r2"], result.metrics["periods"]) == (pytest.approx(1), 1)


def test_codes_are_joined_on_the_outcomes_kind_of_id(spark):
    ratios = pd.DataFrame({"ticker": IDS, "ret": FIRMS["gics"]})
    firms = frame_of(spark, FIRMS.assign(ticker=IDS, cik=IDS[::-1] + 500))
    result = lakemine.evaluate_peers(frame_of(spark, PEERS), frame_of(spark, ratios), firms=firms)
    assert result.metrics["baseline_r2"] == pytest.approx(1)


def test_one_code_for_all_firms_explains_nothing():
    codes = pd.DataFrame({"sic": "60"}, RETURNS.index)
    sample = make_sample(2020, RETURNS, PEERS, codes, 10)
    assert not r_squared(sample.values.to_numpy(), sample.expected["sic"]).any()


@pytest.mark.parametrize(
    ("dates", "message"),
    [
        (["2021-01-04", "2021-01-05"], "two values"),
        (["2030-01", "2030-02"], "Too few firms.*at least 5"),
    ],
)
def test_outcomes_that_cannot_answer_are_refused(spark, dates, message):
    with pytest.raises(DataError, match=message):
        evaluate(spark, pd.DataFrame({"cik": 1, "date": dates, "ret": [0.1, 0.2]}))
