"""A worker's part in training the sentiment classifier."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from lakemine.engine.blocks import Blocks
from lakemine.engine.worker import Share, Worker
from lakemine.language.sparse_logit import UNLABELLED, Problem, contrast, fit_sparse_logits, tally
from lakemine.learners.calibration import fit_temperature
from lakemine.learners.folds import VALIDATION
from lakemine.learners.logit import Examples, Logit, log_probabilities, summed_log_loss
from lakemine.sentiment.corpus import Batch, Recipe, fit_features, load_batches, matrices_of
from lakemine.sentiment.features import (
    EncoderFeatures,
    Features,
    LatentFeatures,
    NgramFeatures,
    VectorFeatures,
    spans_of,
)

Labels = list[np.ndarray]
ALL_GROUPS = "nothing"
# The freedoms that are tried for n-grams, and then for vectors. The first stands until then.
_NGRAM_FREEDOMS, _VECTOR_FREEDOMS = (0.5, 1.5, 4, 12), (0.4, 2, 12)
_ROUGH = 0.1


@dataclass(frozen=True)
class Check:
    """A model's scores on the validation rows."""

    log_loss: float
    accuracy: float
    temperature: float
    rows: int


@dataclass(frozen=True)
class Fitted:
    groups: list[Features]
    logit: Logit
    without: dict[str, Check]
    """By the feature group left out."""
    divergences: list[float] = field(default_factory=list)
    """From each source domain to the target."""


class Fitter:
    """Fits logits to one set of rows, under whichever labels are asked for."""

    def __init__(
        self, worker: Worker, batches: Blocks[Batch], groups: list[Features], classes: int
    ) -> None:
        self.worker, self.groups, self.classes = worker, groups, classes
        self.matrices = matrices_of(worker, batches, groups)
        self.labels = [batch.labels for batch in batches]
        self.validation = [(b.folds == VALIDATION) & (b.labels != UNLABELLED) for b in batches]
        self.trust = np.ones(spans_of(groups)[-1].stop, np.float32)
        """A factor on each n-gram's freedom."""
        self._is_ngram = self._columns_of(NgramFeatures)
        self._scales = np.where(self._is_ngram, _NGRAM_FREEDOMS[0], _VECTOR_FREEDOMS[0])

    def fit(self, problems: Sequence[Problem], rough: bool = True) -> list[Logit]:
        tolerance = _ROUGH if rough else _ROUGH / 4
        return fit_sparse_logits(self.worker, self.matrices, problems, self.classes, tolerance)

    def problem(self, labels: Labels) -> Problem:
        counts, squares = self.tally(labels, self.classes)
        rows = self.worker.group.total(sum((own != UNLABELLED).sum() for own in labels))[0]
        freedom = self._scales.copy()
        for group, span in zip(self.groups, spans_of(self.groups), strict=True):
            if not isinstance(group, NgramFeatures):
                continue
            own = contrast(counts[span]) * self.trust[span]
            freedom[span] *= own * rows / max(own @ squares[span], 1e-6)
        return Problem(labels, freedom)

    def tally(self, labels: Labels, kinds: int) -> tuple[np.ndarray, np.ndarray]:
        return tally(self.worker, self.matrices, labels, kinds)

    def check(self, logit: Logit) -> Check:
        blocks = zip(self.matrices, self.labels, self.validation, strict=True)
        held = [Examples(logit.margins(m)[rows], labels[rows]) for m, labels, rows in blocks]
        factor = fit_temperature(self.worker, held)
        rows, loss, right = self.worker.group.total(
            sum(len(b.labels) for b in held),
            sum(summed_log_loss(b.features * factor, b.labels) for b in held),
            sum((log_probabilities(b.features).argmax(axis=1) == b.labels).sum() for b in held),
        )
        return Check(loss / max(rows, 1), right / max(rows, 1), factor, int(rows))

    def tune(self) -> dict[str, Check]:
        """Keeps the freedoms with the least validation loss, and tries them without each group."""
        problem = self.problem(hide(self.labels, self.validation))
        best = self.check(self.fit([problem])[0])
        is_vector = self._columns_of(VectorFeatures | EncoderFeatures | LatentFeatures)
        for columns, (first, *others) in (
            (self._is_ngram, _NGRAM_FREEDOMS),
            (is_vector, _VECTOR_FREEDOMS),
        ):
            factors = [np.where(columns, other / first, 1) for other in others if columns.any()]
            tried = [Problem(problem.labels, problem.freedom * factor) for factor in factors]
            scales = self._scales
            for factor, own, logit in zip(factors, tried, self.fit(tried), strict=True):
                if (check := self.check(logit)).log_loss < best.log_loss:
                    best, problem, self._scales = check, own, scales * factor
        checks = map(self.check, self.fit(list(self._each_without(problem))))
        names = [group.name for group in self.groups]
        return {ALL_GROUPS: best, **dict(zip(names, checks, strict=True))}

    def finish(self, labels: Labels, temperature: float) -> Logit:
        (logit,) = self.fit([self.problem(labels)], rough=False)
        return Logit(logit.weights * np.float32(temperature))

    def _columns_of(self, kind: Any) -> np.ndarray:
        return np.concatenate([np.full(g.width, isinstance(g, kind)) for g in self.groups])

    def _each_without(self, problem: Problem) -> Iterator[Problem]:
        for span in spans_of(self.groups):
            freedom = problem.freedom.copy()
            freedom[span] = 0
            yield Problem(problem.labels, freedom)


def hide(labels: Labels, hidden: list[np.ndarray]) -> Labels:
    return [np.where(rows, UNLABELLED, own) for own, rows in zip(labels, hidden, strict=True)]


def labelled_only(worker: Worker, batches: Blocks[Batch]) -> Blocks[Batch]:
    return worker.blocks(batch.where(batch.labels != UNLABELLED) for batch in batches)


def fit_supervised(
    worker: Worker, batches: Blocks[Batch], groups: list[Features], classes: int
) -> Fitted:
    fitter = Fitter(worker, batches, groups, classes)
    without = fitter.tune()
    logit = fitter.finish(fitter.labels, without[ALL_GROUPS].temperature)
    return Fitted(groups, logit, without)


def fit_share(worker: Worker, share: Share, recipe: Recipe) -> tuple[Fitted, list[pa.Table]]:
    every = load_batches(worker, share, recipe.language)
    learnt = labelled_only(worker, every)
    groups = fit_features(worker, every, learnt, recipe)
    del every
    return fit_supervised(worker, learnt, groups, recipe.classes), []
