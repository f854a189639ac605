"""Methods built on which items are liked together, or described alike."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import linalg, sparse

from lakemine.engine.blocks import Blocks
from lakemine.engine.collective import Group
from lakemine.engine.ids import Numbering
from lakemine.engine.worker import Worker
from lakemine.errors import DataError
from lakemine.language.tokens import tokenise
from lakemine.language.vocabulary import bags, inverse_frequencies, tf_idf, with_values
from lakemine.learners.sparse_rows import dense_product
from lakemine.recommend.interactions import Rows
from lakemine.recommend.scorers import GraphFilter, ItemWeights, Profiles, UserVotes
from lakemine.recommend.sharing import gather_rows
from lakemine.recommend.tiles import strongest, tile_rows

# These methods relate only the most seen items, as their cost is the square of that number.
MOST_ITEMS, MOST_EASE_ITEMS = 60_000, 10_000
MOST_VOTER_LIKINGS = 5_000_000
LINKS_AN_ITEM = 400
_EXPLAINING_LINKS = 100
_SUBSPACE_ROUNDS = 8


def fit_item_knn(worker: Worker, rows: Rows, name: str, neighbours: int) -> ItemWeights:
    """Cosine between the items' columns of likings."""
    return ItemWeights(
        _cosines(worker, _likings(worker, rows, MOST_ITEMS), rows.items, neighbours, worker.group)
    )


def fit_ease(worker: Worker, rows: Rows, name: str, regularisation: float) -> ItemWeights:
    """Steck (2019): each item is regressed on all the others, in closed form."""
    size = min(rows.items, MOST_EASE_ITEMS)
    worker.reserve(2 * 4 * size**2, "EASE's matrix")
    gram = np.zeros((size, size), np.float32)
    for span, tile in _gram_tiles(worker, _likings(worker, rows, size), size, worker.group):
        gram[span] = tile
    gram[np.diag_indices(size)] += regularisation
    factor, _ = linalg.lapack.spotrf(gram.T, overwrite_a=True)
    half = linalg.lapack.spotri(factor, overwrite_c=True)[0].T  # The lower triangle.
    scales = -1 / half.diagonal()
    tiles = ((span, (half[span] + half[:, span].T) * scales) for span in tile_rows(size, size))
    return ItemWeights(_links(tiles, rows.items, LINKS_AN_ITEM))


def fit_graph_filter(
    worker: Worker, rows: Rows, name: str, rank: int, smoothing: float, seed: int
) -> GraphFilter:
    """GF-CF (Shen et al., 2021): a linear and an ideal low-pass filter on the normalised graph."""
    size = min(rows.items, MOST_ITEMS)
    worker.reserve(size * (8 * LINKS_AN_ITEM + 24 * rank), "the graph filter")
    likings = _likings(worker, rows, size)
    degrees = worker.group.sum(sum(block.sum(axis=0) for block in likings))
    roots = np.sqrt(degrees, dtype=np.float32)
    scales = _inverse(roots)
    graph = worker.blocks(
        _scaled(block, _inverse(np.sqrt(block.sum(axis=1))), scales) for block in likings.drain()
    )
    weights = _links(_gram_tiles(worker, graph, size, worker.group), rows.items, LINKS_AN_ITEM)
    basis = np.random.default_rng(seed).standard_normal((size, min(rank + 16, size)), np.float32)
    for _ in range(_SUBSPACE_ROUNDS):
        basis = worker.group.sum(sum(block.T @ (block @ basis) for block in graph))
        sizes, turn = linalg.eigh((basis.T @ basis).astype(np.float64))
        whitening = (
            turn[:, ::-1] * _inverse(np.sqrt(np.where(sizes > 1e-6 * sizes[-1], sizes, 0)))[::-1]
        )
        basis = basis @ worker.group.from_first(whitening.astype(np.float32))
    basis = basis[:, :rank]
    return GraphFilter(
        weights, basis * scales[:, None] * np.float32(smoothing), basis * roots[:, None]
    )


def fit_user_knn(worker: Worker, rows: Rows, name: str, neighbours: int) -> UserVotes:
    likings = (history.likings for history in rows.blocks)
    _, voters = gather_rows(
        worker, ((pa.nulls(m.shape[0]), m) for m in likings), MOST_VOTER_LIKINGS
    )
    voters.eliminate_zeros()
    # In an order that no sharding changes, since ties go to the first.
    voters = voters[np.argsort(voters @ np.sqrt(np.arange(rows.items) + 2.0), kind="stable")]
    voters = _scaled(voters, _inverse(np.sqrt((voters * voters).sum(axis=1))), np.ones(rows.items))
    reasons = _cosines(
        worker, _likings(worker, rows, MOST_ITEMS), rows.items, _EXPLAINING_LINKS, worker.group
    )
    return UserVotes(reasons, voters, neighbours)


def fit_content(worker: Worker, rows: Rows, name: str, words: sparse.csr_array) -> Profiles:
    by_word = words[:MOST_ITEMS].T.tocsr()
    return Profiles(_cosines(worker, [by_word], rows.items, _EXPLAINING_LINKS, Group()), words)


def item_words(catalogue: pa.Table, items: Numbering) -> sparse.csr_array:
    """TF-IDF of the words that two items or more have, over all of an item's rows of text."""
    tokens = tokenise(catalogue["text"])
    codes, rows = items.codes(catalogue["item"]), np.arange(catalogue.num_rows)
    owners = sparse.csr_array(
        (np.ones(len(rows), np.float32), (codes, rows)), (len(items), len(rows))
    )
    counts = owners @ bags(tokens.documents, len(tokens.words))
    holders = np.bincount(counts.indices, minlength=len(tokens.words))
    is_word = pc.match_substring_regex(tokens.words, r"^[\pL\pN]").to_numpy(zero_copy_only=False)
    shared = np.flatnonzero(is_word & (holders >= 2))
    if not len(shared):
        raise DataError("No two items share a word in their texts, so content cannot relate them.")
    return tf_idf(counts[:, shared], inverse_frequencies(holders[shared], len(items)))


def _likings(worker: Worker, rows: Rows, most_items: int) -> Blocks[sparse.csr_array]:
    return worker.blocks(history.likings[:, :most_items] for history in rows.blocks)


def _cosines(
    worker: Worker, blocks: Iterable[sparse.csr_array], items: int, most: int, group: Group
) -> sparse.csr_array:
    scales = _inverse(np.sqrt(group.sum(sum((block * block).sum(axis=0) for block in blocks))))
    units = (_scaled(block, np.ones(block.shape[0]), scales) for block in blocks)
    return _links(_gram_tiles(worker, units, len(scales), group), items, most)


def _gram_tiles(
    worker: Worker, blocks: Iterable[sparse.csr_array], size: int, group: Group
) -> Iterator[tuple[slice, np.ndarray]]:
    """Rows of the items-by-items product, summed over the group."""
    both_ways = worker.blocks((block.T.tocsr(), block) for block in blocks)

    def own_tile(span: slice) -> np.ndarray:
        tile = np.zeros((span.stop - span.start, size), np.float32)
        for by_item, by_user in both_ways:
            dense_product(by_item[span], by_user, tile)
        return tile

    spans = list(tile_rows(size, size))
    for start in range(0, len(spans), worker.threads):
        batch = spans[start : start + worker.threads]
        for span, tile in zip(batch, worker.parallel(own_tile, zip(batch)), strict=True):
            yield span, group.sum(tile)


def _links(tiles: Iterable[tuple[slice, np.ndarray]], items: int, most: int) -> sparse.csr_array:
    """Each item's strongest weights towards the others."""
    parts = []
    for span, tile in tiles:
        tile[np.arange(len(tile)), np.arange(span.start, span.stop)] = 0
        parts.append(strongest(np.ascontiguousarray(tile), most))
    links = sparse.vstack(parts, "csr")
    links.resize(items, items)
    return links


def _scaled(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> sparse.csr_array:
    factors = np.repeat(rows, np.diff(matrix.indptr)) * columns[matrix.indices]
    return with_values(matrix, (matrix.data * factors).astype(np.float32))


def _inverse(values: np.ndarray) -> np.ndarray:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)
