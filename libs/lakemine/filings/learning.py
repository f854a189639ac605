"""A year's topics: how many to have, and how good they are."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from scipy import sparse

from lakemine.engine.blocks import Blocks
from lakemine.engine.worker import Worker
from lakemine.filings.methods import Method
from lakemine.filings.terms import Terms
from lakemine.language.lda import Lda, fit_lda
from lakemine.language.topic_count import counts_to_try
from lakemine.language.topic_learning import Learnt, choose_count, judge_topics
from lakemine.language.topics import Topics
from lakemine.learners.folds import FOLD, TRAIN, VALIDATION

Counted = Blocks[tuple[sparse.csr_array, pa.Table]]
"""Counts of terms, with each row's firm, size, hash and fold."""


@dataclass(frozen=True)
class Recipe:
    method: Method
    topics: int | None
    industries: int | None
    epochs: int
    top: int
    seed: int
    has_years: bool


def learn_topics(
    worker: Worker, counted: Counted, terms: Terms, recipe: Recipe, name: str
) -> tuple[Topics, Learnt]:
    firms = worker.group.total(sum(facts.num_rows for _, facts in counted))[0]
    counts = [recipe.topics] if recipe.topics else counts_to_try(firms)
    rows, words = partial(_rows, counted, terms), len(terms.words)
    settings = Lda(counts[0], recipe.epochs, recipe.seed)
    count, trials = choose_count(worker, rows, words, counts, settings, name)
    topics = fit_topics(worker, counted, terms, count, recipe, name)
    return topics, judge_topics(worker, rows, topics, trials, terms.idf[:words] > 0, recipe.seed)


def fit_topics(
    worker: Worker, counted: Counted, terms: Terms, count: int, recipe: Recipe, name: str
) -> Topics:
    rows = _rows(counted, terms, TRAIN, VALIDATION)
    return fit_lda(worker, rows, len(terms.words), Lda(count, recipe.epochs, recipe.seed), name)


def _rows(
    counted: Counted, terms: Terms, *folds: int
) -> Iterator[tuple[sparse.csr_array, np.ndarray]]:
    for counts, facts in counted:
        wanted = np.isin(facts[FOLD].to_numpy(), folds)
        yield terms.for_topics(counts[wanted]), facts["hash"].to_numpy()[wanted]
