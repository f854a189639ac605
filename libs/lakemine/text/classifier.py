"""The text classifier as it is stored and served."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse, special

from lakemine.engine.ids import Values
from lakemine.language.naming import name_lists
from lakemine.language.ngrams import Ngrams
from lakemine.language.stems import Words
from lakemine.language.terms import Terms
from lakemine.language.tokens import Tokens, tokenise
from lakemine.language.vocabulary import with_values
from lakemine.learners.logit import Logit, log_probabilities
from lakemine.learners.sparse_rows import rows_of, strongest
from lakemine.text.model import NAMES, SCORES, TextModel

_REASONS = 5


def as_written(texts: Values) -> Tokens:
    """Character n-grams keep the case, links and marks that the tokeniser smooths away."""
    return tokenise(pc.utf8_split_whitespace(texts))


def features_of(
    words: Words, texts: Values, terms: Terms, characters: Ngrams | None
) -> sparse.csr_array:
    """The terms' TF-IDF, then that of any character n-grams."""
    vectors = terms.vectors(words)
    if characters is None:
        return vectors
    return sparse.hstack([vectors, characters.features(as_written(texts))], "csr", np.float32)


def chosen_labels(chances: np.ndarray, threshold: float | None) -> sparse.csr_array:
    """The likeliest class, and any others that reach the threshold."""
    chosen = np.zeros(chances.shape, bool) if threshold is None else chances >= threshold
    chosen[np.arange(len(chosen)), chances.argmax(axis=1)] = True
    return sparse.csr_array(np.where(chosen, np.maximum(chances, 1e-30), 0).astype(np.float32))


@dataclass(frozen=True)
class Classifier(TextModel):
    characters: Ngrams | None
    classes: pa.Array
    logit: Logit
    threshold: float | None
    """None where a text has one class. Otherwise each class has a logit of its own."""

    @property
    def outputs(self) -> pa.Schema:
        if self.threshold is not None:
            return pa.schema({"prediction": NAMES, "probability": SCORES, "reasons": NAMES})
        each = [f"probability_{label}" for label in self.classes.to_pylist()]
        chances = dict.fromkeys(["probability", *each], pa.float64())
        return pa.schema({"prediction": self.classes.type} | chances | {"reasons": NAMES})

    def chances(self, features: sparse.csr_array) -> np.ndarray:
        margins = self.logit.margins(features)
        if self.threshold is None:
            return np.exp(log_probabilities(margins))
        return special.expit(margins)

    def towards(self, columns: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """How far these features favour these classes. A softmax's weights sum to zero."""
        if self.threshold is None and len(self.classes) == 2:
            return self.logit.weights[columns, 0] * (2 * classes - 1)
        return self.logit.weights[columns, classes]

    def _predict(self, table: pa.Table) -> list[Any]:
        texts = self.columns.texts(table)
        features = features_of(self.reader.read(texts), texts, self.terms, self.characters)
        chances = self.chances(features)
        best = chances.argmax(axis=1)
        pulls = features.data * self.towards(features.indices, best[rows_of(features)])
        pulls[features.indices >= len(self.terms)] = 0
        reasons = name_lists(
            strongest(with_values(features, pulls), _REASONS).columns, self.terms.names
        )
        if self.threshold is None:
            return [self.classes.take(best), chances.max(axis=1), *chances.T.copy(), reasons]
        chosen = chosen_labels(chances, self.threshold)
        ranked = strongest(chosen, int(np.diff(chosen.indptr).max()))
        return [*ranked.lists(self.classes), reasons]
