"""Logistic regression by L-BFGS, with the gradient summed over the workers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, special

from lakemine.engine.blocks import Blocks
from lakemine.engine.worker import Worker

_MOST_STEPS = 300
_HISTORY = 8


@dataclass(frozen=True)
class Examples:
    features: Any
    """A float32 matrix, dense or sparse."""
    labels: np.ndarray
    weights: np.ndarray | None = None
    ids: np.ndarray | None = None
    """What each row is known by, for a learner that points at the rows behind an answer."""

    def __getitem__(self, rows: np.ndarray | slice) -> "Examples":
        parts: list[Any] = [None if part is None else part[rows] for part in vars(self).values()]
        return Examples(*parts)

    @classmethod
    def joined(
        cls, blocks: Sequence["Examples"], then: Callable[[np.ndarray], Any] = np.asarray
    ) -> "Examples":
        """Dense blocks as one, with `then` applied to each of its arrays."""
        parts = zip(*(vars(block).values() for block in blocks), strict=True)
        arrays: list[Any] = [None if p[0] is None else then(np.concatenate(p)) for p in parts]
        return cls(*arrays)


@dataclass(frozen=True)
class Logit:
    weights: np.ndarray
    """A row for each feature, then the intercepts. Two classes share one column."""

    def margins(self, features: Any) -> np.ndarray:
        return features @ self.weights[:-1] + self.weights[-1]


def log_probabilities(margins: np.ndarray) -> np.ndarray:
    """A column for each class."""
    if margins.shape[1] == 1:
        return special.log_expit(np.hstack([-margins, margins], dtype=np.float64))
    return special.log_softmax(margins.astype(np.float64), axis=1)


def fit_logit(
    worker: Worker,
    data: Sequence[Blocks[Examples]],
    start: Logit,
    penalty: float,
    name: str,
    towards_start: bool = False,
) -> Logit:
    """Minimises the summed log loss plus penalty/2 times the squared weights.

    `name` tells this fit's checkpoint from the others of the same training.
    """
    group, shape = worker.group, start.weights.shape
    worker.reserve(start.weights.size * 8 * (2 * _HISTORY + 8), "the logit's weights")
    places = [(blocks, index) for blocks in data for index in range(len(blocks))]
    rows = max(group.total(sum(len(blocks[index].labels) for blocks, index in places))[0], 1)
    centre = start.weights * towards_start
    penalties = np.append(np.full(shape[0] - 1, penalty), 1e-3)[:, None]

    def own_part(model: Logit, lane: int) -> np.ndarray:
        total = np.zeros(model.weights.size + 1)
        for blocks, index in places[lane :: worker.threads]:
            _add_loss_and_gradient(model, blocks[index], total)
        return total

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        model = Logit(flat.reshape(shape).astype(np.float32))
        lanes = [(model, lane) for lane in range(min(worker.threads, len(places)))]
        parts = worker.parallel(own_part, lanes) if len(lanes) > 1 else [own_part(model, 0)]
        total = group.sum(np.sum(parts, axis=0))
        offset = flat.reshape(shape) - centre
        loss = total[-1] + 0.5 * np.vdot(penalties * offset, offset)
        return loss / rows, (total[:-1] + (penalties * offset).ravel()) / rows

    # The first worker alone steers, so that processors that round differently stay in step.
    if group.rank > 0:
        while (order := group.from_first(np.zeros(start.weights.size + 1)))[-1]:
            objective(order[:-1])
        return Logit(order[:-1].reshape(shape).astype(np.float32))

    def steer(flat: np.ndarray) -> tuple[float, np.ndarray]:
        group.from_first(np.append(flat, 1))
        worker.save_if_due(name, 1, lambda: [flat])
        return objective(flat)

    first = next(iter(worker.saved(name)[1]), start.weights.ravel().astype(np.float64))
    options = {"maxiter": _MOST_STEPS, "maxcor": _HISTORY, "ftol": 1e-6, "gtol": 1e-6}
    best = optimize.minimize(steer, first, jac=True, method="L-BFGS-B", options=options).x
    group.from_first(np.append(best, 0))
    return Logit(best.reshape(shape).astype(np.float32))


def choose_logit(
    worker: Worker,
    train: Blocks[Examples],
    validation: Blocks[Examples],
    start: Logit,
    penalties: Sequence[float],
    name: str = "logit",
) -> tuple[Logit, float]:
    """Eases the penalty, from the first, for as long as the validation loss falls."""
    best_loss, best = np.inf, (start, penalties[0])
    for step, penalty in enumerate(penalties):
        model = fit_logit(worker, [train], best[0], penalty, f"{name}-{step}")
        own = sum(
            summed_log_loss(model.margins(b.features), b.labels, b.weights) for b in validation
        )
        loss = worker.group.total(own)[0]
        if loss >= best_loss * (1 - 1e-4):
            break
        best_loss, best = loss, (model, penalty)
    return best


def untrained(features: int, classes: int) -> Logit:
    return Logit(np.zeros((features + 1, 1 if classes == 2 else classes), np.float32))


def summed_log_loss(
    margins: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
) -> float:
    logs = log_probabilities(margins)[np.arange(len(labels)), labels]
    return -float(logs.sum() if weights is None else logs @ weights)


def losses_and_slopes(margins: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's log loss, and its derivative by each margin."""
    if margins.shape[1] == 1:
        margin = margins[:, 0].astype(np.float64)
        losses = np.maximum(margin, 0) + np.log1p(np.exp(-np.abs(margin))) - labels * margin
        return losses, (special.expit(margin) - labels)[:, None]
    own_class, logs = (np.arange(len(labels)), labels), log_probabilities(margins)
    slopes = np.exp(logs)
    slopes[own_class] -= 1
    return -logs[own_class], slopes


def _add_loss_and_gradient(model: Logit, examples: Examples, total: np.ndarray) -> None:
    losses, slopes = losses_and_slopes(model.margins(examples.features), examples.labels)
    if examples.weights is not None:
        losses, slopes = losses * examples.weights, slopes * examples.weights[:, None]
    gradient = total[:-1].reshape(model.weights.shape)
    gradient[:-1] += examples.features.T @ slopes.astype(np.float32)
    gradient[-1] += slopes.sum(axis=0)
    total[-1] += losses.sum()
