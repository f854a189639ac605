import datetime

import numpy as np
import pandas as pd
import pytest

import lakemine
from helpers import frame_of, pandas_of, table_of
from lakemine_jobs.sentiment_trends import _report


def test_shares_match_pandas(spark, job, tmp_path):
    random = np.random.default_rng(0)
    posts = pd.DataFrame(
        {
            "at": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(random.integers(10**7, size=900), "s"),
            "brand": random.choice(["007", "<b>$x$"], 900),
            "mood": random.choice(["negative", "Neutral", "positive", "POSITIVE "], 900),
        }
    )
    (tmp_path / "a.csv").write_text(posts.to_csv(index=False) + "soon,007,positive\n")
    result = job(
        "sentiment trends",
        input=tmp_path / "a.csv",
        output=tmp_path / "out",
        label="mood",
        time="at",
        by="brand",
    )
    signs = posts["mood"].str.lower().str.strip().map({"negative": -1, "neutral": 0, "positive": 1})
    expected = signs.groupby(
        [posts["at"].dt.to_period("W").dt.start_time.dt.date, posts["brand"]]
    ).mean()
    found = table_of(spark, result).set_index(["period", "group"])["net"]
    assert found.to_dict() == pytest.approx(expected.to_dict())
    assert (result["rejected_rows"], result["metrics"]["net"]) == (1, pytest.approx(signs.mean()))


def test_each_large_group_has_its_own_line(spark):
    rows = [(2021, None, "neg"), (2020, None, "pos"), (2020, None, "pos"), (2020, "a", "neg")]
    posts = frame_of(spark, pd.DataFrame(rows, columns=["at", "brand", "mood"]))
    trends = lakemine.sentiment_trends(posts, "mood", time="at", by="brand", period="year")
    chart = _report(trends, "brand")[1][-1]
    lines = [(line.name, [day.year for day in line.x], line.y) for line in chart.lines]
    assert lines == [("(none)", [2020, 2021], [1, -1]), ("a", [2020], [-1])]


def test_a_models_probabilities_count_rather_than_its_predictions(spark):
    rows = pd.DataFrame(
        {
            "g": "a",
            "prediction": 1,
            "probability": 0.5,
            "probability_0": [0.6, 0.4],
            "probability_1": [0.4, 0.6],
        }
    )
    found = pandas_of(lakemine.sentiment_trends(frame_of(spark, rows), by="g").trends).iloc[0]
    shares = {"share_0": 0.5, "share_1": 0.5, "net": 0}
    assert found.to_dict() == {"group": "a", "texts": 2} | shares


@pytest.mark.parametrize(
    "time",
    [
        "2015-02-24 11:35:52 -0800",
        "2015-02-24",
        20150224,
        20150224113552,
        1424806552,
        1424806552000,
    ],
)
def test_spellings_of_a_time(spark, time):
    posts = frame_of(spark, pd.DataFrame({"t": [time], "stars": [5]}))
    found = lakemine.sentiment_trends(posts, "stars", time="t", period="day").trends.collect()
    assert found[0]["period"] == datetime.date(2015, 2, 24)
