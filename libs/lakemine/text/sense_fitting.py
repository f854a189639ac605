"""A worker's part in learning senses from a dictionary, a tagged corpus, and both merged."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from lakemine.engine.blocks import Blocks
from lakemine.engine.ids import Numbering, count_values, value_counts
from lakemine.engine.kernels import offsets_of
from lakemine.engine.worker import Share, Worker
from lakemine.errors import DataError
from lakemine.language.tokens import Documents
from lakemine.learners.folds import TEST, TRAIN, VALIDATION
from lakemine.learners.sparse_rows import count_keys
from lakemine.text.corpus import Corpus, Reading, Rows, both, picked, without
from lakemine.text.model import Fitted
from lakemine.text.senses import (
    Method,
    SenseTagger,
    SenseWeights,
    contexts,
    feature_weights,
    pair_keys,
    tidy_words,
)

METHODS: dict[Method, str] = {"bayes": "Naive Bayes", "vectors": "sense vectors"}
_SMOOTHING = 0.2
_TESTED = 50_000
_APART = "\x1f"


@dataclass(frozen=True)
class _Inventory:
    """Each word's senses, those with the most examples first."""

    words: pa.Array
    starts: np.ndarray
    senses: pa.Array
    pairs: Numbering

    @property
    def word_of(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.words)), np.diff(self.starts))

    @property
    def width(self) -> int:
        return int(np.diff(self.starts).max())

    def by_place(self, values: np.ndarray, absent: float) -> np.ndarray:
        table, words = np.full((len(self.words), self.width), absent, np.float32), self.word_of
        table[words, np.arange(len(words)) - self.starts[words]] = values
        return table


@dataclass(frozen=True)
class _Tagged:
    features: sparse.csr_array
    words: np.ndarray
    senses: np.ndarray
    """-1 for a word or a sense that no training row has."""

    def __getitem__(self, rows: np.ndarray) -> "_Tagged":
        return _Tagged(self.features[rows], self.words[rows], self.senses[rows])


def senses_share(
    worker: Worker, share: Share, reading: Reading, word_column: str, method: Method
) -> tuple[Fitted, list[pa.Table]]:
    """`label` is the sense. `listed` is true for a dictionary's glosses and examples."""
    corpus, group = Corpus(worker, share, reading), worker.group
    labelled = [np.array(batch.facts["label"].is_valid()) for batch in corpus.batches]
    learnt = both(corpus.in_folds(TRAIN, VALIDATION), labelled)
    listed = [np.array(batch.facts["listed"]) for batch in corpus.batches]
    sources = {"dictionary": both(learnt, listed), "corpus": without(learnt, listed)}
    sources = {name: rows for name, rows in sources.items() if corpus.count(rows)}
    if not sources:
        raise DataError("No text with a sense is left to learn from.")
    if len(sources) == 2:
        sources["merged"] = learnt
    inventory, terms = _inventory(corpus, learnt), corpus.fit_terms(learnt)
    worker.reserve(16 * len(inventory.words) * inventory.width, "the senses")
    words = Numbering(inventory.words)
    blocks: Blocks[_Tagged] = worker.blocks()
    for batch in corpus.batches:
        targets = tidy_words(batch.facts["word"])
        features = contexts(batch.words, targets, reading.reader, terms)
        senses = inventory.pairs.codes(pc.utf8_lower(_pairs(batch.facts)))
        blocks.append(_Tagged(features, words.codes(targets), senses))

    def rows_of(rows: Rows) -> Blocks[_Tagged]:
        return worker.blocks(picked(blocks, rows))

    # A held-out text that is also one of the dictionary's examples would flatter it.
    tested = without(both(corpus.in_folds(TEST), labelled), corpus.with_copies(listed))
    tested = corpus.sample(tested, _TESTED)
    test, held_out = rows_of(tested), corpus.count(tested)

    def accuracy(weights: SenseWeights) -> float:
        right = 0
        for block in (own[own.senses >= 0] for own in test):
            places = weights.scores(block.words, block.features).argmax(axis=1)
            right += (inventory.starts[block.words] + places == block.senses).sum()
        return group.total(right)[0] / max(held_out, 1)

    comparison: list[dict[str, Any]] = []
    examples = {}
    for source, rows in sources.items():
        own = rows_of(rows)
        sizes = (np.bincount(block.senses, minlength=len(inventory.senses)) for block in own)
        examples[source] = group.sum(sum(sizes))
        keys = (_keys(block, inventory) for block in own)
        fitted = _weights(
            *count_keys(keys, group), examples[source], inventory, feature_weights(terms)
        )
        scores = {METHODS[name]: accuracy(weights) for name, weights in fitted.items()}
        comparison.append({"learnt from": source} | scores)

    model = SenseTagger(
        reading.columns,
        reading.reader,
        terms,
        word_column,
        inventory.words,
        inventory.starts,
        inventory.senses,
        method,
        fitted[method],
    )
    metrics: dict[str, float] = {"words": len(inventory.words), "senses": len(inventory.senses)}
    summary = {"word": inventory.words.take(inventory.word_of), "sense": inventory.senses}
    summary |= {f"{name}_texts": n for name, n in examples.items() if name != "merged"}
    if not held_out:
        return Fitted(model, pa.table(summary), metrics), []
    frequencies = inventory.by_place(examples.get("corpus", examples[source]), -np.inf)
    nothing = np.empty(0, np.int64), sparse.csr_array((0, inventory.width))
    commonest = accuracy(SenseWeights(*nothing, frequencies))
    metrics = {"accuracy": scores[METHODS[method]], "baseline_accuracy": commonest} | metrics
    for row in comparison:
        metrics |= {
            f"{row['learnt from']}_{key}_accuracy": row[name] for key, name in METHODS.items()
        }
    table = pa.Table.from_pylist([row | {"most frequent sense": commonest} for row in comparison])
    return Fitted(model, pa.table(summary), metrics | {"held_out_rows": held_out}, table), []


def _pairs(facts: pa.Table) -> pa.Array:
    senses = pc.utf8_trim_whitespace(facts["label"]).combine_chunks()
    return pc.binary_join_element_wise(tidy_words(facts["word"]), senses, _APART)


def _inventory(corpus: Corpus, learnt: Rows) -> _Inventory:
    own = (_pairs(b.facts).filter(rows) for b, rows in zip(corpus.batches, learnt, strict=True))
    pairs = count_values(map(value_counts, own), corpus.group)["value"].combine_chunks()
    # A sense is one whatever its case, and goes by its commonest spelling.
    pairs = pairs.take(np.unique(pc.utf8_lower(pairs).dictionary_encode().indices, True)[1])
    halves = pc.split_pattern(pairs, _APART, max_splits=1)
    words = pc.list_element(halves, 0).dictionary_encode()
    order = np.argsort(words.indices, kind="stable")
    senses, starts = pc.list_element(halves, 1).take(order), offsets_of(np.bincount(words.indices))
    return _Inventory(words.dictionary, starts, senses, Numbering(pc.utf8_lower(pairs.take(order))))


def _keys(block: _Tagged, inventory: _Inventory) -> np.ndarray:
    """One for each (word, feature, place of the sense)."""
    places = np.repeat(block.senses - inventory.starts[block.words], np.diff(block.features.indptr))
    return pair_keys(block.words, block.features) * inventory.width + places


def _weights(
    keys: np.ndarray,
    counts: np.ndarray,
    examples: np.ndarray,
    inventory: _Inventory,
    stresses: np.ndarray,
) -> dict[Method, SenseWeights]:
    """Both methods are linear in the features. `counts` is how many examples have each key."""
    pairs, rows = np.unique(keys // inventory.width, return_inverse=True)
    words, features = np.divmod(pairs, len(stresses))
    places, shape = keys % inventory.width, (len(pairs), inventory.width)
    senses = inventory.starts[words[rows]] + places
    size = len(inventory.senses)

    totals = np.bincount(senses, counts, size)
    totals += _SMOOTHING * np.bincount(words, minlength=len(inventory.words))[inventory.word_of]
    every = Documents(np.arange(size, dtype=np.int32), inventory.starts).take(words)
    parts = (
        np.log(_SMOOTHING / totals[every.codes]),
        every.codes - inventory.starts[words][every.rows],
    )
    unseen = sparse.csr_array((*parts, every.offsets), shape=shape)
    bayes = unseen + sparse.csr_array((np.log1p(counts / _SMOOTHING), (rows, places)), shape=shape)

    stress = stresses[features[rows]]
    values = counts * stress
    values *= stress / np.sqrt(np.bincount(senses, np.square(values), size))[senses]
    vectors = sparse.csr_array((values, (rows, places)), shape=shape)

    # A sense with no example here can be chosen only if none of the word's senses has one.
    untaught = np.where(examples > 0, 0, -1e6)
    priors = inventory.by_place(np.log(examples.clip(1)) + untaught, -np.inf)
    return {
        "bayes": SenseWeights(pairs, bayes.astype(np.float32), priors),
        "vectors": SenseWeights(
            pairs, vectors.astype(np.float32), inventory.by_place(untaught, -np.inf)
        ),
    }
