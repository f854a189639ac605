"""Any set of methods on the same folds, with tests of their differences."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from time import perf_counter
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from lakemine.engine.compute import Compute
from lakemine.engine.worker import Share, Worker
from lakemine.errors import SettingsError, require_positive
from lakemine.learners.catalogue import learners_for
from lakemine.learners.choices import COMPARED, RESPONDER_SHARE, SEMI_SUPERVISED, Metric
from lakemine.learners.folds import LABEL, PART
from lakemine.learners.significance import leaderboard
from lakemine.learners.splits import SplitKind
from lakemine.response.campaign import Campaign
from lakemine.response.choosing import Rules, choose_columns
from lakemine.response.few_labels import KNOWN, RELIABLE, graph_rows, is_known, prepare, taught_tree
from lakemine.response.fitting import Recipe, screen_columns
from lakemine.response.trials import (
    check_folds,
    held_out_counts,
    overlap_of,
    parts_of,
    rotation,
    try_recipe,
    with_responder_share,
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Comparison:
    leaderboard: pd.DataFrame
    """Mean metrics, best first. The p-values are of each method against the best."""
    folds: pd.DataFrame
    """A row for each method, fold and repeat."""
    notes: list[str]


def compare_learners(
    customers: DataFrame,
    label: str | int,
    *,
    methods: Sequence[str] = COMPARED,
    metric: Metric = "auc",
    folds: int = 5,
    repeats: int = 1,
    responder_shares: Sequence[float] = (),
    hide: float = 0,
    exclude: Sequence[str] = (),
    allow: Sequence[str] = (),
    positive: str | None = None,
    time: str | None = None,
    group: str | None = None,
    split: SplitKind | None = None,
    seed: int = 0,
    compute: Compute | None = None,
) -> Comparison:
    """Cross-validates each method, all its preparation and tuning inside the fold.

    A method is a learner, or a search for columns and a learner, as in "sffs+logit". With
    `responder_shares`, everything is run again on rows drawn to each share. The semi-supervised
    methods also learn from rows whose label is blank, or is among the share `hide` withheld.
    """
    require_positive(repeats=repeats, methods=len(methods))
    check_folds(folds)
    if not all(0 < share < 1 for share in responder_shares):
        raise SettingsError("Each responder share must lie between 0 and 1.")
    methods = list(dict.fromkeys(methods))
    for method in set(methods) - set(SEMI_SUPERVISED):
        learners_for(method.rpartition("+")[2])
    few_labels = bool(hide or set(methods) & set(SEMI_SUPERVISED))
    if few_labels and responder_shares:
        raise SettingsError("--responder-shares needs every label, so not --hide or its methods.")
    campaign = Campaign.of(customers, label, positive, exclude, allow, time, group, few_labels)
    Rules().check([m.rpartition("+")[0] for m in methods if "+" in m], campaign.columns.names)
    parted = campaign.split(split, 0, seed)
    turns = rotation(folds, parted.ordered)
    work = partial(
        _compare,
        recipe=campaign.recipe(parted, seed),
        methods=methods,
        turns=turns,
        draws=list(product(dict.fromkeys(responder_shares) or [None], range(repeats))),
    )
    rows = campaign.for_workers(
        parted.in_parts(turns[-1][1] + 1), {KNOWN: is_known(campaign, hide, seed)}
    )
    (records, notes), _ = (compute or Compute()).spread(rows, work, campaign.columns.names)
    scores = pd.DataFrame(records)

    def ranked(own: pd.DataFrame) -> pd.DataFrame:
        return leaderboard(own.drop(columns=[RESPONDER_SHARE, "repeat"]), metric, overlap_of(turns))

    if not responder_shares:
        return Comparison(
            ranked(scores), scores.drop(columns=RESPONDER_SHARE), campaign.notes + notes
        )
    boards = {share: ranked(own) for share, own in scores.groupby(RESPONDER_SHARE, sort=False)}
    board = (
        pd.concat(boards, names=[RESPONDER_SHARE])
        .reset_index(RESPONDER_SHARE)
        .reset_index(drop=True)
    )
    return Comparison(board, scores, campaign.notes + notes)


def _compare(
    worker: Worker,
    share: Share,
    recipe: Recipe,
    methods: list[str],
    turns: list[tuple[list[int], int]],
    draws: list[tuple[float | None, int]],
) -> tuple[tuple[list[dict[str, Any]], list[str]], list[pa.Table]]:
    records: list[dict[str, Any]] = []
    graph: pa.Table | None = None
    notes: list[str] = []
    if set(methods) & set(SEMI_SUPERVISED):
        graph, notes = graph_rows(worker, share, recipe.seed)
    share = worker.blocks(t.filter(t[LABEL].is_valid()) for t in share.drain())
    notes += screen_columns(worker, worker.blocks(t.filter(t[KNOWN]) for t in share), recipe)
    searches = list(dict.fromkeys(m.rpartition("+")[0] for m in methods if "+" in m))
    for (wanted, repeat), (fold, (train, test)) in product(draws, enumerate(turns, 1)):
        log.info("Fold %d of %d", fold, len(turns))
        seeded = replace(recipe, seed=recipe.seed + repeat)
        rows = share if wanted is None else with_responder_share(worker, share, wanted, seeded.seed)
        rows = worker.blocks(t.filter(pc.field(KNOWN) | (pc.field(PART) == test)) for t in rows)
        if searches:
            learnt = parts_of(worker, rows, train)
            choices, found = choose_columns(worker, learnt, seeded, len(train), searches, Rules())
            notes += found
        for method in methods:
            search, _, learner = method.rpartition("+")
            columns = recipe.columns.only(choices[search].columns) if search else recipe.columns
            own = replace(seeded, method=learner, columns=columns)
            if graph is not None and method in SEMI_SUPERVISED:
                metrics, found = _try_guessing(worker, graph, rows, own, train, test), []
            else:
                metrics, found = try_recipe(worker, rows, own, train, test, f"trial-{len(records)}")
            records.append(
                {RESPONDER_SHARE: wanted, "method": method, "fold": fold, "repeat": repeat + 1}
                | metrics
            )
            notes += found if fold == len(turns) else []
    return (records, list(dict.fromkeys(notes))), []


def _try_guessing(
    worker: Worker, graph: pa.Table, rows: Share, recipe: Recipe, train: list[int], test: int
) -> dict[str, float]:
    started, alone = perf_counter(), Worker(worker.threads)
    tree = taught_tree(
        alone, *prepare(alone, graph, train, recipe, RELIABLE), recipe, recipe.method
    )
    seconds = perf_counter() - started
    counts = held_out_counts(worker, tree, parts_of(worker, rows, [test]))
    return counts.metrics() | {"seconds": seconds}
