"""The sentiment classifier as it is stored and served."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from lakemine.language import encoder
from lakemine.language.columns import TextColumns
from lakemine.language.languages import packages_for
from lakemine.learners.logit import Logit, log_probabilities
from lakemine.sentiment.features import EncoderFeatures, Features, OpinionFeatures, spans_of
from lakemine.sentiment.posts import Posts
from lakemine.sentiment.reasons import REASONS, strongest_words
from lakemine.tracking.model import Model


@dataclass(frozen=True)
class SentimentModel(Model):
    columns: TextColumns
    classes: pa.Array
    groups: list[Features]
    logit: Logit
    class_weights: np.ndarray
    """The prediction is the class whose probability times its weight is highest."""

    @property
    def inputs(self) -> pa.Schema:
        return self.columns.schema

    @property
    def outputs(self) -> pa.Schema:
        chances = dict.fromkeys(["probability", *self.probability_columns], pa.float64())
        return pa.schema({"prediction": self.classes.type} | chances).append(REASONS)

    @property
    def probability_columns(self) -> list[str]:
        return [f"probability_{label}" for label in self.classes.to_pylist()]

    @property
    def packages(self) -> list[str]:
        encodes = any(isinstance(group, EncoderFeatures) for group in self.groups)
        return packages_for(self.columns.language) + encoder.PACKAGES * encodes

    def probabilities(self, table: pa.Table) -> np.ndarray:
        posts = Posts.in_table(table, self.columns)
        return self._chances([group.matrix(posts) for group in self.groups])

    def _chances(self, matrices: list[Any]) -> np.ndarray:
        weights, spans = self.logit.weights, spans_of(self.groups)
        margins = sum(matrix @ weights[span] for matrix, span in zip(matrices, spans, strict=True))
        return np.exp(log_probabilities(margins + weights[-1]))

    @cached_property
    def _towards(self) -> np.ndarray:
        """How far each feature favours each class over the mean of them."""
        weights = self.logit.weights
        if weights.shape[1] == 1:
            return np.hstack([-weights, weights])
        return weights - weights.mean(axis=1, keepdims=True)

    def _predict(self, table: pa.Table) -> list[Any]:
        posts = Posts.in_table(table, self.columns)
        matrices = [group.matrix(posts) for group in self.groups]
        chances = self._chances(matrices)
        chosen = (chances * self.class_weights).argmax(axis=1)
        pulls: Any = sum(
            group.pulls(posts, matrix, self._towards[span], chosen)
            for group, matrix, span in zip(
                self.groups, matrices, spans_of(self.groups), strict=True
            )
        )
        lexicon = next(group.lexicon for group in self.groups if isinstance(group, OpinionFeatures))
        own = chances[np.arange(len(chosen)), chosen]
        reasons = strongest_words(posts, pulls, lexicon)
        return [self.classes.take(chosen), own, *chances.T.copy(), reasons]
