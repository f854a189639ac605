"""Training on Spark: choosing a method, splitting, and the lists."""

import numpy as np
import pandas as pd
import pytest

import lakemine
from helpers import frame_of, pandas_of, table_of
from lakemine import samples
from lakemine.learners.folds import FOLD, TEST
from lakemine.learners.splits import split_within

RATINGS = samples.ratings(400, 200, 20)
FILMS = pd.DataFrame({"film": range(208), "genre": [f"genre{n % 8}|feature" for n in range(208)]})


@pytest.fixture(scope="module")
def trained(spark):
    rows, films = frame_of(spark, RATINGS), frame_of(spark, FILMS)
    return [
        lakemine.train_recommender(rows, rating="stars", items=films, compute=lakemine.Compute(n))
        for n in (1, 2)
    ]


def test_the_best_on_validation_rows_is_kept(trained):
    result = trained[0]
    assert len({name.split()[0] for name in result.comparison}) == 7
    assert result.chosen == max(result.comparison, key=result.comparison.get)
    assert result.metrics["ndcg_at_10"] > 3 * result.metrics["baseline_ndcg_at_10"]


def test_two_workers_learn_what_one_does_by_every_method(trained):
    assert trained[1].comparison == pytest.approx(trained[0].comparison, abs=0.004)
    assert trained[1].metrics == pytest.approx(trained[0].metrics, abs=0.01)


def test_the_tables(trained):
    lists, similar = pandas_of(trained[1].recommendations), pandas_of(trained[1].similar_items)
    assert (lists.groupby("user")["rank"].agg(sorted).map(tuple) == tuple(range(1, 11))).all()
    assert lists.merge(RATINGS, left_on=["user", "item"], right_on=["user", "film"]).empty
    assert (similar["item"] % 8 == similar["similar"] % 8).mean() > 0.9
    assert not similar.duplicated(["item", "rank"]).any()


def test_search_seconds_limit_what_is_tried(spark):
    result = lakemine.train_recommender(frame_of(spark, RATINGS), search_seconds=1e-9, test=0)
    assert [name.split()[0] for name, score in result.comparison.items() if score is not None] == [
        "als",
        "popularity",
    ]


def test_ratings_are_predicted(spark, compute):
    held_out = np.arange(len(RATINGS)) % 5 == 0
    train, test = frame_of(spark, RATINGS[~held_out]), frame_of(spark, RATINGS[held_out])
    result = lakemine.train_recommender(
        train, rating="stars", objective="rating", test=test, compute=compute
    )
    assert (
        0.8 < result.metrics["rmse"] < result.metrics["baseline_rmse"] - 0.05
    )  # The noise is 0.82.
    ratings = result.model.predict(pd.DataFrame({"user": [3, 3, 3, -1], "film": [11, 12, -1, 11]}))[
        "prediction"
    ]
    assert ratings[0] > ratings[1] + 0.5
    assert ratings.between(1, 5).all()


def test_a_cold_user_counts_with_a_labelled_fallback(spark):
    train = frame_of(spark, RATINGS[RATINGS["user"] > 0])
    test = frame_of(spark, pd.DataFrame({"user": range(4), "film": 500}))
    result = lakemine.train_recommender(train, test=test, method="als", search_seconds=0)
    assert result.metrics["personal_lists"] == 0.75


def test_ids_stay_apart_and_low_ratings_are_no_liking(spark, compute):
    rows = [
        ("007", "a", 5),
        ("7", "b", 1),
        ("9000000000", "a", 5),
        ("9000000000", "b", 4),
        ("9000000000", "c", 4),
    ]
    frame = frame_of(spark, pd.DataFrame(rows, columns=["user", "item", "stars"]))
    result = lakemine.train_recommender(
        frame, rating="stars", method="als", iterations=100, compute=compute
    )
    lists = pandas_of(result.recommendations)
    assert lists.groupby("user")["item"].agg(sorted).to_dict() == {
        "007": ["b", "c"],
        "7": ["a", "c"],
    }
    assert lists.groupby("user")["source"].first().to_dict() == {"007": "als", "7": "popularity"}


def test_each_user_gives_up_the_same_share(spark):
    rows = spark.range(1000).selectExpr("id % 50 AS user", "id AS item")
    one, many = (
        pandas_of(split_within(rows.repartition(n), "user", "item", 0.25, 0).frame) for n in (1, 17)
    )
    assert set(one[one[FOLD] == TEST].groupby("user").size()) == {5}
    assert set(one.itertuples(index=False)) == set(many.itertuples(index=False))


def test_the_job_with_every_side_table(spark, job, tmp_path):
    tables = {
        "input": RATINGS[RATINGS["user"] % 9 > 0],
        "test": RATINGS[RATINGS["user"] % 9 == 0],
        "items": FILMS,
        "allow_items": pd.DataFrame({"film": range(200, 205)}),
        "block_items": pd.DataFrame({"film": [200, 201, 202]}),
    }
    for name, table in tables.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    paths = {name: tmp_path / f"{name}.csv" for name in tables}
    result = job(
        "recommend train",
        **paths,
        output=tmp_path,
        user="user",
        item="film",
        method="content",
        top=2,
    )
    lists = table_of(spark, result)
    assert lists.groupby("user")["item"].agg(frozenset).unique().tolist() == [{203, 204}]
    assert lists.query("user == 3 and rank == 1")["item"].item() == 203  # Nobody has seen it yet.


def test_ids_that_pandas_made_floats_match_when_served(spark):
    rows = RATINGS.assign(user=RATINGS["user"] + 9e10).astype(float)
    block = spark.range(100)
    result = lakemine.train_recommender(
        frame_of(spark, rows), search_seconds=0, test=0, block_items=block
    )
    answer = result.model.predict(rows[:1]).iloc[0]
    assert answer["source"] == "als"
    assert min(map(int, answer["items"])) >= 100
