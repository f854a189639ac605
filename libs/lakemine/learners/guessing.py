"""Guessing the labels of unlabelled rows, by label propagation and by co-training two trees."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from lakemine.engine.worker import Worker
from lakemine.learners.cases import Cases
from lakemine.learners.choices import SEMI_SUPERVISED
from lakemine.learners.encoding import Encoder
from lakemine.learners.forests import learn_tree
from lakemine.learners.interface import REGRESSION, Fit, Lesson, Predictor
from lakemine.learners.logit import Examples

UNSURE = -1
METHODS = ("supervised", *SEMI_SUPERVISED)
_NEIGHBOURS = 10
_DAMPING, _SWEEPS = 0.9, 50
_ROUNDS = 5


@dataclass(frozen=True)
class Guesser:
    """Both methods, for rows that they have not seen."""

    graph: Cases
    """The nodes, with their propagated scores."""
    views: list[Predictor]
    cuts: np.ndarray
    """For each method, the scores below and above which a guess is reliable."""

    def guesses(self, codes: np.ndarray, encoder: Encoder) -> np.ndarray:
        """A row each for propagation, co-training and their agreement: 0, 1 or UNSURE."""
        near = self.graph.nearest(codes, encoder, _NEIGHBOURS + 1)[0]
        scores = self.graph.targets[near, 0].mean(axis=1), _mean_margin(self.views, codes, encoder)
        return _guesses(scores, self.cuts)


class Teacher:
    """Rows, labelled or not, in one process. A lesson's `ids` say which of them it knows.

    `keep` is the share of each class's guesses that counts as reliable.
    """

    def __init__(
        self, encoder: Encoder, codes: np.ndarray, unlabelled: np.ndarray, keep: float, seed: int
    ) -> None:
        self._encoder, self._codes, self._unlabelled = encoder, codes, unlabelled
        self._keep, self._seed = keep, seed
        self._taught: dict[bytes, tuple[Guesser, np.ndarray]] = {}
        scales = np.ones(len(encoder.linear_sources), np.float32)
        self._nodes = Cases(codes, np.empty(0), np.empty(0), scales, None, 0, REGRESSION)

    def learn(self, lesson: Lesson, method: str) -> Fit:
        """A tree on the known rows and on those that the method labels."""
        if method == "supervised":
            return learn_tree(lesson)
        guesses = self.teach(Examples.joined(list(lesson.blocks())))[1][METHODS.index(method) - 1]
        nodes = self._unlabelled[guesses != UNSURE]
        guessed = Examples(self._codes[nodes], guesses[guesses != UNSURE], ids=nodes)
        return learn_tree(replace(lesson, train=[*lesson.train, lesson.worker.blocks([guessed])]))

    def teach(self, known: Examples) -> tuple[Guesser, np.ndarray]:
        """The guesser, and its guesses for the unlabelled rows."""
        assert known.ids is not None
        if (key := known.ids.tobytes()) not in self._taught:
            spread, views = propagate(self._graph, known.ids, known.labels), self._co_train(known)
            scores = (
                spread[self._near[self._unlabelled]].mean(axis=1),
                _mean_margin(views, self._codes[self._unlabelled], self._encoder),
            )
            cuts = np.array([_cuts(values, known.labels.mean(), self._keep) for values in scores])
            graph = replace(self._nodes, targets=spread[:, None])
            self._taught[key] = Guesser(graph, views, cuts), _guesses(scores, cuts)
        return self._taught[key]

    @cached_property
    def _near(self) -> np.ndarray:
        """Each node's nearest, itself among them."""
        return self._nodes.nearest(self._codes, self._encoder, _NEIGHBOURS + 1)[0]

    @cached_property
    def _graph(self) -> sparse.csr_array:
        count, each = self._near.shape
        parts = np.ones(count * each), self._near.ravel(), np.arange(count + 1) * each
        links = sparse.csr_array(parts, shape=(count, count), copy=True)
        return links.maximum(links.T)

    def _co_train(self, known: Examples) -> list[Predictor]:
        """Each tree sees half of the columns, and hands its surest guesses to the other."""
        encoder, pool = self._encoder, self._codes[self._unlabelled]
        # The columns are dealt out by strength, so that both views can tell the classes apart.
        whole = self._tree(known.features, known.labels)
        strengths = np.bincount(encoder.sources, abs(whole.effects(known.features, encoder)).sum(0))
        sides = np.argsort(np.argsort(-strengths, kind="stable"))[encoder.sources] % 2
        given = [np.full(len(pool), UNSURE, np.int8)] * 2
        for round_ in range(_ROUNDS + 1):
            views = []
            for side, guesses in enumerate(given):
                codes = np.vstack([known.features, pool[guesses != UNSURE]])
                labels = np.append(known.labels, guesses[guesses != UNSURE])
                views.append(self._tree(np.where(sides == side, codes, np.float32(0)), labels))
            share = self._keep * (round_ + 1) / _ROUNDS / 2
            margins = [view.margins(pool, encoder)[:, 0] for view in reversed(views)]
            given = [_reliable(m, _cuts(m, known.labels.mean(), share)) for m in margins]
        return views

    def _tree(self, codes: np.ndarray, labels: np.ndarray) -> Predictor:
        alone, leaf = Worker(1), max(len(labels) ** 0.5 / 2, 2)
        train = [alone.blocks([Examples(codes, labels)])]
        return learn_tree(Lesson(alone, self._encoder, 2, train, None, leaf, self._seed)).predictor


def propagate(graph: sparse.csr_array, nodes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each node's share of responders among the labels that reach it (Zhou and others, 2004)."""
    scale = sparse.diags_array(graph.sum(axis=1) ** -0.5)
    step, start = _DAMPING * scale @ graph @ scale, np.zeros((graph.shape[0], 2))
    start[nodes, labels] = 1
    mass = start
    for _ in range(_SWEEPS):
        mass = step @ mass + start
    return (mass[:, 1] + 1e-9 * labels.mean()) / (mass.sum(axis=1) + 1e-9)


def _mean_margin(views: list[Predictor], codes: np.ndarray, encoder: Encoder) -> np.ndarray:
    return np.mean([view.margins(codes, encoder)[:, 0] for view in views], axis=0)


def _cuts(scores: np.ndarray, rate: float, keep: float) -> np.ndarray:
    """By rank within each class: a fixed confidence would pass hardly any of a rare one."""
    return np.quantile(scores if len(scores) else [0], [keep * (1 - rate), 1 - keep * rate])


def _reliable(scores: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    low, high = scores <= cuts[0], scores >= cuts[1]
    return np.where(low == high, UNSURE, high).astype(np.int8)


def _guesses(scores: tuple[np.ndarray, np.ndarray], cuts: np.ndarray) -> np.ndarray:
    first, second = map(_reliable, scores, cuts)
    return np.array([first, second, np.where(first == second, first, UNSURE)], np.int8)
