"""Trees that also learn from rows whose label is unknown."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column
from pyspark.sql import functions as F

from lakemine.engine.worker import Share, Worker
from lakemine.errors import DataError, SettingsError
from lakemine.learners.blending import Blended, Parts, Schooling, fit_blend
from lakemine.learners.encoding import Encoder, fit_encoder
from lakemine.learners.folds import LABEL, PART
from lakemine.learners.guessing import UNSURE, Teacher
from lakemine.learners.logit import Examples
from lakemine.learners.sampling import common_table
from lakemine.learners.splits import row_hash
from lakemine.response.campaign import Campaign
from lakemine.response.fitting import Recipe, noes_and_yeses
from lakemine.tables.columns import is_unlabelled

KNOWN = "lakemine_known"
RELIABLE = 0.7
MOST_OF_A_KIND = 20_000
"""Labelled rows in the graph, and unlabelled ones."""
_FEWEST_UNLABELLED = 20


def is_known(campaign: Campaign, hide: float, seed: int) -> Column:
    """Whether a row has a label, and is not among the share `hide` whose label is withheld."""
    if not 0 <= hide < 1:
        raise SettingsError(f"hide is a share, but is {hide}.")
    rows, labels = campaign.customers, campaign.labels
    if not hide:
        return ~is_unlabelled(labels.name)
    draw = F.pmod(row_hash(rows, rows.columns, seed + 1, labels), F.lit(10_000)) / 10_000
    return ~is_unlabelled(labels.name) & (draw >= hide)


def graph_rows(worker: Worker, share: Share, seed: int) -> tuple[pa.Table, list[str]]:
    """The rows to learn from, the same on every worker, and a note if they are a sample."""
    kinds = noes_and_yeses(worker, share, KNOWN)
    if kinds[0] < _FEWEST_UNLABELLED:
        raise DataError(
            f"Only {kinds[0]} rows lack a label. To try the methods on labelled rows, withhold "
            "some labels, as with --hide 0.9."
        )
    chances = MOST_OF_A_KIND / np.maximum(kinds, 1)
    rows = common_table(worker.group, share, lambda t: chances[1 * t[KNOWN].to_numpy()], seed)
    note = f"The methods learnt from a sample of {len(rows):,} of the {kinds.sum():,} rows."
    ordered = rows.sort_by([(name, "ascending") for name in rows.column_names])
    return ordered, [note] if kinds.max() > MOST_OF_A_KIND else []


def prepare(
    alone: Worker, rows: pa.Table, train: list[int], recipe: Recipe, keep: float
) -> tuple[Teacher, Parts, Encoder]:
    """Rows outside the `train` parts are not even in the graph."""
    rows = rows.filter(pc.field(PART).isin(train))
    encoder = fit_encoder([rows], recipe.columns, alone.group)
    known, places = rows[KNOWN].to_numpy(), rows[PART].to_numpy()
    labels = np.where(known, rows[LABEL].fill_null(0).to_numpy(), UNSURE).astype(np.int8)
    nodes = Examples(encoder.codes(rows), labels, ids=np.arange(len(rows)))
    teacher = Teacher(encoder, nodes.features, np.flatnonzero(~known), keep, recipe.seed)
    return teacher, [alone.blocks([nodes[known & (places == part)]]) for part in train], encoder


def taught_tree(
    alone: Worker, teacher: Teacher, parts: Parts, encoder: Encoder, recipe: Recipe, method: str
) -> Blended:
    """Tuned and calibrated on true labels alone."""
    plan = Schooling({"tree": partial(teacher.learn, method=method)}, seed=recipe.seed)
    return fit_blend(alone, encoder, parts, replace(plan, ordered=recipe.ordered))
