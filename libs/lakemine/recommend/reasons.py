"""Which liked item lies behind a recommendation, and which items are alike."""

import numpy as np
from scipy import sparse

from lakemine.engine.kernels import kernel
from lakemine.engine.simd import Width, dot, load, width_of
from lakemine.learners.neighbours import Best, best_products, one_each
from lakemine.recommend.scorers import Relations
from lakemine.recommend.tiles import tile_rows


def reasons_for(
    lists: np.ndarray, likings: sparse.csr_array, relations: Relations | None
) -> np.ndarray:
    """For each listed item, the liked one that pulls it up most, or -1 if none does."""
    reasons, pulls = np.full_like(lists, -1), np.zeros(lists.shape, np.float32)
    rows = lists, likings.indptr, likings.indices, likings.data, reasons, pulls
    if isinstance(relations, np.ndarray):
        _by_vectors(*rows, relations, width_of(relations))
    elif relations is not None:
        _by_weights(*rows, relations.indptr, relations.indices, relations.data)
    return reasons


def similar_items(relations: Relations, span: range, among: int, top: int) -> Best:
    """For the items in `span`, the likest of the first `among` items."""
    themselves = one_each(np.array(span, np.int32), among)
    if isinstance(relations, np.ndarray):
        best = best_products(relations[span.start : span.stop], relations[:among], top, themselves)
    else:
        best, own = Best.empty(len(span), top), relations[span.start : span.stop][:, :among]
        for rows in tile_rows(len(span), among):
            best.offer(own[rows].toarray(), themselves, rows.start)
    best.columns[best.scores <= 0] = -1
    return best


@kernel
def _by_vectors(
    lists: np.ndarray,
    offsets: np.ndarray,
    items: np.ndarray,
    likings: np.ndarray,
    reasons: np.ndarray,
    pulls: np.ndarray,
    vectors: np.ndarray,
    width: Width,
) -> None:
    for user in range(len(lists)):
        for entry in range(offsets[user], offsets[user + 1]):
            liked = load(vectors, items[entry], width)
            for place in range(lists.shape[1]):
                pull = likings[entry] * dot(liked, load(vectors, max(lists[user, place], 0), width))
                if pull > pulls[user, place]:
                    pulls[user, place], reasons[user, place] = pull, items[entry]


@kernel
def _by_weights(
    lists: np.ndarray,
    offsets: np.ndarray,
    items: np.ndarray,
    likings: np.ndarray,
    reasons: np.ndarray,
    pulls: np.ndarray,
    link_offsets: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
) -> None:
    places = np.full(len(link_offsets), -1, np.int32)  # The extra slot takes a list's -1.
    for user in range(len(lists)):
        for place in range(lists.shape[1]):
            places[lists[user, place]] = place
        for entry in range(offsets[user], offsets[user + 1]):
            for link in range(link_offsets[items[entry]], link_offsets[items[entry] + 1]):
                place, pull = places[targets[link]], likings[entry] * weights[link]
                if place >= 0 and pull > pulls[user, place]:
                    pulls[user, place], reasons[user, place] = pull, items[entry]
        for place in range(lists.shape[1]):
            places[lists[user, place]] = -1
