"""Which of its senses a word has in a text, by Naive Bayes or by the nearest sense vector."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse, special

from lakemine.engine.ids import Numbering, Values, texts_of
from lakemine.engine.kernels import kernel, offsets_of
from lakemine.language.stems import Reader, Words
from lakemine.language.terms import Terms
from lakemine.language.tokens import Documents
from lakemine.language.vocabulary import bags
from lakemine.text.model import TextModel
from lakemine.tracking.model import required

Method = Literal["bayes", "vectors"]
# Stored models depend on these. A term is a feature of one kind anywhere, and of one more at each.
NEIGHBOURS = (-2, -1, 1, 2)
KINDS = 1 + len(NEIGHBOURS)


def tidy_words(words: Values) -> pa.Array:
    return pc.utf8_lower(pc.utf8_trim_whitespace(texts_of(words).fill_null("")))


def contexts(texts: Words, targets: pa.Array, reader: Reader, terms: Terms) -> sparse.csr_array:
    """Which terms each text has, and which stand around the target word's first occurrence."""
    encoded = targets.dictionary_encode()
    phrases = reader.read(encoded.dictionary).as_phrases()
    firsts = np.append(phrases.parts, np.uint64(0))[phrases.offsets[:-1]]
    spans = np.column_stack([firsts, np.diff(phrases.offsets).astype(np.uint64)])
    words, documents = texts.tokens.words, texts.tokens.documents
    found = terms.finder.runs(texts.hashes, Documents.one_each(np.arange(len(words))))
    columns = np.full(len(words), -1, np.int32)
    columns[found.rows] = found.codes
    # Snowball leaves a comparative as it is.
    plain = reader.hashed(pc.replace_substring_regex(words, "(...)(er|est)$", r"\1"))[0]
    features = _features(
        documents.codes, documents.offsets, columns, texts.hashes, plain, spans[encoded.indices]
    )
    return bags(Documents(*features), KINDS * len(terms))


@dataclass(frozen=True)
class SenseWeights:
    pairs: np.ndarray
    """Sorted. Each is word * features + feature, for a feature that was seen with the word."""
    weights: sparse.csr_array
    """Pairs by the places of their word's senses."""
    priors: np.ndarray
    """Words by places. Minus infinity where the word has no such sense."""

    def scores(self, words: np.ndarray, features: sparse.csr_array) -> np.ndarray:
        keys = pair_keys(words, features)
        places = np.searchsorted(self.pairs, keys).clip(max=max(len(self.pairs) - 1, 0))
        seen = self.pairs[places] == keys if len(self.pairs) else np.zeros(len(keys), bool)
        offsets = offsets_of(seen)[features.indptr]
        parts = np.ones(offsets[-1], np.float32), places[seen], offsets
        known = sparse.csr_array(parts, shape=(len(words), len(self.pairs)))
        return (known @ self.weights).toarray() + self.priors[words]


def pair_keys(words: np.ndarray, features: sparse.csr_array) -> np.ndarray:
    first = words.astype(np.int64) * features.shape[1]
    return np.repeat(first, np.diff(features.indptr)) + features.indices


@dataclass(frozen=True)
class SenseTagger(TextModel):
    word_column: str
    words: pa.Array
    starts: np.ndarray
    """Where each word's senses begin."""
    senses: pa.Array
    method: Method
    learnt: SenseWeights

    @property
    def inputs(self) -> pa.Schema:
        return self.columns.schema.append(required(self.word_column, pa.string()))

    @property
    def outputs(self) -> pa.Schema:
        measure = "probability" if self.method == "bayes" else "similarity"
        return pa.schema({"prediction": pa.string(), measure: pa.float64()})

    @cached_property
    def _numbering(self) -> Numbering:
        return Numbering(self.words)

    @cached_property
    def _squares(self) -> np.ndarray:
        return np.square(feature_weights(self.terms))

    def _predict(self, table: pa.Table) -> list[Any]:
        """A word that the model has no senses for gets none."""
        targets = tidy_words(table[self.word_column])
        words = self._numbering.codes(targets)
        features = contexts(self.read(table), targets, self.reader, self.terms)
        unknown, words = words < 0, words.clip(0)
        scores = self.learnt.scores(words, features).astype(np.float64)
        places = self.starts[words] + scores.argmax(axis=1)
        if self.method == "bayes":
            scores = special.softmax(scores, axis=1)
        else:
            scores /= np.sqrt(features.sign() @ self._squares).clip(1e-9)[:, None]
        senses = self.senses.take(pa.array(places, mask=unknown))
        return [senses, pa.array(scores.max(axis=1), mask=unknown)]


def feature_weights(terms: Terms) -> np.ndarray:
    """For sense vectors: IDF, and for a neighbour that of a middling term, as "to" tells much."""
    weights = np.full((len(terms), KINDS), 0.4 * terms.idf.max(), np.float32)
    weights[:, 0] = terms.idf
    return weights.ravel()


@kernel
def _features(
    codes: np.ndarray,
    offsets: np.ndarray,
    columns: np.ndarray,
    hashes: np.ndarray,
    plain: np.ndarray,
    targets: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """`targets` has, for each row, the hash of the word's first token and its count of tokens."""
    found = np.empty(len(codes) + len(NEIGHBOURS) * len(targets), np.int32)
    starts, filled = np.zeros(len(offsets), np.int64), 0
    for row in range(len(targets)):
        own, place = codes[offsets[row] : offsets[row + 1]], -1
        for spelling in (plain, hashes):
            for at in range(len(own) - 1, -1, -1):
                if spelling[own[at]] == targets[row, 0]:
                    place = at
        for at in range(len(own)):
            if at != place and columns[own[at]] >= 0:
                found[filled] = KINDS * columns[own[at]]
                filled += 1
        for kind in range(len(NEIGHBOURS) if place >= 0 else 0):
            last = place + int(np.int64(targets[row, 1])) - 1
            at = NEIGHBOURS[kind] + (last if NEIGHBOURS[kind] > 0 else place)
            if 0 <= at < len(own) and columns[own[at]] >= 0:
                found[filled] = KINDS * columns[own[at]] + kind + 1
                filled += 1
        starts[row + 1] = filled
    return found[:filled], starts
