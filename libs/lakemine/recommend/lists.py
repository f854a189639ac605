"""Top-N lists: personal ones, or popular items for a user who likes nothing yet."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from lakemine.engine.worker import Worker
from lakemine.learners.neighbours import Barred, Best
from lakemine.recommend.feedback import History
from lakemine.recommend.scorers import BiasedFactors, Popularity, Scorer

USERS_A_CALL = 4096


@dataclass(frozen=True)
class Lists:
    best: Best
    personal: np.ndarray


def top_lists(
    worker: Worker,
    scorer: Scorer,
    popularity: Popularity,
    history: History,
    barred: Barred,
    top: int,
) -> Lists:
    best = Best.empty(len(history), top)
    evidence = (
        np.diff(history.values.indptr)
        if isinstance(scorer, BiasedFactors)
        else history.likings.sum(axis=1)
    )
    personal = (evidence > 0) & (not isinstance(scorer, Popularity))

    def fill(method: Scorer, rows: np.ndarray) -> None:
        whole = len(rows) == len(history)
        part = method.best(
            history if whole else history[rows], top, barred if whole else barred[rows]
        )
        best.columns[rows], best.scores[rows] = part.columns, part.scores

    step = min(USERS_A_CALL, len(history) // worker.threads + 1)
    groups = (scorer, np.flatnonzero(personal)), (popularity, np.flatnonzero(~personal))
    calls = [
        (method, rows[at : at + step])
        for method, rows in groups
        for at in range(0, len(rows), step)
    ]
    if worker.threads == 1:
        worker.parallel(fill, calls)
    else:
        with threadpool_limits(1):  # Threads take whole tiles, which BLAS must not split again.
            worker.parallel(fill, calls)
    return Lists(best, personal)


def list_schema(item: pa.DataType, reason: pa.DataType) -> pa.Schema:
    """What every recommender answers for a user."""
    lists = {"items": pa.list_(item), "scores": pa.list_(pa.float32())}
    return pa.schema(lists | {"source": pa.string(), "reasons": pa.list_(reason)})
