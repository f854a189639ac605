"""Lloyd's k-means over blocks of dense or sparse rows, with the sums shared among the workers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from lakemine.engine.collective import Group
from lakemine.engine.kernels import kernel


@dataclass(frozen=True)
class Clustering:
    centres: np.ndarray
    labels: np.ndarray
    """Of this worker's rows."""
    sums: np.ndarray
    """Of each cluster's rows."""
    sizes: np.ndarray


def k_means(
    blocks: Iterable[Any],
    centres: np.ndarray,
    group: Group | None = None,
    spherical: bool = False,
    steps: int = 300,
    settled: float = 0,
) -> Clustering:
    """Ends when at most the share `settled` of the rows move. An empty cluster keeps its centre.

    `spherical` gives the centres length 1, so that the nearest has the highest cosine.
    """
    group, labels = group or Group(), np.empty(0, np.int64)
    for _ in range(steps):
        sums, found = np.zeros(centres.shape), []
        halves = np.square(centres).sum(axis=1) / 2
        for block in blocks:
            scores = block @ centres.T
            found.append((scores if spherical else scores - halves).argmax(axis=1))
            sums += sums_by_label(block, found[-1], len(centres))
        before, labels = labels, np.concatenate(found)
        moved, rows = group.total(
            (labels != before).sum() if len(before) else len(labels), len(labels)
        )
        sums, sizes = group.sum(sums), group.sum(np.bincount(labels, minlength=len(centres)))
        scales = (np.linalg.norm(sums, axis=1) if spherical else sizes)[:, None]
        centres = np.where(scales > 0, sums / np.maximum(scales, 1e-12), centres).astype(
            centres.dtype
        )
        if moved <= settled * rows:
            break
    return Clustering(centres, labels, sums, sizes)


def sums_by_label(rows: Any, labels: np.ndarray, count: int) -> np.ndarray:
    if not sparse.issparse(rows):
        return np.eye(count, dtype=rows.dtype)[labels].T @ rows
    sums = np.zeros((count, rows.shape[1]))
    _add_rows(rows.data, rows.indices, rows.indptr, labels, sums)
    return sums


@kernel
def _add_rows(
    values: np.ndarray, at: np.ndarray, offsets: np.ndarray, labels: np.ndarray, sums: np.ndarray
) -> None:
    for row, label in enumerate(labels):
        for place in range(offsets[row], offsets[row + 1]):
            sums[label, np.uint32(at[place])] += values[place]
