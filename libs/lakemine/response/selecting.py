"""Finding the few columns that a response model needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame

from lakemine.engine.compute import Compute
from lakemine.engine.worker import Share, Worker
from lakemine.errors import require_positive
from lakemine.learners.catalogue import learners_for
from lakemine.learners.choices import Method
from lakemine.learners.metrics import ScoreCounts
from lakemine.learners.splits import SplitKind
from lakemine.response.assessing import TrainedResponse, assess
from lakemine.response.campaign import Campaign
from lakemine.response.choosing import Choice, Rules, choose_columns
from lakemine.response.fitting import PARTS, Recipe, Summary, learn, screen_columns, summarise
from lakemine.response.trials import held_out_counts, parts_of
from lakemine.tables.columns import find_column

EVERY_COLUMN = "all columns"


@dataclass(frozen=True)
class Selection:
    columns: list[str]
    """The best search's, the strongest first."""
    search: str
    """The best by validation loss. Held-out rows have no say."""
    searches: pd.DataFrame
    """Each search's columns, effort and held-out metrics, and those of all the columns."""
    trained: TrainedResponse
    """On the best search's columns. Its notes include the searches'."""


def select_features(
    customers: DataFrame,
    label: str | int,
    *,
    searches: Sequence[str] = ("improved-sffs",),
    judge: str = Rules.judge,
    method: Method = "logit",
    keep: Sequence[str] = (),
    max_columns: int | None = None,
    min_gain: float | None = None,
    max_subsets: int = Rules.max_subsets,
    exclude: Sequence[str] = (),
    allow: Sequence[str] = (),
    positive: str | None = None,
    time: str | None = None,
    group: str | None = None,
    split: SplitKind | None = None,
    test: float = 0.2,
    seed: int = 0,
    compute: Compute | None = None,
) -> Selection:
    """Searches on the training rows, then trains `method` on the best columns and scores it.

    `judge` is the learner whose cross-validated log loss steers a search. A column must save
    `min_gain` of the summed loss, and a search scores at most `max_subsets`.
    """
    require_positive(
        max_columns=max_columns, max_subsets=max_subsets, test=test, searches=len(searches)
    )
    learners_for(method)
    compute = compute or Compute()
    campaign = Campaign.of(customers, label, positive, exclude, allow, time, group)
    kept = tuple(dict.fromkeys(find_column(customers.columns, name) for name in keep))
    rules, names = Rules(judge, kept, max_columns, min_gain, max_subsets), campaign.columns.names
    rules.check(searches, names)
    folds = campaign.split(split, test, seed)
    recipe = replace(campaign.recipe(folds, seed), method=method)
    work = partial(_select, recipe=recipe, searches=list(dict.fromkeys(searches)), rules=rules)
    rows = campaign.for_workers(folds.in_parts(PARTS), campaign.case_ids(method))
    found, _ = compute.spread(rows, work, names)
    trained = assess(found.summary, campaign, folds, compute, counts=found.counts)
    return Selection(found.columns, found.search, pd.DataFrame(found.records), trained)


@dataclass(frozen=True)
class _Found:
    """The best search, with its columns, their model and its held-out counts."""

    search: str
    columns: list[str]
    summary: Summary
    counts: ScoreCounts
    records: list[dict[str, Any]]
    """Of every search."""


def _select(
    worker: Worker, share: Share, recipe: Recipe, searches: list[str], rules: Rules
) -> tuple[_Found, list[pa.Table]]:
    learnt = parts_of(worker, share, range(PARTS))
    suspects = screen_columns(worker, learnt, recipe)
    choices, notes = choose_columns(worker, learnt, recipe, PARTS, searches, rules)
    best, records = min(choices, key=lambda search: choices[search].cost), []
    everything = {EVERY_COLUMN: Choice(recipe.columns.names, 0, 0, 0.0)}
    for index, (search, choice) in enumerate((choices | everything).items()):
        own = replace(recipe, columns=recipe.columns.only(choice.columns))
        learnt = parts_of(worker, share, range(PARTS))
        blended, parts = learn(worker, learnt, own, PARTS, f"trial-{index}")
        counts = held_out_counts(worker, blended, parts_of(worker, share, [PARTS]))
        if search == best:
            chosen = summarise(worker, blended, parts, own, suspects + notes), counts
        effort = {"subsets": choice.subsets, "seconds": choice.seconds}
        record = {"search": search, "size": len(choice.columns)} | counts.metrics() | effort
        records.append(record | {"columns": ", ".join(choice.columns)})
    return _Found(best, choices[best].columns, *chosen, records), []
