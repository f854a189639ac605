"""Logistic regression on text, by dual coordinate ascent (Shalev-Shwartz and Zhang, 2013).

With more features than rows, a dozen passes reach what L-BFGS does in a hundred dearer steps.
Workers add up their changes after each pass, as in CoCoA+ (Ma et al., 2015).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lakemine.engine.blocks import Blocks
from lakemine.engine.kernels import kernel
from lakemine.engine.worker import Worker
from lakemine.learners.logit import Logit

UNLABELLED = -1
_MOST_PASSES_A_WORKER = 50
_RUNS_A_PASS, _LONGEST_RUN = 30_000, 16


@dataclass(frozen=True)
class Problem:
    labels: list[np.ndarray]
    """For each block. Rows that are UNLABELLED take no part."""
    freedom: np.ndarray
    """Each weight's prior variance, which is 1 over its penalty. 0 leaves a feature out."""


def fit_sparse_logits(
    worker: Worker,
    blocks: Blocks[sparse.csr_array],
    problems: Sequence[Problem],
    classes: int,
    tolerance: float,
) -> list[Logit]:
    """A thread for each problem, so the result does not depend on the threads."""
    width, fitted = 1 if classes == 2 else classes, []
    for first in range(0, len(problems), worker.threads):
        ascents = [_Ascent(p, width) for p in problems[first : first + worker.threads]]
        worker.reserve(3 * len(ascents) * ascents[0].state.nbytes, "the logit's weights")
        running = ascents
        for number in range(_MOST_PASSES_A_WORKER * worker.group.size):
            calls = [(a, blocks, number, worker.group.size) for a in running]
            worker.parallel(_Ascent.sweep, calls)
            running = [ascent for ascent in running if ascent.merge(worker) > tolerance]
            if not running:
                break
        fitted += [Logit(ascent.state[:, 1:].copy()) for ascent in ascents]
    return fitted


def tally(
    worker: Worker, blocks: Blocks[sparse.csr_array], labels: list[np.ndarray], kinds: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each feature, the rows of each kind that have it, and the sum of its squares."""
    sums = np.zeros((blocks[0].shape[1], kinds + 1), np.float32)
    for matrix, own in zip(blocks, labels, strict=True):
        _tally(matrix.data, matrix.indices, matrix.indptr, own, sums)
    sums = worker.group.sum(sums)
    return sums[:, :-1], sums[:, -1]


def contrast(counts: np.ndarray) -> np.ndarray:
    """An n-gram's weight is as free as its classes' rates differ (Wang and Manning, 2012)."""
    totals = counts.sum(axis=0) + 1
    rates = (counts / totals + 1.5 * len(totals) / totals.sum()).T.copy()
    return np.log(rates.max(axis=0) / rates.min(axis=0)) ** 1.25


class _Ascent:
    def __init__(self, problem: Problem, width: int) -> None:
        self._labels = problem.labels
        self._duals = [np.zeros((len(labels), width), np.float32) for labels in problem.labels]
        # A feature's freedom lies beside its weights, so that one cache line brings both.
        self.state = np.zeros((len(problem.freedom) + 1, width + 1), np.float32)
        self.state[:, 0] = np.append(problem.freedom, 1)
        self._own, self._misfit = self.state, np.zeros(2)

    def sweep(self, blocks: Blocks[sparse.csr_array], number: int, workers: int) -> None:
        self._own, self._misfit = self.state.copy() if workers > 1 else self.state, np.zeros(2)
        random = np.random.default_rng(number)
        for index in random.permutation(len(blocks)):
            matrix, labels = blocks[index], self._labels[index]
            rows = _shuffled(np.flatnonzero(labels != UNLABELLED), random)
            parts = matrix.data, matrix.indices, matrix.indptr
            lanes = (0,) * self._duals[index].shape[1]
            self._misfit += _sweep(
                *parts, rows, labels, self._duals[index], self._own, workers, lanes
            )

    def merge(self, worker: Worker) -> float:
        """How far the duals are from the rows' errors, which they equal at the optimum."""
        if worker.group.size > 1:
            self.state += worker.group.sum(self._own - self.state) / worker.group.size
        gaps, errors = worker.group.sum(self._misfit)
        return float(np.sqrt(gaps / max(errors, 1e-12)))


def _shuffled(rows: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Many rows go in short runs, since fetching each from afar takes longer than its step."""
    length = min(len(rows) // _RUNS_A_PASS + 1, _LONGEST_RUN)
    firsts = random.permutation(-(-len(rows) // length)) * length
    places = (firsts[:, None] + np.arange(length)).ravel()
    return rows[places[places < len(rows)]]


@kernel
def _sweep(
    values: np.ndarray,
    columns: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    labels: np.ndarray,
    duals: np.ndarray,
    state: np.ndarray,
    workers: int,
    lanes: tuple[int, ...],
) -> tuple[float, float]:
    """`lanes` has a place for each margin, so that their count is known when this is compiled."""
    width, gaps, errors = len(lanes), 0.0, 0.0
    margins, steps = np.empty(width, np.float32), np.empty(width, np.float32)
    for row in rows:
        first, last, length = offsets[row], offsets[row + 1], np.float32(1)
        for k in range(width):
            margins[k] = state[-1, k + 1]
        for place in range(np.uint64(first), np.uint64(last)):
            value, column = values[place], np.uint32(columns[place])
            length += state[column, 0] * value * value
            for k in range(width):
                margins[k] += state[column, k + 1] * value
        peak = margins[0]
        for k in range(width):
            peak = max(peak, margins[k])
        total = np.exp(-peak) if width == 1 else np.float32(0)
        for k in range(width):
            margins[k] = np.exp(margins[k] - peak)
            total += margins[k]
        pace = 1 / (1 + workers * length * (0.25 if width == 1 else 0.5))
        for k in range(width):
            error = (labels[row] == k + (width == 1)) - margins[k] / total
            gap = error - duals[row, k]
            gaps, errors = gaps + gap * gap, errors + error * error
            duals[row, k] += pace * gap
            steps[k] = workers * pace * gap
            state[-1, k + 1] += steps[k]
        for place in range(np.uint64(first), np.uint64(last)):
            column = np.uint32(columns[place])
            value = values[place] * state[column, 0]
            for k in range(width):
                state[column, k + 1] += steps[k] * value
    return gaps, errors


@kernel
def _tally(
    values: np.ndarray,
    columns: np.ndarray,
    offsets: np.ndarray,
    kinds: np.ndarray,
    sums: np.ndarray,
) -> None:
    for row, kind in enumerate(kinds):
        for place in range(offsets[row], offsets[row + 1] if kind != UNLABELLED else 0):
            sums[columns[place], kind] += 1
            sums[columns[place], -1] += values[place] ** 2
