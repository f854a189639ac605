"""Grouping a year's firms into industries, and matching those to the year before."""

import math
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import optimize, sparse
from scipy.cluster import hierarchy
from sklearn.cluster import AgglomerativeClustering
from sklearn.neighbors import kneighbors_graph

from lakemine.engine.collective import Group
from lakemine.filings.industries import Industries, squared_distances
from lakemine.filings.similarity import Market
from lakemine.language.naming import leading_terms
from lakemine.language.vocabulary import unit_rows
from lakemine.learners.kmeans import k_means

_SAME_INDUSTRY = 0.6
"""The cosine of two clusters' single words past which they are one."""
_WORTH_A_NEW_START = 1.05
_LEAST_OVERLAP = 0.25
_NAME_TERMS = 3
_NEIGHBOURS = 15


def find_industries(
    market: Market,
    earlier: list[tuple[Market, Industries]],
    count: int | None,
    group: Group,
) -> Industries:
    points, before = market.points(), np.full(len(market.firms), -1)
    if earlier:
        last_market, last = earlier[-1]
        before = np.append(last.ids[last.of_firms], -1)[last_market.numbering.codes(market.firms)]
    labels = group.from_first(_cluster(market, before, count).astype(np.int64))
    centres = _means(labels) @ points
    # Assigned as a served text is, which k-means' last step may not have done.
    labels = group.from_first(squared_distances(points, centres).argmin(axis=1))
    used, labels = np.unique(labels, return_inverse=True)
    first_new = max((int(industries.ids.max()) for _, industries in earlier), default=0) + 1
    return Industries(
        _ids(labels, before, first_new), _names(market, labels), centres[used], labels
    )


def sector_names(market: Market, rows: np.ndarray, most: int) -> pa.Array:
    """For these firms, groups broad enough that a map can give each a colour."""
    labels = _ward(market.points()[rows], min(most, len(rows)))
    return _names(market, labels, rows).take(labels)


def _cluster(market: Market, before: np.ndarray, count: int | None) -> np.ndarray:
    points = market.points()
    wanted = min(count or math.ceil(min(3 * len(points) ** 0.5, len(points) / 3)), len(points))
    labels = _ward(points, wanted)
    if count is None and wanted > 1:
        words = _means(labels) @ market.listed.terms[:, : len(market.describer.terms.words)]
        tree = hierarchy.linkage(unit_rows(words.toarray()), "average")
        labels = hierarchy.fcluster(tree, math.sqrt(2 - 2 * _SAME_INDUSTRY), "distance")[labels]
    fresh = k_means([points], _means(labels) @ points)
    if (before < 0).all():
        return fresh.labels
    # From last year's industries, so that firms move because they changed and not by chance.
    centres = (_means(before[before >= 0]) @ points[before >= 0])[:count]
    while len(centres) < len(fresh.centres):
        farthest = squared_distances(fresh.centres, centres).min(axis=1).argmax()
        centres = np.vstack([centres, fresh.centres[farthest]])
    continued = k_means([points], centres)
    new, old = (np.square(points - c.centres[c.labels]).sum() for c in (fresh, continued))
    return (fresh if _WORTH_A_NEW_START * new < old else continued).labels


def _ward(points: np.ndarray, count: int) -> np.ndarray:
    """Joins only neighbours, so needs no table of all pairs. k-means alone mixes small trades."""
    neighbours = kneighbors_graph(points, min(_NEIGHBOURS, len(points) - 1))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # It links the islands.
        return AgglomerativeClustering(count, connectivity=neighbours).fit_predict(points)


def _names(market: Market, labels: np.ndarray, rows: np.ndarray | slice = slice(None)) -> pa.Array:
    """Rare terms and short ones tell industries apart, but are often jargon or acronyms."""
    terms, weights = market.describer.terms, _means(labels) @ market.listed.terms[rows]
    is_short = pc.utf8_length(terms.names).to_numpy()[weights.indices] <= 4
    weights.data *= np.where(is_short, 0.6, 1) / np.sqrt(terms.idf[weights.indices])
    return leading_terms(weights, terms, _NAME_TERMS)


def _means(labels: np.ndarray) -> sparse.csr_array:
    """Multiplying by this averages the rows of each label that occurs."""
    _, rows, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    return sparse.csr_array(((1 / sizes[rows]).astype(np.float32), (rows, np.arange(len(rows)))))


def _ids(labels: np.ndarray, before: np.ndarray, first_new: int) -> np.ndarray:
    """Pairs each cluster with the earlier industry that has most nearly the same firms."""
    stayed, count = before >= 0, labels.max() + 1
    shared = np.zeros((count, first_new))
    np.add.at(shared, (labels[stayed], before[stayed]), 1)
    either = shared.sum(axis=1)[:, None] + shared.sum(axis=0) - shared
    overlap = shared / np.maximum(either, 1)
    clusters, earlier = optimize.linear_sum_assignment(-overlap)
    ids = np.full(count, -1)
    ids[clusters] = np.where(overlap[clusters, earlier] >= _LEAST_OVERLAP, earlier, -1)
    by_size = np.argsort(-np.bincount(labels), kind="stable")
    new = by_size[ids[by_size] < 0]
    ids[new] = first_new + np.arange(len(new))
    return ids
