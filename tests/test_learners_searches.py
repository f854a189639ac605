"""Searches for columns, and label propagation."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.semi_supervised import LabelSpreading

from lakemine.engine.worker import Worker
from lakemine.errors import SettingsError
from lakemine.learners.blending import encode_parts
from lakemine.learners.encoding import fit_encoder
from lakemine.learners.guessing import propagate
from lakemine.learners.logit import Examples
from lakemine.learners.searches import SEARCHES
from lakemine.learners.subsets import LogitJudge
from lakemine.response.choosing import Rules, choose_columns
from lakemine.response.fitting import Recipe
from test_learners_tabular import columns_of, share_of


def wide(count, width):
    """x3, x7 and x11 carry the signal."""
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.standard_normal((count, width))).add_prefix("x")
    return rows, np.int8(random.logistic(size=count) < 1.5 * rows.x3 - rows.x7 + 0.7 * rows.x11 - 1)


def chosen(rows, labels, search, **rules):
    worker, recipe = Worker(2), Recipe([0, 1], columns_of(rows))
    share = share_of(worker, rows, labels)
    return choose_columns(worker, share, recipe, 5, [search], Rules(**rules))[0][search]


@pytest.mark.parametrize("search", SEARCHES)
def test_a_search_finds_the_signal_and_one_of_two_copies(search):
    rows, labels = wide(1500, 16)
    rows["copy"] = rows["x3"]
    columns = chosen(rows, labels, search, min_gain=5).columns
    assert {"x3", "x7"} <= {name.replace("copy", "x3") for name in columns} <= {"x3", "x7", "x11"}
    if search not in ("rfe", "cfs"):  # Those two do not judge a column by what it adds.
        assert len(columns) == 3
    assert chosen(rows, labels, search, min_gain=5).columns == columns


@pytest.mark.parametrize("search", SEARCHES)
def test_a_search_keeps_to_its_rules(search):
    assert set(chosen(*wide(800, 14), search, keep=("x0",), most=2).columns) == {"x0", "x3"}


def test_three_in_500_are_found_within_the_budget_and_nothing_is_scored_twice(monkeypatch):
    scored, judge = [], LogitJudge.__call__
    monkeypatch.setattr(LogitJudge, "__call__", lambda self, s: scored.append(s) or judge(self, s))
    choice = chosen(*wide(1500, 500), "improved-sffs", max_subsets=1000)
    assert choice.columns == ["x3", "x7", "x11"]
    assert len(scored) == len(set(scored)) == choice.subsets < 1000


def test_floating_drops_a_column_that_two_later_ones_replace():
    rows, _ = wide(4000, 12)
    random = np.random.default_rng(1)
    rows["proxy"] = rows.x0 + rows.x1 + 0.6 * random.standard_normal(4000)
    labels = np.int8(random.logistic(size=4000) < 1.5 * (rows.x0 + rows.x1))
    assert "proxy" in chosen(rows, labels, "sfs").columns
    assert set(chosen(rows, labels, "sffs").columns) == {"x0", "x1"}


def test_the_quick_judge_agrees_with_refitting_every_fold():
    (rows, labels), worker = wide(1500, 12), Worker(1)
    share = share_of(worker, rows, labels)
    encoder = fit_encoder(share, columns_of(rows), worker.group)
    parts = [Examples.joined(list(part)) for part in encode_parts(worker, share, encoder, 5)]
    scores = encoder.dense(encoder.codes(pa.Table.from_pandas(rows)))[:, :8]
    folds = PredefinedSplit(np.arange(1500) % 5)
    chances = cross_val_predict(
        LogisticRegression(C=1 / 3), scores, labels, cv=folds, method="predict_proba"
    )
    ours = LogitJudge(encoder, parts, [*range(5)])(frozenset(range(8)))
    assert ours == pytest.approx(log_loss(labels, chances, normalize=False), abs=0.3)


def test_a_backward_search_of_many_columns_is_refused():
    with pytest.raises(SettingsError, match="sbs takes up to 200"):
        Rules().check(["sbs"], [f"x{index}" for index in range(500)])


def test_propagation_matches_scikit_learn():
    random = np.random.default_rng(0)
    graph = np.triu(random.random((200, 200)) < 0.05, 1) * 1.0
    graph += graph.T
    known, labels = np.arange(30), random.integers(2, size=30)
    peer = LabelSpreading(lambda *_: graph.copy(), alpha=0.9, max_iter=1000, tol=1e-9)
    peer.fit(np.zeros((200, 1)), np.append(labels, np.full(170, -1)))
    ours = propagate(sparse.csr_array(graph), known, labels)
    np.testing.assert_allclose(ours, peer.label_distributions_[:, 1], atol=2e-3)
