"""Support vector machines and regression with a Gaussian kernel, solved by LIBSVM."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lakemine.learners.encoding import Encoder
from lakemine.learners.interface import REGRESSION, Fit, Lesson, Predictor, targets_of

MOST_ROWS = 8000
"""The solver's time grows with the square of the rows, or faster."""
_TILE, _ROWS_IN_CACHE = 4096, 32


@dataclass(frozen=True)
class SupportVectors(Predictor):
    vectors: np.ndarray
    weights: np.ndarray
    intercepts: np.ndarray
    gamma: float

    def margins(self, codes: np.ndarray, encoder: Encoder) -> np.ndarray:
        margins = np.empty((len(codes), len(self.intercepts)))
        for start in range(0, len(codes), _TILE):
            rows = encoder.dense(codes[start : start + _TILE]).astype(np.float64)
            rows = np.column_stack([rows, np.ones(len(rows)), (rows**2).sum(axis=1)])
            for at in range(0, len(rows), _ROWS_IN_CACHE):
                part = rows[at : at + _ROWS_IN_CACHE] @ self._exponents
                margins[start + at :][: len(part)] = np.exp(part, out=part) @ self.weights
        return margins + self.intercepts

    @cached_property
    def _exponents(self) -> np.ndarray:
        """Times a row, a one and the row's square, it gives -gamma times the squared distances."""
        squares = (self.vectors**2).sum(axis=1)
        return -self.gamma * np.vstack([-2 * self.vectors.T, squares, np.ones(len(squares))])


def learn_svm(lesson: Lesson) -> Fit:
    """Each class against the rest, with the two sides weighed equally. It tunes the cost, C."""
    from sklearn.svm import SVC, SVR

    rows = lesson.sample(MOST_ROWS)
    features = lesson.encoder.dense(rows.features).astype(np.float64)
    gamma = 0.5 / max(float(features.var(axis=0).sum()), 1e-6)
    targets = targets_of(rows.labels, lesson.classes).astype(np.float64)

    def solve(cost: float, target: np.ndarray) -> tuple[np.ndarray, float]:
        weights, spread = np.zeros(len(target)), target.std()
        if not spread:
            return weights, target[0] if lesson.classes == REGRESSION else 2 * target[0] - 1
        machine: Any = SVC(C=cost, gamma=gamma, class_weight="balanced")
        if lesson.classes == REGRESSION:
            machine = SVR(C=cost * spread, gamma=gamma, epsilon=0.1 * spread)
        machine.fit(features, target)
        weights[machine.support_] = machine.dual_coef_[0]
        return weights, machine.intercept_[0]

    def make(cost: float) -> SupportVectors:
        solved = lesson.worker.parallel(solve, [(cost, target) for target in targets.T])
        weights, intercepts = (np.array(part) for part in zip(*solved, strict=True))
        used = weights.any(axis=0)
        return SupportVectors(features[used], weights.T[used], intercepts, gamma)

    return lesson.tune(make, (0.1, 1.0, 10.0), 1.0)
