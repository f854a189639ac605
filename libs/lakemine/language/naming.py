"""Describing rows of weights by their terms' names."""

from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from lakemine.engine.kernels import kernel, offsets_of


class Named(Protocol):
    @property
    def names(self) -> pa.Array: ...

    @property
    def parts(self) -> np.ndarray:
        """A row of words for each term."""


def name_lists(columns: np.ndarray, names: pa.Array) -> pa.Array:
    """For each row, the names of its columns, less those that are -1."""
    offsets = pa.array(offsets_of((columns >= 0).sum(axis=1)), pa.int32())
    return pa.ListArray.from_arrays(offsets, names.take(columns[columns >= 0]))


def leading_terms(weights: sparse.csr_array, terms: Named, top: int) -> pa.Array:
    """Each row's weightiest terms, with no word said twice."""
    chosen = np.full((weights.shape[0], top), -1, np.int32)
    _choose(weights.indptr, weights.indices, weights.data, terms.parts, chosen)
    return pc.binary_join(name_lists(chosen, terms.names), ", ")


@kernel
def _choose(
    offsets: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    parts: np.ndarray,
    chosen: np.ndarray,
) -> None:
    for row in range(len(chosen)):
        for place in range(chosen.shape[1]):
            most = 0.0
            for at in range(offsets[row], offsets[row + 1]):
                is_new = weights[at] > most
                for earlier in chosen[row, : place if is_new else 0]:
                    for word in parts[earlier]:
                        for own in parts[columns[at]]:
                            is_new &= word != own
                if is_new:
                    most, chosen[row, place] = weights[at], columns[at]
            if most == 0:
                break
