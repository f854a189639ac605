"""python -m benchmarks.response_papers [PART ...]: each paper's experiment, on public data."""

import pandas as pd

import lakemine
from benchmarks.response_data import DATA, bank, coil, in_spark, run_parts
from lakemine.learners.searches import SEARCHES
from lakemine.learners.significance import paired_p_value

TESTS = ["p_paired", "p_corrected"]


def deep(spark):
    """Networks with and without dropout on a quarter of bank-full, by F1."""
    methods = [shape + end for shape in ("mlp", "cnn", "lstm") for end in ("", "-dropout")]
    rows = in_spark(spark, bank("bank-full").sample(frac=0.25, random_state=0))
    result = lakemine.compare_learners(rows, "y", methods=methods, metric="f1", folds=3)
    return result.leaderboard[["method", "f1", "auc", "seconds", *TESTS]]


def rarer(spark):
    """Weighted and plain CBR and a network as responders get rarer, on a quarter of the bank."""
    rows = in_spark(spark, bank().sample(frac=0.25, random_state=0))
    options = {"methods": ["cbr", "knn", "mlp"], "responder_shares": [0.5, 0.2, 0.1, 0.05, 0.02]}
    result = lakemine.compare_learners(rows, "y", **options, folds=3)
    return result.leaderboard[["responder_share", "method", "auc", "f1", *TESTS]]


def searches(spark):
    """Every search on CoIL, with both of its files as one table and 40% held out."""
    rows = in_spark(spark, pd.concat(coil()))
    result = lakemine.select_features(rows, "CARAVAN", searches=list(SEARCHES), test=0.4)
    return result.searches[["search", "size", "auc", "log_loss", "subsets", "seconds"]]


def fusion(spark):
    """Semi-supervised trees on a quarter of the bank, with nine labels in ten hidden."""
    rows = in_spark(spark, bank().sample(frac=0.25, random_state=0))
    result = lakemine.label_customers(rows, "y", hide=0.9)
    by_fold = result.folds.pivot(index="fold", columns="method")
    gaps = by_fold.xs("fusion", axis=1, level=1) - by_fold.xs("supervised", axis=1, level=1)
    print(result.counts, gaps.apply(lambda gap: paired_p_value(gap.to_numpy())), sep="\n")
    return result.leaderboard[["method", "auc", "accuracy", "precision", "f1", *TESTS]]


def amounts(spark):
    """LMW and LMS on CDNOW's last six months."""
    rows = lakemine.read_input(spark, str(DATA / "CDNOW_master.txt.gz")).whole()
    result = lakemine.train_spend(rows, "customer_id", "date", "dollar_value")
    print(result.notes, result.errors, sep="\n")
    return pd.Series(result.metrics)


if __name__ == "__main__":
    run_parts(amounts, searches, fusion, rarer, deep)
