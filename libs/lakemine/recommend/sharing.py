"""A bounded part of every worker's users, on every worker."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
from scipy import sparse

from lakemine.engine.worker import Worker
from lakemine.learners.sparse_rows import from_row_lists, row_lists


def gather_rows(
    worker: Worker, blocks: Iterable[tuple[pa.Array, sparse.csr_array]], most_entries: int
) -> tuple[pa.Array, sparse.csr_array]:
    """Ids and their rows, the shortest rows of each block first if not all fit."""
    room = min(most_entries, worker.memory // 48) // worker.group.size
    tables = []
    for ids, matrix in blocks:
        if matrix.nnz > room:
            order = np.argsort(np.diff(matrix.indptr), kind="stable")
            kept = order[np.cumsum(np.diff(matrix.indptr)[order]) <= room]
            ids, matrix = ids.take(kept), matrix[kept]
        room -= matrix.nnz
        tables.append(pa.table([ids, *row_lists(matrix)], ["id", "columns", "values"]))
    everyone = pa.concat_tables(worker.group.gather(pa.concat_tables(tables)))
    ids, columns, values = (column.combine_chunks() for column in everyone.columns)
    return ids, from_row_lists(columns, values, matrix.shape[1])
