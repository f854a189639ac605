"""Keyword assignment by the Inverse Vector Space Model.

Each keyword has a vector of terms, learnt from the texts that have it. A text gets the keywords
whose vectors are nearest to its own, whether or not it contains them.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from lakemine.engine.collective import Group
from lakemine.engine.worker import Share, Worker
from lakemine.errors import DataError
from lakemine.language.finder import Finder
from lakemine.language.naming import leading_terms
from lakemine.language.stems import Words
from lakemine.language.terms import TermLimits, fit_terms
from lakemine.language.vocabulary import bags, unit_sparse, with_values
from lakemine.learners.folds import TEST, TRAIN, VALIDATION
from lakemine.learners.neighbours import Best
from lakemine.learners.sparse_rows import (
    best_sparse_products,
    matrix_of,
    rows_of,
    strongest,
    sum_sparse,
)
from lakemine.text.corpus import Corpus, Reading, Rows, both, without
from lakemine.text.keyword_scores import compare, stemmed
from lakemine.text.model import NAMES, SCORES, Fitted, WordsModel
from lakemine.text.tags import hits, read_tags

_MOST_KEYWORDS, _TERMS_A_KEYWORD, _CONTRASTED_WEIGHTS = 50_000, 200, 2_000_000
_POWERS, _BONUSES = (0, 0.1, 0.2, 0.3, 0.45), (0, 0.3, 0.6, 1.2, 2.4)
_UNTUNED = 0.1, 0.6
_VALIDATED, _TESTED = 2000, 5000


@dataclass(frozen=True)
class KeywordModel(WordsModel):
    keywords: pa.Array
    phrases: Finder
    """Finds the keywords themselves in a text."""
    weights: sparse.csr_array
    """A column for each keyword. A row for each term, then for each keyword's presence."""
    top: int

    @property
    def outputs(self) -> pa.Schema:
        return pa.schema({"prediction": NAMES, "scores": SCORES})

    def features(self, words: Words) -> sparse.csr_array:
        present = bags(self.phrases.runs(words.hashes, words.tokens.documents), len(self.phrases))
        return sparse.hstack([self.terms.vectors(words), present.sign()], "csr", np.float32)

    def best(self, words: Words) -> Best:
        return best_sparse_products(self.features(words), self.weights, self.top)

    def answers(self, words: Words) -> list[Any]:
        return list(self.best(words).lists(self.keywords))


@dataclass(frozen=True)
class _Evidence:
    """Sums over texts, by keyword."""

    vectors: sparse.csr_array
    counts: np.ndarray
    """Of the texts that were given it, that contain it, and both."""

    def __add__(self, other: "_Evidence") -> "_Evidence":
        return _Evidence(self.vectors + other.vectors, self.counts + other.counts)

    def centres(self, contrasted: bool) -> sparse.csr_array:
        """Contrasted, a term counts by how far it outweighs its share of all the texts."""
        by_term, by_keyword = (self.vectors.sum(axis=axis) for axis in (0, 1))
        vectors, most = self.vectors, _TERMS_A_KEYWORD
        if contrasted:
            usual = by_keyword[rows_of(vectors)] * by_term[vectors.indices] / by_term.sum()
            vectors = with_values(vectors, np.sqrt(vectors.data) - np.sqrt(usual))
            most = int(np.clip(_CONTRASTED_WEIGHTS // len(by_keyword), most, 5 * most))
        return unit_sparse(matrix_of(strongest(vectors, most), len(by_term)))

    def weights(self, by_term: sparse.csr_array, power: float, bonus: float) -> sparse.csr_array:
        """The cosine times a power of the keyword's count, and a bonus where the text has it.

        The bonus is in proportion to how often a text that has the keyword was given it.
        """
        given, present, agreed = self.counts
        scales = (given / given.max(initial=1)) ** power * (given > 0)
        trust = bonus * (agreed + 0.1) / (present + 2) * (given > 0)
        parts = [by_term @ sparse.diags_array(scales), sparse.diags_array(trust).tocsr()]
        return sparse.vstack(parts, "csr", np.float32)


def keywords_share(
    worker: Worker, share: Share, reading: Reading, top: int
) -> tuple[Fitted, list[pa.Table]]:
    corpus, group = Corpus(worker, share, reading), worker.group
    learnt, hashed = corpus.in_folds(TRAIN, VALIDATION), partial(stemmed, reading.reader)
    tags = worker.blocks(read_tags(batch.facts["label"], hashed) for batch in corpus.batches)

    def tags_of(rows: Rows) -> Iterator[Words]:
        return (own.where(wanted) for own, wanted in zip(tags, rows, strict=True))

    limits = TermLimits(min_count=1, most=_MOST_KEYWORDS)
    keywords = fit_terms(worker.blocks(tags_of(learnt)), hashed, limits, group)
    if not len(keywords):
        raise DataError("None of the texts to learn from has a keyword.")
    terms = corpus.fit_terms(corpus.enough_for_terms(learnt))
    phrases = reading.reader.read(keywords.names).as_phrases()
    size, nothing = len(terms), sparse.csr_array((0, 0))
    model = KeywordModel(
        reading.columns, reading.reader, terms, keywords.names, phrases, nothing, top
    )

    def examples(rows: Rows) -> Iterator[tuple[sparse.csr_array, sparse.csr_array]]:
        pairs = zip(corpus.words(rows), tags_of(rows), strict=True)
        return worker.mapped(lambda p: (model.features(p[0]), keywords.counts(p[1]).sign()), pairs)

    def evidence(blocks: Iterable[tuple[sparse.csr_array, sparse.csr_array]]) -> _Evidence:
        sums = sparse.csr_array((len(keywords), size + len(keywords)), dtype=np.float32)
        counts = np.zeros((2, len(keywords)))
        for features, truth in blocks:
            sums += truth.T.tocsr() @ features
            counts += truth.sum(axis=0), features.sum(axis=0)[size:]
        worker.reserve(32 * int(group.total(sums.nnz)[0]), "the keywords' vectors")
        sums = sum_sparse(sums, group)
        return _Evidence(sums[:, :size], np.vstack([group.sum(counts), sums.diagonal(size)]))

    checked = corpus.sample(corpus.in_folds(VALIDATION), _VALIDATED)
    validation = list(examples(checked))
    hidden = both(learnt, corpus.with_copies(checked))
    first, second = evidence(examples(without(learnt, hidden))), evidence(examples(hidden))
    contrasted, power, bonus = _tune(first, validation, top, group)
    total = first + second
    centres = total.centres(contrasted)
    by_term = centres.T.tocsr()
    model = replace(model, weights=total.weights(by_term, power, bonus))
    cosine = replace(model, weights=total.weights(by_term, 0, 0))
    labelled = [np.diff(own.tokens.documents.offsets) > 0 for own in tags]
    tested = corpus.sample(both(corpus.in_folds(TEST), labelled), _TESTED)
    metrics, comparison = compare(corpus, tested, list(tags_of(tested)), model, cosine)
    summary = {
        "keyword": keywords.names,
        "texts": keywords.documents,
        "share_present": total.counts[2] / keywords.documents,
        "terms": leading_terms(centres, terms, 8),
    }
    metrics |= {"keywords": len(keywords), "frequency_power": power, "presence_bonus": bonus}
    metrics["contrasted"] = int(contrasted)
    return Fitted(model, pa.table(summary), metrics, comparison), []


def _tune(
    evidence: _Evidence,
    validation: list[tuple[sparse.csr_array, sparse.csr_array]],
    top: int,
    group: Group,
) -> tuple[bool, float, float]:
    """Whether to contrast, the power and the bonus that give the most right keywords."""
    by_term = [evidence.centres(contrasted).T.tocsr() for contrasted in (False, True)]

    @cache
    def right(settings: tuple[bool, float, float]) -> float:
        weights = evidence.weights(by_term[settings[0]], *settings[1:])
        best = ((best_sparse_products(f, weights, top), t) for f, t in validation)
        return hits(((matrix_of(b, t.shape[1]), t) for b, t in best), group)[0].sum()

    def climb(contrasted: bool) -> tuple[bool, float, float]:
        best = contrasted, *_UNTUNED
        for _ in range(2):
            best = max([best, *product([contrasted], _POWERS, [best[2]])], key=right)
            best = max([best, *product([contrasted], [best[1]], _BONUSES)], key=right)
        return best

    return max(climb(False), climb(True), key=right)
