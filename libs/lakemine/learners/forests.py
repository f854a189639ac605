"""A decision tree, bagging, a random forest and AdaBoost: grown by scikit-learn, kept as arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lakemine.engine.kernels import kernel, offsets_of
from lakemine.learners.encoding import MOST_LEVELS, Encoder
from lakemine.learners.interface import (
    REGRESSION,
    Fit,
    Lesson,
    Predictor,
    margins_of,
    targets_of,
)
from lakemine.learners.logit import Examples
from lakemine.learners.sampling import gathered

MOST_ROWS = 200_000
MEMBERS = 100
_ROWS_A_MEMBER = 50_000
_ADABOOST_ROWS = 50_000
_MISSING = -1e30  # Below every value, so that one split can part the gaps from the rest.
_PRIOR_ROWS = 2
_TILE = 8192  # Rows that stay in the cache while every member reads them.


@dataclass(frozen=True)
class Forest(Predictor):
    """The members' nodes, one member after another. A leaf has no left child."""

    roots: np.ndarray
    nodes: np.ndarray
    """Field, left child and right child, the children counted from the member's root."""
    thresholds: np.ndarray
    values: np.ndarray
    level_values: np.ndarray
    """For each category and level, the number that stands for it."""
    classes: int
    """REGRESSION too where the members' mean is already a margin."""

    def margins(self, codes: np.ndarray, encoder: Encoder) -> np.ndarray:
        return margins_of(self._walk(codes, np.empty((0, 0), np.float32)), self.classes)

    def effects(self, codes: np.ndarray, encoder: Encoder) -> np.ndarray:
        """Each split on a row's path is credited with the change in the mean, scaled to margins."""
        effects = np.zeros_like(codes)
        means = self._walk(codes, effects)
        start = self.values[self.roots].mean(axis=0, keepdims=True)
        moved = (means - start)[:, -1:]
        stretched = (margins_of(means, self.classes) - margins_of(start, self.classes))[:, -1:]
        return effects * np.divide(stretched, moved, np.ones_like(moved), where=abs(moved) > 1e-6)

    def _walk(self, codes: np.ndarray, effects: np.ndarray) -> np.ndarray:
        rows, sums = (
            _ordered(codes, self.level_values),
            np.zeros((len(codes), self.values.shape[1])),
        )
        trees = self.roots, self.nodes, self.thresholds, self.values
        for start in range(0, len(rows), _TILE):
            tile = slice(start, start + _TILE)
            _add_leaves(rows[tile], *trees, sums[tile], effects[tile])
        effects /= len(self.roots)
        return sums / len(self.roots)


def learn_tree(lesson: Lesson) -> Fit:
    """It tunes the fewest rows in a leaf."""
    rows = lesson.sample(MOST_ROWS)
    sizes = [
        size for size in (1000, 300, 100, 30, 10, 3, 1) if size <= max(len(rows.labels) / 20, 1)
    ]
    return lesson.tune(lambda leaf: _grow(lesson, rows, 1, 1.0, leaf), sizes, sizes[:2][-1])


def learn_ensemble(lesson: Lesson, random_fields: bool) -> Fit:
    """Bagging, or a random forest. The members are dealt out to the workers' threads."""
    rows = lesson.sample(MOST_ROWS)
    fields = "sqrt" if random_fields else 1.0
    leaf = lesson.setting or max(len(rows.labels) ** 0.5 / (10 if random_fields else 5), 2)
    return Fit(_grow(lesson, rows, MEMBERS, fields, leaf), leaf)


def learn_adaboost(lesson: Lesson) -> Fit:
    """SAMME over trees of depth 2. It tunes their number."""
    from sklearn.ensemble import AdaBoostClassifier
    from sklearn.tree import DecisionTreeClassifier

    lesson.need_classes("adaboost")
    rows = lesson.sample(_ADABOOST_ROWS)
    levels = _level_values(rows, lesson)
    most = round(lesson.setting or 200)
    boosted = AdaBoostClassifier(
        DecisionTreeClassifier(max_depth=2),
        n_estimators=most,
        learning_rate=0.5,
        random_state=lesson.seed,
    ).fit(_ordered(rows.features, levels), rows.labels, rows.weights)
    members = []
    for member, say in zip(boosted.estimators_, boosted.estimator_weights_, strict=False):
        tree = member.tree_
        votes = targets_of(boosted.classes_[tree.value[:, 0].argmax(axis=1)], lesson.classes)
        members.append((tree, say * (2 * votes - 1 if lesson.classes == 2 else votes)))

    def first(count: float) -> Forest:
        kept = members[: round(count)]
        arrays = _arrays([(tree, votes * len(kept)) for tree, votes in kept])
        return Forest(offsets_of(arrays[0])[:-1], *arrays[1:], levels, REGRESSION)

    return lesson.tune(first, (25, 50, 100, 200), most)


def _grow(lesson: Lesson, rows: Examples, members: int, fields: Any, leaf: float) -> Forest:
    from sklearn import config_context
    from sklearn.tree import DecisionTreeRegressor

    levels, group = _level_values(rows, lesson), lesson.worker.group
    features, targets = _ordered(rows.features, levels), targets_of(rows.labels, lesson.classes)
    weights = np.ones(len(targets)) if rows.weights is None else rows.weights
    # It keeps a share short of certainty. An ensemble's amounts would only be pulled to the mean.
    prior_rows = 0 if lesson.classes == REGRESSION and members > 1 else _PRIOR_ROWS
    prior = np.average(targets, axis=0, weights=weights) * prior_rows

    def grow(member: int) -> tuple[Any, np.ndarray]:
        random, says = np.random.default_rng([lesson.seed, member]), weights
        if members > 1:
            draws = random.integers(len(targets), size=min(len(targets), _ROWS_A_MEMBER))
            says = weights * np.bincount(draws, minlength=len(targets))
        # On classes as ones and zeros, squared error picks the splits that Gini impurity does.
        learner = DecisionTreeRegressor(
            min_samples_leaf=round(leaf), max_features=fields, random_state=random.integers(1 << 31)
        )
        # Checking the same rows and settings for each member takes longer than a small tree.
        with config_context(skip_parameter_validation=True, assume_finite=True):
            tree = learner.fit(features, targets, says, check_input=False).tree_
        sizes = tree.weighted_n_node_samples[:, None]
        return tree, (tree.value[:, :, 0] * sizes + prior) / (sizes + prior_rows)

    own = lesson.worker.parallel(grow, [(m,) for m in range(group.rank, members, group.size)])
    sizes, *arrays = (gathered(group, part) for part in _arrays(own, targets.shape[1]))
    return Forest(offsets_of(sizes)[:-1], arrays[0], arrays[1], arrays[2], levels, lesson.classes)


def _arrays(members: list[tuple[Any, np.ndarray]], outputs: int = 1) -> tuple[Any, Any, Any, Any]:
    """The members' sizes, nodes, thresholds and values."""
    trees = [tree for tree, _ in members]
    nodes = [np.column_stack([t.feature, t.children_left, t.children_right]) for t in trees]
    return (
        np.array([tree.node_count for tree in trees], np.int64),
        np.concatenate(nodes or [np.empty((0, 3))]).astype(np.int32),
        np.concatenate([tree.threshold for tree in trees] or [np.empty(0)]),
        np.concatenate([v for _, v in members] or [np.empty((0, outputs))]).astype(np.float32),
    )


def _level_values(rows: Examples, lesson: Lesson) -> np.ndarray:
    """A level's mean label, so that one threshold can part any set of like levels from the rest."""
    slots = np.nan_to_num(rows.features[:, len(lesson.encoder.numbers) :] + 1).astype(np.int32)
    centred = rows.labels - rows.labels.mean()
    values = [
        np.bincount(slot, centred, MOST_LEVELS + 1)
        / (np.bincount(slot, None, MOST_LEVELS + 1) + 20)
        for slot in slots.T
    ]
    return np.array(values, np.float32).reshape(-1, MOST_LEVELS + 1)


def _ordered(codes: np.ndarray, level_values: np.ndarray) -> np.ndarray:
    first = codes.shape[1] - len(level_values)
    slots = np.nan_to_num(codes[:, first:] + 1).astype(np.int32)
    numbers = np.where(np.isnan(codes[:, :first]), np.float32(_MISSING), codes[:, :first])
    return np.hstack([numbers, level_values[np.arange(len(level_values)), slots]], dtype=np.float32)


@kernel
def _add_leaves(
    rows: np.ndarray,
    roots: np.ndarray,
    nodes: np.ndarray,
    thresholds: np.ndarray,
    values: np.ndarray,
    sums: np.ndarray,
    effects: np.ndarray,
) -> None:
    last = values.shape[1] - 1
    for root in roots:
        for row in range(len(rows)):
            node = root
            while nodes[node, 1] >= 0:
                field = nodes[node, 0]
                child = root + nodes[node, 1 + (rows[row, field] > thresholds[node])]
                if len(effects):
                    effects[row, field] += values[child, last] - values[node, last]
                node = child
            for output in range(last + 1):
                sums[row, output] += values[node, output]
