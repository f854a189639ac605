"""How far new rows lie from those that a model learnt from."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
import pyarrow as pa

from lakemine.learners.encoding import Encoder, levels_of

SHIFTED = 0.25
"""The population stability index that is commonly read as a large change."""
_BINS = 10


@dataclass(frozen=True)
class Drift:
    column: str
    index: float
    """The population stability index, less what sampling alone would give."""
    unseen: int
    """Rows with a category that was absent or rare in training, or with text that is no date."""


@runtime_checkable
class Watchful(Protocol):
    def drift(self, rows: pa.Table) -> list[Drift]: ...


@dataclass(frozen=True)
class Profile:
    """Each field's training rows in ten bins, and one for gaps."""

    edges: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, codes: np.ndarray, encoder: Encoder) -> "Profile":
        # A category's commonest levels have a bin each, and the others share the last.
        edges = np.tile(np.arange(_BINS - 1, dtype=np.float32), (codes.shape[1], 1))
        for index in range(len(encoder.numbers)):
            known = codes[~np.isnan(codes[:, index]), index]
            if len(known):
                edges[index] = np.quantile(known, np.arange(1, _BINS) / _BINS, method="lower")
        return cls(edges, _counts(codes, edges))

    def drift(self, rows: pa.Table, encoder: Encoder) -> list[Drift]:
        """For each raw column, the most changed first."""
        codes = encoder.codes(rows)
        now, then = _counts(codes, self.edges), self.counts
        used = now + then > 0
        new, old = ((c + 0.5) / ((c + 0.5) * used).sum(axis=1, keepdims=True) for c in (now, then))
        noise = (used.sum(axis=1) - 1) * (1 / len(codes) + 1 / then[0].sum())
        indices = np.maximum((used * (new - old) * np.log(new / old)).sum(axis=1) - noise, 0)
        found, ids = [], {c.name for c in encoder.categories if not len(c.levels)}
        for position, name in enumerate(encoder.columns):
            fields, unseen = np.flatnonzero(encoder.sources == position), 0
            if name not in encoder.numbers and name not in ids:  # An id is new in every row.
                given = levels_of(rows[name]).is_valid().to_numpy(zero_copy_only=False)
                unseen = int((given & np.isnan(codes[:, fields[0]])).sum())
            if len(fields) > 1:  # New rows are bound to have later dates, so only gaps count.
                gaps = new[fields[0], -1], old[fields[0], -1]
                indices[fields] = _gap_index(*gaps) if used[fields[0], -1] else 0
            found.append(Drift(name, float(indices[fields[0]]), unseen))
        return sorted(found, key=lambda drift: -drift.index)


def _gap_index(new: float, old: float) -> float:
    return (new - old) * np.log(new * (1 - old) / (old * (1 - new)))


def _counts(codes: np.ndarray, edges: np.ndarray) -> np.ndarray:
    bins = (
        np.where(np.isnan(values), _BINS, np.searchsorted(cuts, values))
        for values, cuts in zip(codes.T, edges, strict=True)
    )
    return np.array([np.bincount(field, minlength=_BINS + 1) for field in bins])
