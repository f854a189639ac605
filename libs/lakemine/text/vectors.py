"""Texts as sparse vectors of their terms."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from lakemine.engine.worker import Share, Worker
from lakemine.language.stems import Words
from lakemine.language.vocabulary import unit_sparse
from lakemine.learners.sparse_rows import row_lists
from lakemine.text.corpus import Corpus, Reading
from lakemine.text.model import SCORES, Fitted, WordsModel

Weighting = Literal["binary", "tf", "tfidf"]
VECTORS = pa.schema({"indices": pa.list_(pa.int32()), "values": SCORES})


@dataclass(frozen=True)
class Vectorizer(WordsModel):
    weighting: Weighting
    normalise: bool

    @property
    def outputs(self) -> pa.Schema:
        return VECTORS

    def answers(self, words: Words) -> list[Any]:
        vectors = self.terms.counts(words)
        vectors.sort_indices()
        if self.weighting == "binary":
            vectors.data[:] = 1
        elif self.weighting == "tfidf":
            vectors.data *= self.terms.idf[vectors.indices]
        return row_lists(unit_sparse(vectors) if self.normalise else vectors)


def vectorize_share(
    worker: Worker, share: Share, reading: Reading, weighting: Weighting, normalise: bool
) -> tuple[Fitted, Iterator[pa.Table]]:
    corpus = Corpus(worker, share, reading)
    terms, texts = corpus.fit_terms(), corpus.count(corpus.every())
    model = Vectorizer(reading.columns, reading.reader, terms, weighting, normalise)
    summary = pa.table(
        {
            "index": np.arange(len(terms), dtype=np.int32),
            "term": terms.names,
            "texts": terms.documents,
            "idf": terms.idf,
        }
    )
    metrics = {"terms": len(terms), "terms_per_text": float(terms.documents.sum() / texts)}
    rows = (batch.keyed(model.answers(batch.words)) for batch in corpus.batches.drain())
    return Fitted(model, summary, metrics), rows
