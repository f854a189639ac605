"""Comparing learners, choosing columns, labelling and spend, each through its job."""

import datetime
from dataclasses import replace
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import mean_absolute_error, mean_absolute_percentage_error

import lakemine
from helpers import frame_of, pandas_of, real_data, table_of
from lakemine import samples
from lakemine.errors import DataError, SettingsError
from lakemine.response.rfm import purchases_of, rfm_table

CAMPAIGN = {"label": "responded", "exclude": "customer"}


def nested_runs(result):
    found = mlflow.search_runs(
        search_all_experiments=True,
        filter_string=f"tags.mlflow.parentRunId = '{result['run_id']}'",
        output_format="list",
    )
    return {run.info.run_name: run.data.metrics for run in found}


def test_compare_ranks_tests_and_tracks(spark, job, generated, tmp_path):
    methods = ["logit", "tree", "knn", "sffs+svm"]
    options = {"methods": ",".join(methods), "folds": 3, "workers": 2} | CAMPAIGN
    result = job("response compare", input=generated["campaign"], output=tmp_path, **options)
    board = table_of(spark, result).set_index("method")
    folds = table_of(spark, result, "folds").pivot(index="fold", columns="method", values="auc")
    assert board["auc"].to_dict() == pytest.approx(folds.mean().to_dict())
    assert board["auc"].between(0.62, 0.85).all()
    best = board["auc"].idxmax()
    for name in set(methods) - {best}:
        assert board["p_paired"][name] == pytest.approx(
            stats.ttest_rel(folds[name], folds[best])[1]
        )
        assert board["p_corrected"][name] > board["p_paired"][name]
    tracked = {name: metrics["auc"] for name, metrics in nested_runs(result).items()}
    assert tracked == pytest.approx(board["auc"].to_dict())


def test_compare_as_responders_get_rarer(spark, job, generated, tmp_path):
    options = {"methods": "cbr,logit", "folds": 3, "responder_shares": "0.5,0.05", "repeats": 2}
    result = job(
        "response compare", input=generated["campaign"], output=tmp_path, **options, **CAMPAIGN
    )
    losses = table_of(spark, result).groupby("responder_share")["log_loss"].mean()
    for share, loss in losses.items():  # Somewhat below the entropy of that share.
        assert 0.7 < loss / stats.entropy([share, 1 - share]) < 1.1
    assert result["tables"]["folds"]["rows"] == 2 * 3 * 2 * 2


def test_folds_in_time_learn_only_from_their_past(spark):
    random, day = np.random.default_rng(0), np.arange(2500)
    x = random.standard_normal(2500)
    rows = pd.DataFrame(
        {"day": day, "x": x, "y": np.where(day < 2000, x, -x) > random.logistic(size=2500)}
    )
    result = lakemine.compare_learners(
        frame_of(spark, rows), "y", methods=["logit"], folds=3, time="day"
    )
    assert (result.folds["auc"] > 0.5).tolist() == [True, True, False]


def test_select_keeps_the_planted_columns(spark, job, tmp_path):
    rows = samples.campaign(3000)
    rows[[f"noise_{i}" for i in range(6)]] = np.random.default_rng(5).random((3000, 6))
    rows.to_csv(tmp_path / "rows.csv", index=False)
    options = {"searches": "improved-sffs,rfe,cfs", "keep": "region", "workers": 2} | CAMPAIGN
    result = job("response select", input=tmp_path / "rows.csv", output=tmp_path, **options)
    chosen = set(table_of(spark, result)["column"])
    assert chosen - {"age"} == {"balance", "purchases", "channel", "region"}
    assert set(lakemine.load_model(result["model_uri"]).inputs.names) == chosen
    assert set(nested_runs(result)) == {"improved-sffs", "rfe", "cfs", "all columns"}


def test_selection_among_noise_scores_as_chance_does(spark, compute):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.standard_normal((700, 40))).add_prefix("x")
    rows = frame_of(spark, rows.assign(y=random.random(700) < 0.5))
    judge = "logit" if compute.workers == 1 else "shallow-boosting"
    result = lakemine.select_features(
        rows,
        "y",
        searches=["sfs"],
        judge=judge,
        max_subsets=41,
        min_gain=0,
        test=0.5,
        compute=compute,
    )
    assert result.trained.metrics["auc"] == pytest.approx(0.5, abs=0.09)
    assert "by --max-subsets" in result.trained.notes[-1]


def test_select_gives_the_model_that_training_on_its_columns_would(spark):
    rows, options = frame_of(spark, samples.campaign(1500)), {"method": "knn", "group": "customer"}
    result = lakemine.select_features(rows, "responded", max_columns=2, **options)
    others = set(rows.columns) - {*result.columns, "responded", "customer"}
    trained = lakemine.train_response(rows, "responded", exclude=sorted(others), **options)
    assert result.trained.metrics == pytest.approx(trained.metrics)
    assert result.searches["auc"][0] == pytest.approx(trained.metrics["auc"])
    cases = (
        sorted(r.predictions.select("similar_cases").collect()) for r in (result.trained, trained)
    )
    assert next(cases) == next(cases)


def test_label_fills_in_blank_labels(spark, job, refusal, tmp_path):
    random = np.random.default_rng(0)
    truth = random.random(2000) < 0.3
    rows = pd.DataFrame(random.standard_normal((2000, 8)) + 1.2 * truth[:, None]).add_prefix("x")
    rows = rows.assign(id=np.arange(2000), y=np.where(truth, "yes", "no"))
    options = {"input": tmp_path / "rows.csv", "output": tmp_path, "label": "y", "group": "id"}
    rows.to_csv(tmp_path / "rows.csv", index=False)
    assert "--hide" in refusal("response label", **options)
    rows.assign(y=rows["y"].where(rows.index < 200)).to_csv(tmp_path / "rows.csv", index=False)
    result = job("response label", **options, workers=2)
    labels = table_of(spark, result).set_index("id")
    assert sorted(labels.index) == list(range(200, 2000))
    agreed = labels["agreed_label"].dropna()
    assert agreed.index.equals(
        labels.query("by_propagation == by_co_training").dropna(subset="by_propagation").index
    )
    assert len(agreed) > 700
    assert (agreed == rows["y"][agreed.index]).mean() > 0.98
    assert result["metrics"]["auc"] > result["metrics"]["baseline_auc"]
    assert set(nested_runs(result)) == {"supervised", "propagation", "co-training", "fusion"}
    board = table_of(spark, result, "leaderboard").set_index("method")
    assert f"p = {board['p_corrected']['supervised']:.2g})" in Path(result["report"]).read_text()
    options |= {"methods": "fusion,tree", "prefix": "both_"}
    compared = table_of(spark, job("response compare", **options)).set_index("method")
    assert compared["auc"]["fusion"] == pytest.approx(result["metrics"]["auc"], abs=0.02)
    assert compared["auc"]["fusion"] > compared["auc"]["tree"]


def test_rfm_by_hand(spark):
    rows = [("007", 20240101, 10.0), ("007", 20240101, 5.0), ("007", 20240225, 25.0)]
    rows += [
        ("007", 20240226, -4.0),
        ("007", 20240301, 7.0),
        ("007", 20240311, 99.0),
        ("7", 20240305, 1.0),
    ]
    purchases = purchases_of(frame_of(spark, pd.DataFrame(rows, columns=[*"abc"])), *"abc")
    table = pandas_of(rfm_table(purchases, datetime.date(2024, 3, 1), history=60, horizon=10))
    assert table.to_numpy().tolist() == [["007", 5, 2, 36.0, 20.0, 60, 21.0, 7.0]]


def test_spend_reports_the_honest_error_beside_the_papers(spark, job, refusal, tmp_path):
    transactions = samples.transactions(1500)
    transactions.to_csv(tmp_path / "rows.csv", index=False)
    options = {"customer": "customer", "time": "day", "amount": "amount", "promotion": "2024-06-01"}
    result = job(
        "response spend", input=tmp_path / "rows.csv", output=tmp_path, **options, workers=2
    )
    rows, metrics = table_of(spark, result).set_index("customer"), result["metrics"]
    spent = transactions.query("day >= '2024-06-01'").groupby("customer")["amount"].sum()
    np.testing.assert_allclose(rows["spent"], spent.reindex(rows.index, fill_value=0))
    assert ((rows["rating"] == 5) == (rows["spent"] == 0)).all()
    assert rows.groupby("rating")["spent"].min().is_monotonic_decreasing
    buyers = rows.query("spent > 0")
    assert metrics["mae_lms"] == pytest.approx(mean_absolute_error(buyers.spent, buyers.amount_lms))
    assert metrics["mape_lmw"] == pytest.approx(
        mean_absolute_percentage_error(buyers.spent, buyers.amount_lmw)
    )
    assert metrics["mae_lms_known_rating"] < metrics["mae_lms"] < metrics["baseline_mae_lms"]
    assert metrics["predicted_total"] == pytest.approx(metrics["spent_total"], rel=0.2)
    forecasts = table_of(spark, result, "forecasts")
    served = mlflow.pyfunc.load_model(result["model_uri"]).predict(forecasts)
    np.testing.assert_allclose(served["prediction"], forecasts["prediction"], rtol=1e-5)
    options |= {"input": tmp_path / "rows.csv", "output": tmp_path / "again"}
    options["model"] = result["model_uri"]
    again = table_of(spark, job("response forecast", **options)).set_index("customer")
    np.testing.assert_allclose(again["prediction"][rows.index], rows["prediction"], rtol=1e-5)
    assert "looks back on" in refusal("response forecast", **options | {"promotion": "2024-02-01"})


def test_each_spend_model_is_judged_on_its_own_history(spark):
    transactions = frame_of(spark, samples.transactions(1500))
    columns, day = ("customer", "day", "amount"), datetime.date(2024, 6, 1)
    trained = lakemine.train_spend(transactions, *columns, promotion=day)
    rows, brief = trained.contest.rows(None), replace(trained.model, history=100)
    for model in (trained.model, brief):
        forecasts = pandas_of(lakemine.forecast_spend(model, transactions, *columns, promotion=day))
        both = (
            rows.select(["customer", "spent"])
            .to_pandas()
            .merge(forecasts, "left")
            .fillna({"prediction": 0})
        )
        errors = (both.prediction - both.spent) ** 2
        np.testing.assert_allclose(trained.contest.measure(model, rows), errors, rtol=1e-3)


@pytest.mark.real
def test_cdnow_adds_up_to_its_published_total(spark):
    rows = lakemine.read_input(spark, str(real_data("response/CDNOW_master.txt.gz"))).whole()
    purchases = purchases_of(rows, "customer_id", "date", "dollar_value")
    table = pandas_of(rfm_table(purchases, datetime.date(1998, 7, 1), history=546, horizon=1))
    assert table["monetary"].sum() == pytest.approx(2_500_315.63)


@pytest.mark.parametrize(
    ("call", "options", "message"),
    [
        ("compare_learners", {"methods": ["logti"]}, "no method 'logti'"),
        ("compare_learners", {"methods": ["best+logit"]}, "no search 'best'"),
        ("select_features", {"keep": ["responded"]}, "no column to learn from"),
        ("train_response", {"control": "none"}, "needs the --treatment"),
    ],
)
def test_settings_that_cannot_work(spark, call, options, message):
    with pytest.raises(SettingsError, match=message):
        getattr(lakemine, call)(frame_of(spark, samples.campaign(50)), "responded", **options)


def test_a_promotion_outside_the_transactions(spark):
    rows = frame_of(spark, samples.transactions(50))
    with pytest.raises(DataError, match="must start before the promotion"):
        lakemine.train_spend(rows, 1, 2, 3, promotion=datetime.date(2030, 1, 1))
