"""Sparse matrices: products, each row's best columns, and sums over the workers."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
from scipy import sparse

from lakemine.engine.collective import Group
from lakemine.engine.kernels import kernel, offsets_of
from lakemine.learners.neighbours import Best

_LONG_LIST = 100


def best_sparse_products(
    queries: sparse.csr_array, candidates: sparse.csr_array, top: int, above: float = 0.0
) -> Best:
    """The best of each row of `queries @ candidates`, which is never formed. None is negative."""
    best = Best.empty(queries.shape[0], top)
    sums = np.zeros(candidates.shape[1], np.float32)
    _products(*_parts(queries), *_parts(candidates), sums, above, best.columns, best.scores)
    return best


def dense_product(
    left: sparse.csr_array, right: sparse.csr_array, total: np.ndarray | None = None
) -> np.ndarray:
    """Adds to `total` where it is given. SciPy's product would build a sparse result first."""
    total = np.zeros((left.shape[0], right.shape[1]), np.float32) if total is None else total
    _add_product(
        left.indptr, left.indices, left.data, right.indptr, right.indices, right.data, total
    )
    return total


def strongest(matrix: sparse.csr_array, top: int) -> Best:
    """Each row's largest values above zero."""
    best = Best.empty(matrix.shape[0], top)
    values, columns, offsets = _parts(matrix)
    bars = np.zeros(matrix.shape[0], np.float32)
    # Each value that enters a long list shifts half of it, so only the winners may.
    for row in np.flatnonzero(np.diff(offsets) > top) if top >= _LONG_LIST else ():
        bars[row] = np.partition(values[offsets[row] : offsets[row + 1]], -top)[-top]
    _strongest(values, columns, offsets, bars, best.columns, best.scores)
    return best


def matrix_of(best: Best, width: int) -> sparse.csr_array:
    found = best.columns >= 0
    parts = best.scores[found], best.columns[found], offsets_of(found.sum(axis=1))
    return sparse.csr_array(parts, shape=(len(found), width))


def rows_of(matrix: sparse.csr_array) -> np.ndarray:
    """Each stored value's row."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def row_lists(matrix: sparse.csr_array) -> list[pa.Array]:
    """Each row's columns, and its values."""
    offsets = matrix.indptr.astype(np.int32)
    parts = matrix.indices.astype(np.int32), matrix.data
    return [pa.ListArray.from_arrays(offsets, part) for part in parts]


def from_row_lists(columns: pa.Array, values: pa.Array, width: int) -> sparse.csr_array:
    offsets = offsets_of(columns.value_lengths().to_numpy()).astype(np.int32)
    parts = np.array(values.flatten()), np.array(columns.flatten()), offsets
    return sparse.csr_array(parts, shape=(len(columns), width))


def sum_sparse(own: sparse.csr_array, group: Group) -> sparse.csr_array:
    tables = group.gather(pa.table(row_lists(own), ["columns", "values"]))
    lists = ([column.combine_chunks() for column in table.columns] for table in tables)
    parts = (from_row_lists(columns, values, own.shape[1]) for columns, values in lists)
    return sum(parts, sparse.csr_array(own.shape, dtype=own.dtype))


def count_keys(blocks: Iterable[np.ndarray], group: Group) -> tuple[np.ndarray, np.ndarray]:
    """The distinct integers of all the workers, in order, and how often each occurs."""

    def add_up(parts: Iterable[tuple[np.ndarray, ...]]) -> tuple[np.ndarray, np.ndarray]:
        keys = counts = np.empty(0, np.int64)
        for more, times in parts:
            if len(keys):
                more, places = np.unique(np.append(keys, more), return_inverse=True)
                times = np.bincount(places, np.append(counts, times)).astype(np.int64)
            keys, counts = more, times
        return keys, counts

    own = add_up(np.unique(keys.astype(np.int64), return_counts=True) for keys in blocks)
    tables = group.gather(pa.table(list(own), ["key", "count"]))
    return add_up((table["key"].to_numpy(), table["count"].to_numpy()) for table in tables)


def _parts(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Always of the same types, so that a kernel is compiled once."""
    values, columns = np.asarray(matrix.data, np.float32), np.asarray(matrix.indices, np.int32)
    return values, columns, np.asarray(matrix.indptr, np.int64)


@kernel
def _add_product(
    offsets: np.ndarray,
    middles: np.ndarray,
    values: np.ndarray,
    right_offsets: np.ndarray,
    columns: np.ndarray,
    right_values: np.ndarray,
    total: np.ndarray,
) -> None:
    for row in range(len(total)):
        sums = total[row]
        for entry in range(offsets[row], offsets[row + 1]):
            value, middle = values[entry], middles[entry]
            if value:
                for other in range(
                    np.uint64(right_offsets[middle]), np.uint64(right_offsets[middle + 1])
                ):
                    sums[np.uint32(columns[other])] += value * right_values[other]


@kernel
def _keep(columns: np.ndarray, scores: np.ndarray, column: int, value: float) -> None:
    place = len(scores)
    while place and (
        scores[place - 1] < value or (scores[place - 1] == value and columns[place - 1] > column)
    ):
        place -= 1
        if place + 1 < len(scores):
            scores[place + 1], columns[place + 1] = scores[place], columns[place]
    if place < len(scores):
        scores[place], columns[place] = value, column


@kernel
def _strongest(
    values: np.ndarray,
    at: np.ndarray,
    offsets: np.ndarray,
    bars: np.ndarray,
    columns: np.ndarray,
    scores: np.ndarray,
) -> None:
    for row in range(len(columns)):
        for place in range(offsets[row], offsets[row + 1]):
            if values[place] > 0 and values[place] >= max(scores[row, -1], bars[row]):
                _keep(columns[row], scores[row], at[place], values[place])


@kernel
def _products(
    values: np.ndarray,
    terms: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    candidates: np.ndarray,
    starts: np.ndarray,
    sums: np.ndarray,
    above: float,
    columns: np.ndarray,
    scores: np.ndarray,
) -> None:
    touched = np.empty(len(sums) + 1, np.uint32)
    for row in range(len(columns)):
        count = 0
        for place in range(offsets[row], offsets[row + 1]):
            value, term = values[place], terms[place]
            for at in range(starts[term], starts[term + 1]):
                column, product = np.uint32(candidates[at]), value * weights[at]
                touched[count] = column
                count += (sums[column] == 0) & (product > 0)
                sums[column] += product
        for column in touched[:count]:
            if sums[column] > above and sums[column] >= scores[row, -1]:
                _keep(columns[row], scores[row], column, sums[column])
            sums[column] = 0
