"""A worker's part in training a model of spend."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from lakemine.engine.worker import Share, Worker
from lakemine.errors import DataError
from lakemine.learners.blend import Blend
from lakemine.learners.blending import Parts, Schooling, encode_parts, fit_blend
from lakemine.learners.catalogue import learners_for
from lakemine.learners.drift import Profile
from lakemine.learners.encoding import Columns, fit_encoder
from lakemine.learners.folds import LABEL, PART
from lakemine.learners.interface import REGRESSION
from lakemine.learners.logit import Examples
from lakemine.learners.sampling import common_examples
from lakemine.response.fitting import PARTS
from lakemine.response.spend_model import FEATURES, RATINGS, SpendModel, on_log_scale, ratings_of

_FEWEST_A_RATING = 10
_ROWS_SAMPLED = 50_000


def fit_share(
    worker: Worker, share: Share, method: str, history: int, days: int, seed: int
) -> tuple[tuple[SpendModel, tuple[float, float], list[str]], list[pa.Table]]:
    tables = worker.blocks(
        on_log_scale(t).append_column(LABEL, t[LABEL]).append_column(PART, t[PART])
        for t in share.drain()
    )
    group = worker.group
    notes: list[str] = []
    encoder = fit_encoder(tables, Columns(FEATURES), group)
    parts = encode_parts(worker, tables.drain(), encoder, PARTS)
    sample = common_examples(group, parts, _ROWS_SAMPLED, seed)
    bought = sample.labels[sample.labels > 0]
    cuts = np.quantile(bought if len(bought) else [0], np.arange(1, RATINGS) / RATINGS)
    ratings = ratings_of(sample.labels, cuts)
    if (counts := np.bincount(ratings, minlength=RATINGS + 1)).min() < _FEWEST_A_RATING:
        remedy = "Choose another --promotion or --days."
        if len(bought) >= RATINGS * _FEWEST_A_RATING and counts[-1] >= _FEWEST_A_RATING:
            remedy = "Too many spend the same amount: `response train` predicts who will buy."
        raise DataError(
            f"Each of the five ratings needs {_FEWEST_A_RATING} training customers, but they have "
            f"{', '.join(map(str, counts))}. {remedy}"
        )

    def fit(name: str, learner: str, classes: int, own: Parts) -> Blend:
        plan = Schooling(learners_for(learner), classes, seed=seed, name=name)
        blended = fit_blend(worker, encoder, own, plan)
        notes.extend(f"{name}: {note}" for note in blended.notes)
        return blended.blend

    def regression(name: str, among: range) -> Blend:
        def logarithms(block: Examples) -> Examples:
            own = block[np.isin(ratings_of(block.labels, cuts), among)]
            return replace(own, labels=np.log(own.labels))

        return fit(name, method, REGRESSION, [worker.blocks(map(logarithms, p)) for p in parts])

    separate = [regression(f"LMS-{r + 1}", range(r, r + 1)) for r in range(RATINGS)]
    ratios = [
        rows.labels.sum() / np.exp(blend.margins(rows.features)).sum()
        for blend, rows in zip(
            separate, (sample[ratings == r] for r in range(RATINGS)), strict=True
        )
    ]
    rated = [worker.blocks(replace(b, labels=ratings_of(b.labels, cuts)) for b in p) for p in parts]
    model = SpendModel(
        cuts,
        fit("rating", "blend", RATINGS + 1, rated),
        regression("LMW", range(RATINGS)),
        separate,
        np.array(ratios),
        Profile.of(sample.features, encoder),
        history,
        days,
    )
    return (model, (float(np.median(bought)), float(sample.labels.mean())), notes), []
