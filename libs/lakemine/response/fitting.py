"""A worker's part in training a response model."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from lakemine.engine.worker import Share, Worker
from lakemine.errors import DataError
from lakemine.learners.blending import Blended, Parts, Schooling, encode_parts, fit_blend
from lakemine.learners.boosting import Boosting
from lakemine.learners.calibration import best_f1_threshold
from lakemine.learners.catalogue import learners_for
from lakemine.learners.drift import Profile
from lakemine.learners.encoding import Columns, fit_encoder
from lakemine.learners.folds import LABEL, PART
from lakemine.learners.leaks import GIVES_AWAY, Suspect, find_suspects
from lakemine.learners.logit import log_probabilities
from lakemine.learners.sampling import Balance, common_examples, common_table
from lakemine.response.model import ResponseModel

PARTS = 5
_SCREENED_OF_A_CLASS = 5000
_ROWS_PROFILED = 20_000
_ROWS_EXPLAINED = 1000


@dataclass(frozen=True)
class Recipe:
    classes: list[object]
    columns: Columns
    method: str = "auto"
    boosting: Boosting = field(default_factory=Boosting)
    balance: Balance = field(default_factory=Balance)
    calibrate: bool = True
    ordered: bool = False
    allowed: tuple[str, ...] = ()
    """Columns that may give the outcome away."""
    treatment: str | None = None
    seed: int = 0


@dataclass(frozen=True)
class Summary:
    model: ResponseModel
    losses: dict[str, float]
    """Each candidate's log loss on validation rows."""
    notes: list[str]


def fit_share(worker: Worker, share: Share, recipe: Recipe) -> tuple[Summary, list[pa.Table]]:
    notes = screen_columns(worker, share, recipe)
    return summarise(worker, *learn(worker, share, recipe, PARTS), recipe, notes), []


def summarise(
    worker: Worker, blended: Blended, parts: Parts, recipe: Recipe, notes: list[str]
) -> Summary:
    model = finish(worker, blended, parts, recipe)
    empty = [
        f"'{category.name}' has no common value to learn from. Is it an id?"
        for category in model.blend.encoder.categories
        if category.name in recipe.columns.texts and not len(category.levels)
    ]
    return Summary(model, blended.losses, notes + empty + blended.notes)


def learn(
    worker: Worker, share: Share, recipe: Recipe, count: int, name: str = "fit"
) -> tuple[Blended, Parts]:
    """From a share whose rows are in `count` parts. It is drained."""
    encoder = fit_encoder(share, recipe.columns, worker.group, recipe.treatment)
    parts = encode_parts(worker, share.drain(), encoder, count)
    learners = learners_for(recipe.method, recipe.boosting)
    plan = Schooling(
        learners, 2, recipe.ordered, recipe.calibrate, recipe.balance, recipe.seed, name
    )
    return fit_blend(worker, encoder, parts, plan), parts


def finish(worker: Worker, blended: Blended, parts: Parts, recipe: Recipe) -> ResponseModel:
    """Adds what the model needs to explain itself and to notice drift."""
    blend = blended.blend
    codes = common_examples(worker.group, parts, _ROWS_PROFILED, recipe.seed).features
    effects = blend.effects(codes[:: -(-len(codes) // _ROWS_EXPLAINED)])
    typical = effects.mean(axis=0)
    return ResponseModel(
        pa.array(recipe.classes),
        blend,
        threshold_of(blended),
        Profile.of(codes, blend.encoder),
        np.array([typical, abs(effects - typical).mean(axis=0)]),
    )


def threshold_of(blended: Blended) -> float:
    if (rows := blended.validated) is None:
        return 0.5
    return best_f1_threshold(np.exp(log_probabilities(rows.features))[:, 1], rows.labels)


def noes_and_yeses(worker: Worker, tables: Iterable[pa.Table], name: str) -> np.ndarray:
    """How many of all workers' rows have a 0 in that column, and how many a 1."""
    return worker.group.sum(sum(np.bincount(t[name].to_numpy(), minlength=2) for t in tables))


def screen_columns(worker: Worker, tables: Iterable[pa.Table], recipe: Recipe) -> list[str]:
    """Stops at a column that gives the outcome away, and has a note for each that nearly does."""
    chances = _SCREENED_OF_A_CLASS / np.maximum(noes_and_yeses(worker, tables, LABEL), 1)
    rows = common_table(worker.group, tables, lambda t: chances[t[LABEL].to_numpy()], recipe.seed)
    names = [n for n in recipe.columns.names if n not in (*recipe.allowed, recipe.treatment)]
    outcome, half = rows[LABEL].to_numpy() == 1, rows[PART].to_numpy() % 2
    suspects = find_suspects(worker, rows, names, outcome, half)
    _refuse([suspect for suspect in suspects if suspect.auc >= GIVES_AWAY])
    return [f"{s}. If it is known only after the contact, --exclude it." for s in suspects]


def _refuse(leaks: list[Suspect]) -> None:
    if leaks:
        names = ",".join(leak.column for leak in leaks)
        raise DataError(
            f"The outcome is given away: {', and '.join(map(str, leaks))}. Leave that out with "
            f"--exclude {names} or, if it is known before the contact, pass --allow {names}."
        )
