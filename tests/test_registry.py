import mlflow
import numpy as np
import pyarrow as pa
import pytest

from helpers import frame_of, table_of
from lakemine import samples
from lakemine.tracking.contest import Contest, Estimate, judge

CAMPAIGN = samples.campaign(4000)


@pytest.fixture(scope="module")
def train(job, tmp_path_factory):
    folder = tmp_path_factory.mktemp("campaign")

    def train(name, rows, first_day=0, **options):
        CAMPAIGN[:rows].assign(day=first_day + np.arange(rows)).to_csv(
            folder / "rows.csv", index=False
        )
        options = {"label": "responded", "exclude": "customer,day", "method": "logit"} | options
        return job(
            "response train", input=folder / "rows.csv", output=folder, register=name, **options
        )["registration"]

    return train


def test_promotion_and_roll_back(train, command, refusal):
    name = "main.marketing.deposits"
    assert train(name, 3000)["alias"] == "champion"
    worse = train(name, 3000, exclude="customer,day,balance,purchases")
    assert (worse["alias"], worse["reason"][-8:]) == ("challenger", "is worse")
    assert train(name, 4000)["alias"] == "champion"
    unfair = train(name, 4000, seed=1)
    assert unfair["alias"] == "challenger"
    assert "differ in their seed" in unfair["reason"]

    listed = next(model for model in command("models list")["models"] if model["name"] == name)
    assert (listed["champion"], listed["challenger"]) == ("3", "4")
    assert command(f"models promote {name}")["champion"] == "4"
    assert command(f"models promote {name} 1") == {"name": name, "champion": "1", "previous": "4"}
    shown = command(f"models show {name}")["versions"]
    assert [(v["version"], v["aliases"]) for v in shown] == [
        ("4", []),
        ("3", []),
        ("2", []),
        ("1", ["champion"]),
    ]
    assert shown[2]["verdict"] == worse["reason"]
    assert "no version 9" in refusal(f"models promote {name} 9")
    assert "No model is registered as 'nobody'" in refusal("models show nobody")


@pytest.mark.slow
def test_a_table_whose_values_were_refreshed_needs_an_id_to_be_compared(train):
    for name, options, alias in (
        ("rows", {}, "challenger"),
        ("ids", {"group": "customer"}, "champion"),
    ):
        train(name, 2000, **options)
        assert train(name, 2000, first_day=30, **options)["alias"] == alias


@pytest.mark.slow
def test_by_time_only_rows_after_the_champions_training_count(train):
    train("timed", 4000, time="day")
    assert "only 0 rows are new to both" in train("timed", 3000, time="day")["reason"]
    assert train("timed", 4000, time="day")["alias"] == "champion"


@pytest.mark.parametrize(("score", "promoted"), [(0.29, True), (0.25, False)])
def test_refitted_models_are_compared_by_their_earlier_scores(score, promoted):
    def contest(mean):
        return Contest("ndcg", {"seed": 0}, before_refit=Estimate(mean, 0.01, 500))

    assert judge(contest(score), None, None, contest(0.30).record()).promote is promoted


def test_noise_is_judged_on_paired_rows():
    values = np.random.default_rng(0).standard_normal(200)
    contest = Contest(
        "gain", {}, rows=lambda _: pa.table({}), measure=lambda shift, _: values + shift
    )
    assert not judge(contest, -0.01, lambda: 0, contest.record()).promote


def test_each_new_row_is_scored_once(spark, job, refusal, train, tmp_path):
    train("incremental", 2000)
    source = str(tmp_path / "source")
    options = {"model": "models:/incremental@champion", "input": source, "output": tmp_path}

    def append(start, stop):
        frame_of(spark, CAMPAIGN[start:stop]).write.format("delta").mode("append").save(source)

    def score():
        return job("score", **options, incremental=True)

    append(0, 50)
    assert score()["metrics"]["scored_rows"] == 50
    assert score()["metrics"]["scored_rows"] == 0
    train("incremental", 2000)
    append(50, 70)
    append(0, 1)
    spark.sql(f"OPTIMIZE delta.`{source}`")
    spark.sql(f"DELETE FROM delta.`{source}` WHERE customer = '000007'")
    scores = table_of(spark, score())
    assert scores["model_version"].value_counts().to_dict() == {1: 50, 2: 21}
    assert sorted(scores["customer"]) == ["000000", *CAMPAIGN["customer"][:70]]
    append(70, 75)
    assert score()["tables"]["scores"]["rows"] == 5
    assert "score --incremental" in refusal("score", **options)


def test_a_loaded_model_takes_gaps_in_a_column_of_integers(train):
    train("stored", 1000)
    rows = CAMPAIGN[:2].assign(age=[30, None])
    assert mlflow.pyfunc.load_model("models:/stored/1").predict(rows)["probability"].notna().all()
