"""Each method learns from what came before a period, and predicts that period."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from lakemine.engine.blocks import Blocks
from lakemine.engine.worker import Share, Worker
from lakemine.errors import DataError
from lakemine.learners.encoding import Columns, Encoder, fit_encoder
from lakemine.learners.folds import LABEL
from lakemine.learners.interface import Fit, Learner, Lesson
from lakemine.learners.linear import learn_logit
from lakemine.learners.logit import Examples
from lakemine.learners.networks import Network, train_network
from lakemine.learners.sampling import random_for
from lakemine.learners.svm import learn_svm
from lakemine.markets.choices import PLAIN_NAMES
from lakemine.markets.indicators import DAYS, NAMES
from lakemine.markets.model import ChartNetwork, DirectionModel, codes_of, features_of

TICKER, DAY = "lakemine_ticker", "lakemine_day"
PLACE = "lakemine_place"
"""What a round's bounds apply to: the day's number, or the part that a random split drew."""
KNOWN = "lakemine_known"
"""The place at which a row's outcome became known."""
FEWEST_ROWS = 20
_CHARTS_AN_EPOCH = 10_000
_MOST_ROWS_VALIDATED = 4000
_MOST_ROWS_COPIED = 50_000
_ROWS_A_BLOCK = 1 << 14


@dataclass(frozen=True)
class Round:
    """Rows before `validation` are learnt from, those from it tune, and those from `test` judge."""

    validation: int
    test: int
    end: int


@dataclass(frozen=True)
class _Days:
    keys: pa.Table
    examples: Examples
    places: np.ndarray
    known: np.ndarray

    def before(self, place: int) -> np.ndarray:
        # After a halt in trading, a row's outcome may lie far beyond the next day.
        return (self.places < place) & (self.known <= place)


@dataclass(frozen=True)
class _Fitted:
    model: DirectionModel
    """The first method's."""
    notes: list[str]
    answers: Blocks[pa.Table]


def output_schema(methods: Sequence[str]) -> pa.Schema:
    keys = {TICKER: pa.string(), DAY: pa.date32(), "period": pa.int32()}
    return pa.schema(keys | {f"probability_{method}": pa.float64() for method in methods})


def fit_rounds(
    worker: Worker, share: Share, rounds: Sequence[Round], methods: Sequence[str], seed: int
) -> tuple[tuple[DirectionModel, list[str]] | None, Iterator[pa.Table]]:
    """The first method's last model, and every method's answers for the rows that judge.

    Few rows are copied to every worker, and each round is then one thread's work. That spares
    the networks a sum over workers at each step, and their results any trace of the workers.
    """
    group, periods = worker.group, range(1, len(rounds) + 1)
    fit = partial(_fit_round, rounds=rounds, methods=methods, seed=seed)
    if group.total(sum(table.num_rows for table in share))[0] > _MOST_ROWS_COPIED:
        days = _load(worker, share.drain())
        fits = [fit(worker, days, period) for period in periods]
    else:
        rows = pa.concat_tables(group.gather(pa.concat_tables(share.drain())))
        days = _load(worker, [rows.sort_by([(TICKER, "ascending"), (DAY, "ascending")])])

        def alone(period: int) -> _Fitted:
            return fit(Worker(1, worker.memory // len(rounds), worker.checkpoints), days, period)

        with threadpool_limits(1):  # Dealt from the last, which the first worker must report.
            fits = list(worker.mapped(alone, periods[::-1][group.rank :: group.size]))[::-1]
    answers = (table for fitted in fits for table in fitted.answers)
    return (fits[-1].model, fits[-1].notes) if fits else None, answers


def _fit_round(
    worker: Worker,
    days: Blocks[_Days],
    period: int,
    rounds: Sequence[Round],
    methods: Sequence[str],
    seed: int,
) -> _Fitted:
    bounds, models, notes = rounds[period - 1], [], []
    lesson, untuned = _lesson(worker, days, bounds, seed)
    for method in methods:
        own = replace(lesson, name=f"{method}-{period}", notes=[])
        predictor: Any = own.tuned_then_refitted(_learner(method), untuned).predictor
        models.append(DirectionModel(lesson.encoder, predictor))
        notes += [f"The {PLAIN_NAMES[method]} {note}." for note in own.notes]
    answers: Blocks[pa.Table] = worker.blocks()
    for block in days:
        tested = (block.places >= bounds.test) & (block.places < bounds.end)
        chances = [model.chances(block.examples.features[tested]) for model in models]
        columns = [*block.keys.filter(tested).columns, np.full(tested.sum(), period), *chances]
        answers.append(pa.table(columns, output_schema(methods).names))
    return _Fitted(models[0], notes, answers)


def _learner(method: str) -> Learner:
    if method == "cnn":
        return partial(
            _learn_network, ChartNetwork, "charts", rate=1e-3, most_rows_an_epoch=_CHARTS_AN_EPOCH
        )
    if method == "mlp":
        return partial(_learn_network, Network, "mlp")
    return learn_logit if method == "logit" else learn_svm


def _learn_network(kind: type[Network], shape: str, lesson: Lesson, **settings: Any) -> Fit:
    from lakemine.markets.layers import starting_weights

    blank = kind(shape, 0.0, 1, np.empty(0, np.float32))
    weights = starting_weights(blank.layers(lesson.encoder), lesson.seed)
    return train_network(lesson, replace(blank, weights=weights), **settings)


def _load(worker: Worker, tables: Iterable[pa.Table]) -> Blocks[_Days]:
    return worker.blocks(
        _days_of(table.slice(start, _ROWS_A_BLOCK))
        for table in tables
        for start in range(0, max(table.num_rows, 1), _ROWS_A_BLOCK)
    )


def _days_of(table: pa.Table) -> _Days:
    features, whole = features_of(table)
    table = table.filter(whole)
    labels, places, known = (table[name].to_numpy() for name in (LABEL, PLACE, KNOWN))
    return _Days(table.select([TICKER, DAY]), Examples(features, labels), places, known)


def _lesson(
    worker: Worker, days: Blocks[_Days], bounds: Round, seed: int
) -> tuple[Lesson, Blocks[Examples]]:
    """The latest rows are read after every epoch, so a sample tunes. Also returns the rest."""
    group, random = worker.group, random_for("validation", seed, worker.group.rank)
    earlier = [block.before(bounds.test) for block in days]
    latest = [e & (b.places >= bounds.validation) for b, e in zip(days, earlier, strict=True)]
    first = [whole & ~late for whole, late in zip(earlier, latest, strict=True)]
    counts = group.total(*(sum(mask.sum() for mask in masks) for masks in (first, latest)))
    if min(counts) < FEWEST_ROWS:
        raise DataError(
            f"Too few days: {counts[0]:.0f} to learn from and {counts[1]:.0f} to tune on, where "
            f"each needs {FEWEST_ROWS}. Give a longer history, or a smaller --test."
        )
    encoder = _encoder(worker, days, earlier)

    def encoded(masks: list[np.ndarray]) -> Blocks[Examples]:
        rows = (block.examples[mask] for block, mask in zip(days, masks, strict=True))
        return worker.blocks(replace(r, features=codes_of(r.features, encoder)) for r in rows)

    tuning = [m & (random.random(len(m)) * counts[1] < _MOST_ROWS_VALIDATED) for m in latest]
    rest = [late & ~tuned for late, tuned in zip(latest, tuning, strict=True)]
    return Lesson(worker, encoder, 2, [encoded(first)], encoded(tuning), seed=seed), encoded(rest)


def _encoder(worker: Worker, days: Blocks[_Days], learnt: list[np.ndarray]) -> Encoder:
    """An indicator's five days share a scale, or a level line would not be drawn level."""
    latest = worker.blocks(
        pa.table(list(block.examples.features[mask, DAYS - 1 :: DAYS].T), NAMES)
        for block, mask in zip(days, learnt, strict=True)
    )
    once = fit_encoder(latest, Columns(list(NAMES)), worker.group)
    names = [f"{name} on day {day}" for name in NAMES for day in range(1, DAYS + 1)]
    means, scales, gaps = (np.repeat(a, DAYS) for a in (once.means, once.scales, once.has_gaps))
    return replace(once, numbers=names, means=means, scales=scales, has_gaps=gaps)
