"""Validating a learner on places that it has not seen, then training it on all of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from lakemine.engine.blocks import Blocks
from lakemine.engine.worker import Share, Worker
from lakemine.errors import DataError
from lakemine.forest.model import features_of
from lakemine.learners.blend import Blend, Member
from lakemine.learners.blending import encode_parts
from lakemine.learners.catalogue import learners_for
from lakemine.learners.encoding import Columns, fit_encoder
from lakemine.learners.folds import ID, LABEL, PART
from lakemine.learners.interface import Lesson
from lakemine.learners.logit import Examples
from lakemine.tracking.model import list_column

VALUES, BASELINE = "lakemine_values", "lakemine_baseline"
ANSWERS = pa.schema({ID: pa.string(), VALUES: pa.list_(pa.float64()), BASELINE: pa.float64()})
"""The values are the classes' probabilities, or the one amount."""
FEWEST_FOLDS = 3


def cross_validate(
    worker: Worker,
    share: Share,
    columns: Sequence[str],
    derive: bool,
    method: str,
    classes: int,
    folds: int,
    seed: int,
) -> tuple[tuple[Blend, list[str]], Iterator[pa.Table]]:
    """The learner trained on every row, and each row's answer from one that did not see its fold.

    The baseline is the other folds' commonest class, or their mean amount.
    """
    names = features_of(share[0], columns, derive)[0].column_names
    tables = worker.blocks(_prepared(table, columns, derive) for table in share.drain())
    encoder, group = fit_encoder(tables, Columns(names), worker.group), worker.group
    parts = encode_parts(worker, tables.drain(), encoder, folds)
    totals = group.sum(np.array([_totals(part, classes) for part in parts]))
    filled = [fold for fold in range(folds) if totals[fold].any()]
    if len(filled) < FEWEST_FOLDS:
        raise DataError(
            f"The labelled places fall into {len(filled)} fold(s), and validation needs "
            f"{FEWEST_FOLDS}. Give more of them, or a smaller --block."
        )
    learner, notes = learners_for(method)[method], list[str]()

    def trained(among: list[int]) -> Blend:
        train = [worker.blocks(replace(b, ids=None) for b in parts[fold]) for fold in among]
        lesson = Lesson(worker, encoder, classes, train, seed=seed)
        if method == "svm":  # A forest has nothing to tune.
            lesson = replace(lesson, train=train[1:], validation=train[0])
        fit = lesson.tuned_then_refitted(learner) if lesson.validation else learner(lesson)
        predictor: Any = fit.predictor
        notes[:] = [f"{method} {note}." for note in lesson.notes]
        return Blend(encoder, [Member(method, 1.0, predictor)], np.zeros(lesson.outputs))

    answers: Blocks[pa.Table] = worker.blocks()
    for place, fold in enumerate(filled):
        others = filled[place + 1 :] + filled[:place]
        blend, known = trained(others), totals[others].sum(axis=0)
        baseline = known.argmax() if classes else known[1] / known[0]
        for block in parts[fold]:
            values = (blend.probabilities if classes else blend.margins)(block.features)
            own = [block.ids, list_column(values), np.full(len(values), float(baseline))]
            answers.append(pa.table(own, ANSWERS.names).cast(ANSWERS))
    return (trained(filled), notes), iter(answers)


def _prepared(table: pa.Table, columns: Sequence[str], derive: bool) -> pa.Table:
    features = features_of(table, columns, derive)[0]
    for name in (ID, LABEL, PART):
        features = features.append_column(name, table[name])
    return features


def _totals(part: Blocks[Examples], classes: int) -> np.ndarray:
    """Each class's rows, or the rows and the sum of their amounts."""
    labels = np.concatenate([block.labels for block in part])
    return np.bincount(labels, None, classes) if classes else np.array([len(labels), labels.sum()])
