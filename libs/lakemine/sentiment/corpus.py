"""A worker's posts, and the features learnt from them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from scipy import sparse

from lakemine.engine.blocks import Blocks
from lakemine.engine.ids import texts_of
from lakemine.engine.kernels import even_ranges
from lakemine.engine.worker import Share, Worker
from lakemine.language.encoder import Encoder
from lakemine.language.languages import reserve_analyser
from lakemine.language.ngrams import MOST_FEATURES, fit_ngrams
from lakemine.language.word2vec import Word2Vec, fit_word2vec
from lakemine.learners.folds import FOLD
from lakemine.sentiment.features import (
    EncoderFeatures,
    Features,
    NgramFeatures,
    OpinionFeatures,
    VectorFeatures,
)
from lakemine.sentiment.lexicon import Lexicon
from lakemine.sentiment.posts import Posts

# Each token becomes some twenty n-grams, in several arrays.
_BYTES_A_TOKEN = 300
_MOST_WEIGHTS_A_GROUP = 4_000_000


@dataclass(frozen=True)
class Recipe:
    classes: int
    language: str
    lexicon: Lexicon
    word2vec: Word2Vec
    encoder: Encoder | None


@dataclass(frozen=True)
class Batch:
    posts: Posts
    labels: np.ndarray
    folds: np.ndarray
    domains: np.ndarray

    def where(self, wanted: np.ndarray) -> "Batch":
        rows = np.flatnonzero(wanted)
        return Batch(self.posts.take(rows), self.labels[rows], self.folds[rows], self.domains[rows])


def load_batches(worker: Worker, share: Share, language: str) -> Blocks[Batch]:
    """In order of `hash`: files are often sorted by label, and a shuffle keeps no fixed order."""
    reserve_analyser(worker, language)

    def batches(table: pa.Table) -> Iterator[Batch]:
        table = table.sort_by([(name, "ascending") for name in ("hash", "label", "domain")])
        posts = Posts.of(texts_of(table["text"]), language)
        columns = [table[name].to_numpy() for name in ("label", FOLD, "domain")]
        offsets = posts.tokens.documents.offsets
        parts = max(int(offsets[-1] * _BYTES_A_TOKEN // worker.block_bytes) + 1, worker.threads)
        for span in even_ranges(offsets, parts):
            rows = np.arange(*span)
            yield Batch(posts.take(rows), *(values[rows] for values in columns))

    return worker.blocks(batch for table in share.drain() for batch in batches(table))


def fit_features(
    worker: Worker, every: Blocks[Batch], learnt: Blocks[Batch], recipe: Recipe
) -> list[Features]:
    """Word vectors come from `every` text, and n-grams from those that the logit will read."""
    groups: list[Features] = []
    most = min(MOST_FEATURES, _MOST_WEIGHTS_A_GROUP // recipe.classes)
    for characters in (False, True):
        units = (batch.posts.tokens if characters else batch.posts.terms for batch in learnt)
        ngrams = fit_ngrams(units, characters, worker.group, most)
        # Full IDF favours rare words, which tell more of the topic than of the mood.
        groups.append(NgramFeatures(replace(ngrams, idf=np.sqrt(ngrams.idf))))
    terms = worker.blocks(batch.posts.terms for batch in every)
    groups.append(VectorFeatures(fit_word2vec(worker, terms, recipe.word2vec)))
    groups.append(OpinionFeatures(recipe.lexicon))
    return groups + fit_encoder_features(worker, learnt, recipe.encoder)


def fit_encoder_features(
    worker: Worker, batches: Blocks[Batch], encoder: Encoder | None
) -> list[Features]:
    if encoder is None:
        return []
    some = encoder.vectors(batches[0].posts.texts[:200])
    total = worker.group.sum(some.sum(axis=0)) / max(worker.group.total(len(some))[0], 1)
    return [EncoderFeatures(encoder, total.astype(np.float32))]


def matrices_of(
    worker: Worker, batches: Blocks[Batch], groups: list[Features]
) -> Blocks[sparse.csr_array]:
    def matrix(index: int) -> sparse.csr_array:
        posts = batches[index].posts
        return sparse.hstack([sparse.csr_array(g.matrix(posts)) for g in groups], "csr", np.float32)

    indices = [(index,) for index in range(len(batches))]
    turns = (indices[at : at + worker.threads] for at in range(0, len(indices), worker.threads))
    return worker.blocks(made for turn in turns for made in worker.parallel(matrix, turn))
