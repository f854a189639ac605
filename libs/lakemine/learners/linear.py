"""The logit as a tabular learner."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from lakemine.engine.blocks import Blocks
from lakemine.learners.encoding import Encoder
from lakemine.learners.interface import Fit, Lesson, Predictor
from lakemine.learners.logit import Examples, Logit, choose_logit, fit_logit, untrained

_PENALTIES = (1000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3)
_ROWS_IN_ONE_BLOCK = 8192  # In several, so few would spend each step on calls and threads.


@dataclass(frozen=True)
class Linear(Predictor):
    logit: Logit

    def margins(self, codes: np.ndarray, encoder: Encoder) -> np.ndarray:
        return self.logit.margins(encoder.linear(codes))

    def effects(self, codes: np.ndarray, encoder: Encoder) -> np.ndarray:
        sources = encoder.linear_sources
        parts = self.logit.weights[:-1, -1], sources, np.arange(len(sources) + 1)
        by_field = sparse.csr_array(parts, shape=(len(sources), codes.shape[1]))
        effects = encoder.linear(codes) @ by_field
        return effects.toarray() if sparse.issparse(effects) else effects


def learn_logit(lesson: Lesson) -> Fit:
    """On every row. It tunes the penalty."""
    lesson.need_classes("logit")
    worker, encoder = lesson.worker, lesson.encoder

    def linear(*data: Blocks[Examples]) -> Blocks[Examples]:
        blocks: Iterable[Examples] = (replace(b, ids=None) for part in data for b in part)
        if 0 < sum(len(block.labels) for part in data for block in part) <= _ROWS_IN_ONE_BLOCK:
            blocks = [Examples.joined(list(blocks))]
        return worker.blocks(replace(b, features=encoder.linear(b.features)) for b in blocks)

    train, start = linear(*lesson.train), untrained(len(encoder.linear_sources), lesson.classes)
    if lesson.validation is None:
        penalty = lesson.setting or 1.0
        return Fit(Linear(fit_logit(worker, [train], start, penalty, lesson.name)), penalty)
    logit, penalty = choose_logit(
        worker, train, linear(lesson.validation), start, _PENALTIES, lesson.name
    )
    return Fit(Linear(logit), penalty)
