"""Implicit ALS at rank 64 for 10 iterations, then the top 10 for every user.

Every peer gets the confidence and the usual penalty that lakemine starts from.
"""

import numpy as np
import pyarrow.parquet as pq
from pyspark.ml.recommendation import ALS
from pyspark.sql import functions as F
from scipy import sparse
from threadpoolctl import threadpool_limits

import lakemine
from benchmarks import inputs
from benchmarks.timing import (
    CORES,
    Race,
    computed,
    in_this_process,
    parquet_in_memory,
    parquet_in_spark,
)
from lakemine.engine.frames import to_arrow
from lakemine.engine.worker import Worker
from lakemine.learners.neighbours import Barred, best_products
from lakemine.recommend.als import Als, default_strengths, fit_implicit
from lakemine.recommend.evaluation import list_metrics
from lakemine.recommend.feedback import Feedback
from lakemine.recommend.fitting import Recipe, fit_share
from lakemine.recommend.interactions import Rows
from lakemine.recommend.lists import top_lists

MAKE = inputs.ratings
SHAPE = 100_000, 20_000


class Judge:
    def __init__(self):
        self.folder, held_out = inputs.prepare(MAKE)
        self.seen, self.wanted = _matrix(pq.read_table(self.folder)), _matrix(held_out)
        self.alpha, self.penalty = default_strengths(*SHAPE, self.seen.nnz)

    def lists(self, lists):
        return list_metrics(lists, self.wanted)[:, 0].mean()

    def factors(self, get_factors):
        return self.lists(best_products(*get_factors(), 10, Barred(self.seen)).columns)


def ours(rows, compute):
    only_als = {"method": "als", "search_seconds": 0, "test": 0, "lists": False}
    return lakemine.train_recommender(rows, **only_als, compute=compute).model


def on_spark(spark, compute):
    judge, models = Judge(), {}

    def fit_ours(rows):
        model = models["ours"] = ours(rows, compute)
        users = lambda: model.scorer.users(model.feedback.history(model.histories))  # noqa: E731
        return lambda: (
            _placed(model.users, users(), 0),
            _placed(model.items, model.scorer.items, 1),
        )

    def fit_mllib(rows):
        # MLlib multiplies the penalty by each user's or item's number of ratings.
        penalty = judge.penalty / (judge.seen.nnz / np.sqrt(np.prod(SHAPE)))
        als = ALS(
            rank=64, maxIter=10, implicitPrefs=True, alpha=judge.alpha, regParam=penalty, seed=0
        )
        model = models["MLlib"] = als.setNumBlocks(CORES).fit(rows.withColumn("rating", F.lit(1.0)))
        sides = map(to_arrow, (computed(model.userFactors), computed(model.itemFactors)))
        return lambda: [
            _placed(t["id"], np.stack(t["features"].to_numpy()), i) for i, t in enumerate(sides)
        ]

    contestants = {"lakemine": fit_ours, "MLlib": fit_mllib}
    yield Race(
        "Implicit ALS", "nDCG@10", parquet_in_spark(spark, judge.folder), judge.factors, contestants
    )

    def mllib_lists(users):
        model, everyone = models["MLlib"], users.count() == SHAPE[0]
        lists = (
            model.recommendForAllUsers(10) if everyone else model.recommendForUserSubset(users, 10)
        )
        return computed(lists.withColumn("items", F.col("recommendations.item")))

    def users(small):
        return spark.range(SHAPE[0] // (100 if small else 1)).select(
            F.col("id").cast("int").alias("user")
        )

    def quality(frame):
        return judge.lists(
            np.stack(to_arrow(frame.select("user", "items")).sort_by("user")["items"].to_numpy())
        )

    contestants = {
        "lakemine": lambda users: computed(lakemine.score(models["ours"], users, compute)),
        "MLlib (keeps seen items)": mllib_lists,
    }
    yield Race("Top 10", "nDCG@10", users, quality, contestants)


def in_process():
    judge, models = Judge(), {}

    def fit_ours(matrix):
        def work(worker, _):
            history = Feedback("count").history(matrix)
            rows = Rows(worker.blocks([history]), SHAPE[0], *[matrix.sum(axis=0)] * 2, pairs=0)
            return (
                fit_implicit(worker, rows, "als", Als(), judge.alpha, judge.penalty),
                history,
            ), []

        (scorer, history), _ = in_this_process(work, None)
        return lambda: (scorer.users(history), scorer.items)

    def fit_peer(matrix):
        from implicit.cpu.als import AlternatingLeastSquares

        with threadpool_limits(1, "blas"):
            settings = {"iterations": 10, "num_threads": CORES, "random_state": 0}
            model = models["implicit"] = AlternatingLeastSquares(
                64, judge.penalty, 1 + judge.alpha, **settings
            )
            model.fit(sparse.csr_matrix(matrix), show_progress=False)
        return lambda: (model.user_factors, model.item_factors)

    contestants = {"lakemine": fit_ours, "implicit": fit_peer}
    yield Race(
        "Implicit ALS",
        "nDCG@10",
        parquet_in_memory(judge.folder, _matrix),
        judge.factors,
        contestants,
    )

    recipe = Recipe(method="als", search_seconds=0, lists=False)
    model = in_this_process(fit_share, pq.read_table(judge.folder), recipe=recipe)[0].model

    def our_lists(users):
        history = model.feedback.history(model.histories[:users])
        lists = top_lists(
            Worker(CORES), model.scorer, model.popularity, history, Barred(history.values), 10
        )
        return model.items.to_numpy()[lists.best.columns]

    def peer_lists(users):
        with threadpool_limits(CORES):
            return models["implicit"].recommend(
                np.arange(users), sparse.csr_matrix(judge.seen[:users]), N=10
            )[0]

    contestants = {"lakemine": our_lists, "implicit": peer_lists}
    yield Race(
        "Top 10", "nDCG@10", lambda small: 1000 if small else SHAPE[0], judge.lists, contestants
    )


def _matrix(table):
    ends = table["user"].to_numpy(), table["item"].to_numpy()
    return sparse.csr_array((np.ones(len(table), np.float32), ends), shape=SHAPE)


def _placed(ids, factors, side):
    result = np.zeros((SHAPE[side], factors.shape[1]), np.float32)
    result[np.asarray(ids)] = factors
    return result
