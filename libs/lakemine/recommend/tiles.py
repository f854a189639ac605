"""Large matrices, a dense tile at a time."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from lakemine.engine.kernels import kernel

_TILE_CELLS = 1 << 21


def tile_rows(rows: int, width: int) -> Iterator[slice]:
    step = max(_TILE_CELLS // max(width, 1), 1)
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def strongest(tile: np.ndarray, most: int) -> sparse.csr_array:
    """Each row's entries of greatest magnitude."""
    return sparse.csr_array(_strongest(tile, min(most, tile.shape[1])), shape=tile.shape)


@kernel
def _strongest(tile: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    values, columns = np.empty(len(tile) * most, np.float32), np.empty(len(tile) * most, np.int32)
    offsets, filled = np.zeros(len(tile) + 1, np.int32), 0
    found, sizes = np.empty(tile.shape[1], np.int32), np.empty(tile.shape[1], np.float32)
    for row in range(len(tile)):
        count = 0
        for column in range(tile.shape[1]):
            found[count], sizes[count] = column, abs(tile[row, column])
            count += tile[row, column] != 0
        least, ties = np.float32(0), 0
        if count > most:
            least = np.partition(sizes[:count], count - most)[count - most]
            ties = most - np.sum(sizes[:count] > least)
        for index in range(count):
            if sizes[index] > least or (sizes[index] == least and ties):
                ties -= sizes[index] == least
                values[filled], columns[filled] = tile[row, found[index]], found[index]
                filled += 1
        offsets[row + 1] = filled
    return values[:filled].copy(), columns[:filled].copy(), offsets
