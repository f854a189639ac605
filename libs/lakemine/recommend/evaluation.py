"""Scoring a method on held-out rows."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lakemine.engine.worker import Worker
from lakemine.language.vocabulary import with_values
from lakemine.learners.neighbours import Barred
from lakemine.recommend.feedback import Feedback, History
from lakemine.recommend.interactions import Rows
from lakemine.recommend.lists import USERS_A_CALL, top_lists
from lakemine.recommend.scorers import BiasedFactors, Popularity, Scorer
from lakemine.tracking.contest import Estimate

LIST_METRICS = ("ndcg", "precision", "recall", "map")
SQUARED_ERROR = "squared_error"


@dataclass(frozen=True)
class Trial:
    """Held-out rows, and what was known without them."""

    worker: Worker
    known: Rows
    held_out: Rows
    popularity: Popularity
    feedback: Feedback

    def ranking(self, scorer: Scorer, top: int, every: int = 1) -> dict[str, Estimate]:
        """Over every so many of the users who have a held-out liking."""
        names, listed = [*LIST_METRICS, "personal"], np.zeros(self.known.items + 1)
        sums = np.zeros((3, len(names)))
        for known, held_out in zip(self.known.blocks, self.held_out.blocks, strict=True):
            # An item seen in training can never be recommended, so it is not asked for.
            relevant = (held_out.likings > 0) > with_values(known.values, np.ones(known.values.nnz))
            rows = np.flatnonzero(np.diff(relevant.indptr))[::every]
            history = known[rows]
            lists = top_lists(
                self.worker, scorer, self.popularity, history, Barred(history.values), top
            )
            listed[lists.best.columns] = 1
            sums += _sums(
                np.column_stack([list_metrics(lists.best.columns, relevant[rows]), lists.personal])
            )
        coverage = Estimate(float(self.worker.group.max(listed[:-1]).mean()), 0, self.known.items)
        estimates = self._estimates(names, sums)
        return estimates and estimates | {"coverage": coverage}

    def rating(self, scorer: Scorer) -> dict[str, Estimate]:
        assert isinstance(scorer, BiasedFactors | Popularity)

        def errors(known: History, held_out: History) -> np.ndarray:
            pairs = held_out.values.tocoo()
            ratings = np.clip(
                scorer.ratings(known, *pairs.coords), self.feedback.low, self.feedback.high
            )
            return _sums(np.square(ratings - pairs.data, dtype=np.float64)[:, None])

        sums = np.zeros((3, 1))
        for known, held_out in zip(self.known.blocks, self.held_out.blocks, strict=True):
            spans = (slice(at, at + USERS_A_CALL) for at in range(0, len(known), USERS_A_CALL))
            sums += sum(self.worker.parallel(errors, [(known[s], held_out[s]) for s in spans]))
        return self._estimates([SQUARED_ERROR], sums)

    def _estimates(self, names: list[str], sums: np.ndarray) -> dict[str, Estimate]:
        totals = zip(names, self.worker.group.sum(sums).T.tolist(), strict=True)
        return {name: Estimate.of_sums(*total) for name, total in totals if total[0]}


def list_metrics(lists: np.ndarray, relevant: sparse.csr_array) -> np.ndarray:
    """A row for each user with a relevant item, and a column for each of LIST_METRICS."""
    wanted = np.diff(relevant.indptr)
    users, top = np.flatnonzero(wanted), lists.shape[1]
    if not len(users):
        return np.empty((0, len(LIST_METRICS)))
    items, possible = lists[users], np.minimum(wanted[users], top)
    hits = relevant[np.repeat(users, top), np.maximum(items, 0).ravel()].reshape(items.shape) > 0
    hits &= items >= 0
    discounts, found = 1 / np.log2(np.arange(top) + 2), hits.sum(axis=1)
    ndcg = hits @ discounts / np.cumsum(discounts)[possible - 1]
    precisions = hits.cumsum(axis=1) / np.arange(1, top + 1)
    return np.column_stack(
        [ndcg, found / top, found / wanted[users], (hits * precisions).sum(axis=1) / possible]
    )


def _sums(values: np.ndarray) -> np.ndarray:
    return np.array(
        [np.full(values.shape[1], len(values)), values.sum(axis=0), np.square(values).sum(axis=0)]
    )
