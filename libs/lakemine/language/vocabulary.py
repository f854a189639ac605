"""Counting words over the workers, and documents as counts of words."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
from scipy import sparse

from lakemine.engine.collective import Group
from lakemine.engine.ids import Numbering, count_values
from lakemine.engine.kernels import kernel
from lakemine.language.tokens import Documents, Tokens


def count_words(blocks: Iterable[Tokens], group: Group, once_a_document: bool = False) -> pa.Table:
    """The columns value and count, the commonest word first."""

    def own_counts(tokens: Tokens) -> pa.Table:
        size = len(tokens.words)
        codes = bags(tokens.documents, size).indices if once_a_document else tokens.documents.codes
        return pa.table({"value": tokens.words, "count": np.bincount(codes, minlength=size)})

    return count_values(map(own_counts, blocks), group)


def in_vocabulary(tokens: Tokens, vocabulary: Numbering) -> Documents:
    return tokens.documents.recode(vocabulary.codes(tokens.words))


def bags(documents: Documents, size: int) -> sparse.csr_array:
    """How often each document has each word. A row's words are in order of first use."""
    parts = _count(documents.codes, documents.offsets, size)
    return sparse.csr_array(parts, shape=(len(documents), size))


def inverse_frequencies(document_counts: np.ndarray, documents: float) -> np.ndarray:
    return (1 + np.log(documents / document_counts)).astype(np.float32)


def tf_idf(counts: sparse.csr_array, idf: np.ndarray) -> sparse.csr_array:
    """(1 + log count) times IDF, with each row scaled to length 1."""
    return unit_sparse(with_values(counts, (1 + np.log(counts.data)) * idf[counts.indices]))


def with_values(matrix: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def unit_sparse(matrix: sparse.csr_array) -> sparse.csr_array:
    """Scales each row to length 1, in place."""
    _to_unit_length(matrix.data, matrix.indptr)
    return matrix


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    return matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-12)


@kernel
def _count(
    codes: np.ndarray, offsets: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    counts, words = np.empty(len(codes), np.float32), np.empty(len(codes), np.int32)
    starts, after_slot, filled = np.zeros(len(offsets), np.int32), np.zeros(size, np.int32), 0
    for row in range(len(offsets) - 1):
        for code in codes[offsets[row] : offsets[row + 1]]:
            if after_slot[code] > starts[row]:
                counts[after_slot[code] - 1] += 1
            else:
                counts[filled], words[filled] = 1, code
                filled += 1
                after_slot[code] = filled
        starts[row + 1] = filled
    return counts[:filled].copy(), words[:filled].copy(), starts


@kernel
def _to_unit_length(values: np.ndarray, offsets: np.ndarray) -> None:
    for row in range(len(offsets) - 1):
        own, squares = values[offsets[row] : offsets[row + 1]], 0.0
        for value in own:
            squares += value * value
        for index in range(len(own)):
            own[index] /= np.sqrt(squares)
