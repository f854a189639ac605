"""Word vectors as they are stored and served."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from lakemine.engine.kernels import offsets_of
from lakemine.language.embedding import Embedding
from lakemine.language.korean import free_codes
from lakemine.language.languages import packages_for, terms_of
from lakemine.language.phrases import Phrases
from lakemine.language.tokens import Documents, Tokens, tokenise
from lakemine.tracking.model import Model, list_column, required

NEAREST = 10
_LONGEST_QUERY = 3


@dataclass(frozen=True)
class WordVectors(Model):
    """Answers a word with its vector, and a longer text with the mean of its known words'.

    A text of up to three known words also gets the nearest other words.
    """

    text_column: str
    language: str
    phrases: list[Phrases]
    embedding: Embedding

    @property
    def inputs(self) -> pa.Schema:
        return pa.schema([required(self.text_column, pa.string())])

    @property
    def outputs(self) -> pa.Schema:
        numbers, words = pa.list_(pa.float32()), pa.list_(pa.string())
        return pa.schema(
            {
                "vector": numbers,
                "known_words": pa.int64(),
                "nearest": words,
                "similarities": numbers,
            }
        )

    @property
    def packages(self) -> list[str]:
        return packages_for(self.language)

    def vectors_of(self, texts: pa.Array) -> np.ndarray:
        return self.embedding.means(self._terms(texts))[0]

    def _terms(self, texts: pa.Array) -> Tokens:
        terms = terms_of(tokenise(texts), self.language)
        for phrases in self.phrases:
            terms = phrases.join(terms)
        return terms

    def _predict(self, table: pa.Table) -> list[Any]:
        terms = self._terms(table[self.text_column])
        (means, known), documents = self.embedding.means(terms), terms.documents
        # A Korean query's endings would pull its mean towards other endings.
        free = documents.recode(free_codes(terms.words))
        short = known <= _LONGEST_QUERY
        offsets = offsets_of(np.diff(free.offsets) * short)
        queries = Tokens(terms.words, Documents(free.codes[short[free.rows]], offsets))
        return [list_column(means), known, *self.embedding.neighbours(queries, NEAREST)]
