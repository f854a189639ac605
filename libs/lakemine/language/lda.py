"""LDA by incremental EM (Neal and Hinton, 1998) over distinct (document, word) pairs.

Documents fall into batches by their hash. Each step recomputes one batch's topic counts and swaps
them into the total, so the model improves several times a pass and needs no learning rate. A
batch is judged by the other batches' counts alone, or else a long document would hold itself in
whichever topic it first fell into.

From a random start, EM often settles with two topics in one, and another cut in two. So it starts
with spare topics, and merges those that are most alike once they have taken shape.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy import sparse

from lakemine.engine.kernels import even_ranges, kernel
from lakemine.engine.simd import (
    Width,
    at_least_zero,
    load,
    padded,
    padded_zeros,
    store,
    width_of,
    zero,
)
from lakemine.engine.worker import Worker
from lakemine.language.topics import Topics, improve_mixes

BATCHES = 8
_INNER_STEPS = 3
_DOCUMENT_PRIOR = 0.05
_WORD_PRIOR = 0.02
_MERGE_AT = (0.3, 0.4, 0.5)
"""Shares of the way through training."""


@dataclass(frozen=True)
class Lda:
    topics: int
    epochs: int = 20
    seed: int = 0


@dataclass(frozen=True)
class _Block:
    counts: sparse.csr_array
    batch_starts: np.ndarray
    mixes: np.ndarray


def fit_lda(
    worker: Worker,
    documents: Iterable[tuple[sparse.csr_array, np.ndarray]],
    words: int,
    settings: Lda,
    name: str = "lda",
) -> Topics:
    """`documents` gives blocks of word counts, with an integer hash for each row."""
    # Rows are padded to 16 columns, so spare topics that fill the padding cost nothing.
    topics = min(2 * settings.topics, math.ceil(1.25 * settings.topics / 16) * 16)
    worker.reserve(words * (topics + 16) * 4 * (BATCHES + worker.threads + 3), "the topics")
    blocks = worker.blocks(_in_batches(counts, hashes, topics) for counts, hashes in documents)
    own = (np.bincount(b.counts.indices, b.counts.data, minlength=words) for b in blocks)
    frequencies = worker.group.sum(sum(own, np.zeros(words)))
    shares = np.random.default_rng(settings.seed).standard_exponential((words, topics), np.float32)
    first_counts = shares * (frequencies / shares.sum(axis=1) / BATCHES)[:, None]
    by_batch = [padded(first_counts) for _ in range(BATCHES)]
    probabilities = padded_zeros(words, topics)
    partial_sums = [padded_zeros(words, topics) for _ in range(worker.threads)]
    document_prior, word_prior = (
        padded(np.full((1, topics), p)) for p in (_DOCUMENT_PRIOR, _WORD_PRIOR)
    )
    # Of all the batches but the one that is next.
    width, total = width_of(probabilities), padded(first_counts * (BATCHES - 1))
    model = probabilities, document_prior, width, _INNER_STEPS
    steps = settings.epochs * BATCHES
    merges = [int(share * steps) for share in _MERGE_AT]

    for step in worker.steps(name, steps, [total, document_prior, word_prior, *by_batch]):
        batch = step % BATCHES
        if step in merges:
            live = np.flatnonzero(word_prior[0])
            spare = math.ceil((len(live) - settings.topics) / sum(at >= step for at in merges))
            kept, gone = live[_most_alike(worker, blocks, total, live, spare)]
            for matrix in chain([total], by_batch, (block.mixes for block in blocks)):
                _merge(matrix, kept, gone)
            document_prior[0, gone] = word_prior[0, gone] = 0
        _normalise(total, word_prior, probabilities, width)
        for block in blocks:
            counts, (first, last) = block.counts, block.batch_starts[batch : batch + 2]
            ranges = even_ranges(counts.indptr[first : last + 1], worker.threads)
            rows = counts.indptr, counts.indices, counts.data, block.mixes
            calls = zip(ranges, partial_sums, strict=True)
            worker.parallel(
                improve_mixes,
                [(*rows, first + a, first + b, *model, sums) for (a, b), sums in calls],
            )
        summed = worker.sum_of(partial_sums)
        swapped = by_batch[batch], by_batch[(batch + 1) % BATCHES]
        _swap_in(summed, probabilities, *swapped, total, partial_sums[0], width)
    total += by_batch[0]
    _normalise(total, word_prior, probabilities, width)
    return Topics(np.ascontiguousarray(probabilities[:, word_prior[0] > 0]), _DOCUMENT_PRIOR)


def _most_alike(
    worker: Worker, blocks: Iterable[_Block], counts: np.ndarray, live: np.ndarray, pairs: int
) -> np.ndarray:
    """Two rows of positions in `live`: the separate pairs that lose the least by being merged.

    To second order, the loss is the product of how far two topics differ in their words, how far
    in their documents, and the harmonic mean of their sizes.
    """

    def products(matrix: np.ndarray) -> np.ndarray:
        roots = np.sqrt(np.maximum(matrix, 0))
        return (roots.T @ roots)[np.ix_(live, live)].astype(np.float64) + 1e-9

    by_words = products(counts)
    by_documents = worker.group.sum(sum(products(block.mixes) for block in blocks))
    loss = 1 / np.add.outer(1 / by_words.diagonal(), 1 / by_words.diagonal())
    for shared in (by_words, by_documents):
        loss *= 1 - shared / np.sqrt(np.outer(shared.diagonal(), shared.diagonal()))
    np.fill_diagonal(loss, np.inf)
    chosen = np.empty((2, pairs), np.int64)
    for pair in chosen.T:
        pair[:] = np.unravel_index(loss.argmin(), loss.shape)
        loss[pair] = loss[:, pair] = np.inf
    return worker.group.from_first(chosen)  # Machines may round differently.


@kernel
def _merge(matrix: np.ndarray, kept: np.ndarray, gone: np.ndarray) -> None:
    for row in matrix:
        for pair in range(len(kept)):
            row[kept[pair]] += row[gone[pair]]
            row[gone[pair]] = 0


def _in_batches(counts: sparse.csr_array, hashes: np.ndarray, topics: int) -> _Block:
    batches = hashes % BATCHES
    order = np.lexsort((hashes, batches))
    starts = np.searchsorted(batches[order], np.arange(BATCHES + 1))
    return _Block(counts[order], starts, padded(np.ones((len(order), topics), np.float32)))


@kernel
def _swap_in(
    sums: np.ndarray,
    probabilities: np.ndarray,
    batch: np.ndarray,
    next_batch: np.ndarray,
    total: np.ndarray,
    to_clear: np.ndarray,
    width: Width,
) -> None:
    for word in range(len(total)):
        counts = load(sums, word, width) * load(probabilities, word, width)
        store(total, word, load(total, word, width) + (counts - load(next_batch, word, width)))
        store(batch, word, counts)
        store(to_clear, word, zero(width))


@kernel
def _normalise(counts: np.ndarray, prior: np.ndarray, result: np.ndarray, width: Width) -> None:
    sums, smoothing, column_sums = zero(width), load(prior, 0, width), np.empty_like(prior)
    for word in range(len(counts)):
        sums = sums + at_least_zero(load(counts, word, width)) + smoothing
    store(column_sums, 0, sums)
    for topic in range(column_sums.shape[1]):
        column_sums[0, topic] = 1 / max(column_sums[0, topic], 1e-20)
    scale = load(column_sums, 0, width)
    for word in range(len(counts)):  # Rounding in the running total can dip below zero.
        store(result, word, (at_least_zero(load(counts, word, width)) + smoothing) * scale)
