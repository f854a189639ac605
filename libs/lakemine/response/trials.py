"""A worker's part in trying methods on held-out rows."""

import time
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from lakemine.engine.worker import Share, Worker
from lakemine.errors import DataError, SettingsError
from lakemine.learners.blending import Blended, examples_of
from lakemine.learners.folds import LABEL, PART
from lakemine.learners.metrics import ScoreCounts
from lakemine.learners.sampling import random_for
from lakemine.response.fitting import Recipe, learn, noes_and_yeses, threshold_of


def parts_of(worker: Worker, tables: Iterable[pa.Table], parts: Sequence[int]) -> Share:
    """The rows of those parts, which are numbered anew from 0 in the order given."""
    places = np.full(np.iinfo(np.int8).max, -1, np.int8)
    places[list(parts)] = range(len(parts))
    share: Share = worker.blocks()
    for table in tables:
        new = places[table[PART].to_numpy()]
        share.append(table.drop_columns(PART).append_column(PART, pa.array(new)).filter(new >= 0))
    return share


def try_recipe(
    worker: Worker, share: Share, recipe: Recipe, train: Sequence[int], test: int, name: str
) -> tuple[dict[str, Any], list[str]]:
    """Prepares and learns on the `train` parts alone, and gives the metrics on the `test` part."""
    started = time.perf_counter()
    blended, _ = learn(worker, parts_of(worker, share, train), recipe, len(train), name)
    seconds = time.perf_counter() - started
    metrics = held_out_counts(worker, blended, parts_of(worker, share, [test])).metrics()
    return metrics | {"seconds": seconds}, blended.notes


def held_out_counts(worker: Worker, blended: Blended, tables: Iterable[pa.Table]) -> ScoreCounts:
    blend, chances, labels = blended.blend, [], []
    for table in tables:
        examples = examples_of(table, blend.encoder)
        chances.append(blend.probabilities(examples.features)[:, 1])
        labels.append(examples.labels)
    counts = ScoreCounts.of_arrays(
        worker.group, np.concatenate(chances), np.concatenate(labels), threshold_of(blended)
    )
    if not counts.has_both_outcomes:
        raise DataError(
            "A held-out part lacks responders or the others, so nothing can be measured on it. "
            "Hold out more rows at a time: fewer --folds, or a larger --test."
        )
    return counts


def with_responder_share(worker: Worker, share: Share, wanted: float, seed: int) -> Share:
    """Drops rows of one class at random until responders are that share of the rest."""
    chances = np.array([1 - wanted, wanted]) / noes_and_yeses(worker, share, LABEL)
    chances, random = chances / chances.max(), random_for("share", seed, worker.group.rank)
    return worker.blocks(
        t.filter(random.random(len(t)) < chances[t[LABEL].to_numpy()]) for t in share
    )


def check_folds(folds: int) -> None:
    if not 3 <= folds <= 100:
        raise SettingsError(f"folds must be from 3 to 100, but is {folds}.")


def rotation(folds: int, ordered: bool) -> list[tuple[list[int], int]]:
    """Each fold's training parts and test part. In order, a fold learns only from its past."""
    if ordered:
        return [(list(range(test)), test) for test in range(2, folds + 2)]
    return [([(test + i) % folds for i in range(1, folds)], test) for test in range(folds)]


def overlap_of(folds: list[tuple[list[int], int]]) -> float:
    return float(np.mean([1 / len(train) for train, _ in folds]))
