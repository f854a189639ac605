"""A worker's part in choosing columns."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from lakemine.engine.worker import Share, Worker
from lakemine.errors import DataError, SettingsError
from lakemine.learners.blending import encode_parts
from lakemine.learners.catalogue import learners_for
from lakemine.learners.encoding import fit_encoder
from lakemine.learners.sampling import common_examples
from lakemine.learners.searches import SEARCHES, Hunt
from lakemine.learners.subsets import Ledger, LogitJudge, judge_by
from lakemine.response.fitting import Recipe

MOST_COLUMNS_BACKWARD = 200
_MOST_ROWS_SEARCHED = 50_000
_MOST_CELLS_SEARCHED = 20_000_000


@dataclass(frozen=True)
class Rules:
    """What a search for columns must respect."""

    judge: str = "logit"
    keep: tuple[str, ...] = ()
    most: int | None = None
    min_gain: float | None = None
    max_subsets: int = 20_000

    def check(self, searches: Iterable[str], columns: list[str]) -> None:
        if unknown := set(searches) - set(SEARCHES):
            raise SettingsError(
                f"There is no search '{min(unknown)}'. Choose from {', '.join(SEARCHES)}."
            )
        if "sbs" in searches and len(columns) > MOST_COLUMNS_BACKWARD:
            raise SettingsError(
                f"sbs takes up to {MOST_COLUMNS_BACKWARD} columns, and there are {len(columns)}. "
                "Use improved-sffs or rfe."
            )
        if unusable := set(self.keep) - set(columns):
            raise SettingsError(f"'{min(unusable)}' is to be kept, but is no column to learn from.")
        if self.most is not None and self.most < len(self.keep):
            raise SettingsError(f"--keep names more columns than the {self.most} of --max-columns.")
        if len(learners_for(self.judge)) > 1:
            raise SettingsError(f"The judge must be one learner, which {self.judge} is not.")


@dataclass(frozen=True)
class Choice:
    columns: list[str]
    cost: float
    """The summed validation loss, and the toll for each column."""
    subsets: int
    seconds: float
    """Subsets that an earlier search had scored take no time."""


def choose_columns(
    worker: Worker, share: Share, recipe: Recipe, count: int, searches: Sequence[str], rules: Rules
) -> tuple[dict[str, Choice], list[str]]:
    """Each search's columns, from rows in `count` parts, and notes. The share is drained."""
    group, notes = worker.group, []
    rows = int(group.total(sum(table.num_rows for table in share))[0])
    encoder = fit_encoder(share, recipe.columns, group)
    most = min(_MOST_ROWS_SEARCHED, _MOST_CELLS_SEARCHED // len(encoder.linear_sources))
    if rows > most:
        notes.append(f"Columns were chosen on a sample of about {most:,} of the {rows:,} rows.")
    parts = [
        common_examples(group, [blocks], most // count if rows > most else rows, recipe.seed)
        for blocks in encode_parts(worker, share.drain(), encoder, count)
    ]
    parts = [part for part in parts if len(part.labels)]
    if len(parts) < 2 or not 0 < np.concatenate([part.labels for part in parts]).mean() < 1:
        raise DataError("Too few rows, or too few responders, to choose columns by.")
    turns = list(range(len(parts)))[-1 if recipe.ordered else 0 :]
    logit, (learner,) = LogitJudge(encoder, parts, turns), learners_for(rules.judge).values()
    judge = (
        logit if rules.judge == "logit" else judge_by(learner, encoder, parts, turns, recipe.seed)
    )
    ledger, names = Ledger(worker, judge), encoder.columns
    # The best of p useless columns gains about ln p, and validation takes back 1 of that.
    toll = max(math.log(len(names)) - 1, 0.1) if rules.min_gain is None else rules.min_gain
    keep, choices = frozenset(map(names.index, rules.keep)), {}
    for search in searches:
        hunt = Hunt(
            ledger, logit, keep, rules.most or len(names), toll, rules.max_subsets, recipe.seed
        )
        started = time.perf_counter()
        with threadpool_limits(1):  # Each thread has a subset of its own.
            subset = hunt.run(search)
        if not hunt.finished:
            notes.append(f"{search} was stopped at {rules.max_subsets:,} subsets by --max-subsets.")
        if not subset:
            raise DataError(f"{search} found no column worth keeping. {' '.join(notes)}".strip())
        strengths = logit.strengths(subset)
        chosen = [names[i] for i in sorted(sorted(subset), key=lambda i: -strengths[i])]
        seconds = time.perf_counter() - started
        choices[search] = Choice(chosen, hunt.seen[subset], len(hunt.seen), seconds)
    return choices, notes
