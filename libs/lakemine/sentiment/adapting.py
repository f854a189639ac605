"""A sentiment classifier for a domain with no labels, from domains that have them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import get_args

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from lakemine.engine.compute import Compute
from lakemine.engine.frames import column
from lakemine.errors import DataError, SettingsError
from lakemine.language.detection import choose_columns
from lakemine.language.word2vec import Word2Vec
from lakemine.learners.given import given_rows, refuse_new_classes, under_same_names
from lakemine.sentiment.domains import Adaptation, adapt_share
from lakemine.sentiment.inputs import split_posts, with_unlabelled, worker_rows
from lakemine.sentiment.opinions import Opinions
from lakemine.sentiment.training import (
    Objective,
    TrainedSentiment,
    judged,
    labels_beside,
    recipe_for,
)
from lakemine.tables.columns import find_column

MOST_SOURCES = 100


@dataclass(frozen=True)
class AdaptedSentiment(TrainedSentiment):
    """`predictions` has the target's rows."""

    sources: pa.Table
    """domain, texts, divergence and used, the nearest to the target first."""


def adapt_sentiment(
    sources: DataFrame,
    target: DataFrame,
    text: str | int,
    label: str | int,
    *,
    domain: str | int | None = None,
    method: Adaptation = "self-training",
    title: str | int | None = None,
    language: str | None = None,
    unlabelled: DataFrame | None = None,
    lexicon: Opinions | None = None,
    negations: Sequence[str] = (),
    encoder: str | None = None,
    objective: Objective = "recall",
    dimensions: int = Word2Vec.dimensions,
    seed: int = 0,
    compute: Compute | None = None,
) -> AdaptedSentiment:
    """`unlabelled` is more of the target's text. Labels in `target` only score the result."""
    if method not in get_args(Adaptation):
        raise SettingsError(f"method must be one of {get_args(Adaptation)}, but is '{method}'.")
    compute = compute or Compute()
    columns = choose_columns(sources, text, title, language)
    labels = labels_beside(sources, label, columns, objective)
    recipe = recipe_for(labels, columns, lexicon, negations, encoder, dimensions, seed)
    target = under_same_names(target, [columns.text, columns.title, labels.name])
    if target.isEmpty():
        raise DataError("The target has no rows.")
    if labels.name in target.columns:
        refuse_new_classes(target, labels)
    scored = given_rows(target, labels.name)
    name = F.lit("input") if domain is None else column(find_column(sources.columns, domain))
    name = F.coalesce(name.cast("string"), F.lit(""))
    counted = sources.groupBy(name).count().limit(MOST_SOURCES + 1).collect()
    sizes = {row[0]: row[1] for row in sorted(counted)}
    if len(sizes) > MOST_SOURCES:
        raise DataError(f"'{domain}' has over {MOST_SOURCES} different values. Is it the domain?")
    index = F.coalesce(*(F.when(name == own, place) for place, own in enumerate(sizes)))
    folded = split_posts(sources, columns, 0, seed).frame
    rows = worker_rows(folded, columns, labels.index(), index).union(worker_rows(target, columns))
    rows = with_unlabelled(rows, unlabelled, columns)
    work = partial(adapt_share, recipe=recipe, method=method, sources=len(sizes))
    fitted, _ = compute.spread(rows, work, ["hash"])
    used = (np.arange(len(sizes)) == np.argmin(fitted.divergences)) | (method != "issd")
    if not used.all():  # The classes' weights must be those of the rows that were learnt from.
        counts = sources.where(index == int(used.argmax())).groupBy(labels.index()).count()
        found = {row[0]: row[1] for row in counts.collect()}
        if len(found) < len(labels.counts):
            raise DataError("The nearest source lacks one of the classes. Use --method msd.")
        labels = replace(labels, counts=[found[i] for i in range(len(found))])
    table = pa.table(
        [list(sizes), list(sizes.values()), fitted.divergences, used],
        ["domain", "texts", "divergence", "used"],
    )
    result = judged(fitted, columns, labels, objective, scored, compute)
    return AdaptedSentiment(**vars(result), sources=table.sort_by("divergence"))
