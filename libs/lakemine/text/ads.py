"""Contextual ads: the keyword sets whose TF-IDF vectors are nearest to a page's."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from lakemine.engine.blocks import Blocks
from lakemine.engine.worker import Share, Worker
from lakemine.language.naming import leading_terms
from lakemine.language.stems import Reader, Words
from lakemine.language.terms import Terms
from lakemine.language.tokens import Documents, Tokens
from lakemine.language.vocabulary import bags, tf_idf
from lakemine.learners.sparse_rows import best_sparse_products
from lakemine.text.corpus import Corpus, Reading
from lakemine.text.model import NAMES, SCORES, Fitted, WordsModel
from lakemine.text.tags import read_tags

_REASONS = 3
_PAGES_AT_ONCE = 20_000


def matches_schema(ad: pa.DataType) -> pa.Schema:
    return pa.schema({"ads": pa.list_(ad), "similarities": SCORES, "reasons": NAMES})


@dataclass(frozen=True)
class AdMatcher(WordsModel):
    ads: pa.Array
    vectors: sparse.csr_array
    """Ads by terms."""
    top: int
    threshold: float

    @property
    def outputs(self) -> pa.Schema:
        return matches_schema(self.ads.type)

    @cached_property
    def _by_term(self) -> sparse.csr_array:
        return self.vectors.T.tocsr()

    def answers(self, words: Words) -> list[Any]:
        return self.match(self.terms.vectors(words))[0]

    def match(self, pages: sparse.csr_array) -> tuple[list[Any], np.ndarray]:
        """The output columns, and the ads' positions."""
        pages.sort_indices()
        best = best_sparse_products(pages, self._by_term, self.top, float(self.threshold))
        rows, places = np.nonzero(best.columns >= 0)
        shared = pages[rows] * self.vectors[best.columns[rows, places]]
        ads, similarities = best.lists(self.ads)
        reasons = pa.ListArray.from_arrays(ads.offsets, leading_terms(shared, self.terms, _REASONS))
        return [ads, similarities, reasons], best.columns


def ads_share(
    worker: Worker, share: Share, reading: Reading, ads: pa.Table, top: int, threshold: float
) -> tuple[Fitted, Iterator[pa.Table]]:
    """`ads` has the columns ad and keywords. A keyword counts whole, and by its words."""
    corpus, keywords = Corpus(worker, share, reading), read_tags(ads["keywords"]).tokens
    phrases = reading.reader.read(keywords.words)
    terms = corpus.fit_terms(also=_forced(keywords.words, phrases, reading.reader))
    vectors = _ad_vectors(terms, keywords, phrases)
    ids = ads["ad"].combine_chunks()
    model = AdMatcher(reading.columns, reading.reader, terms, ids, vectors, top, threshold)
    rows: Blocks[pa.Table] = worker.blocks()
    shown, sums = np.zeros((2, len(ids) + 1), np.int64), np.zeros(2)
    for batch in corpus.batches.drain():
        pages, keys = terms.vectors(batch.words), batch.keyed([])
        for first in range(0, pages.shape[0], _PAGES_AT_ONCE):
            answers, columns = model.match(pages[first : first + _PAGES_AT_ONCE])
            key = keys.column(0)[first : first + _PAGES_AT_ONCE]
            rows.append(pa.table([key, *answers], ["c0", "c1", "c2", "c3"]))
            shown += [
                np.bincount(c.ravel() + 1, minlength=len(ids) + 1) for c in (columns, columns[:, 0])
            ]
            sums += len(columns), answers[1].values.to_numpy().sum()
    (anywhere, first_place), (texts, total) = worker.group.sum(shown)[:, 1:], worker.group.sum(sums)
    summary = {
        "ad": ids,
        "texts": anywhere,
        "ranked_first": first_place,
        "terms": leading_terms(vectors, terms, 6),
    }
    metrics = {
        "ads": len(ids),
        "share_of_texts_matched": float(first_place.sum() / texts),
        "share_of_ads_placed": float((anywhere > 0).mean()),
        "similarity": float(total / max(anywhere.sum(), 1)),
    }
    return Fitted(model, pa.table(summary), metrics), rows.drain()


def _forced(keywords: pa.Array, phrases: Words, reader: Reader) -> tuple[pa.Array, Any]:
    """The keywords and their words are terms even if no page has them yet."""
    words = phrases.tokens.words
    content = np.flatnonzero(reader.hashed(words)[1])
    alone = Words(Tokens(words, Documents.one_each(content)), phrases.hashes)
    written = np.flatnonzero(np.diff(phrases.tokens.documents.offsets))
    names = pa.concat_arrays([keywords.take(written), words.take(content)])
    return names, phrases.as_phrases().take(written) + alone.as_phrases()


def _ad_vectors(terms: Terms, keywords: Tokens, phrases: Words) -> sparse.csr_array:
    found = keywords.documents.expand(terms.finder.runs(phrases.hashes, phrases.tokens.documents))
    return tf_idf(bags(found, len(terms)).sign(), terms.idf).sorted_indices()
