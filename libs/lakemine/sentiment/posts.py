"""Texts in the forms that the features read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from lakemine.language.columns import TextColumns
from lakemine.language.languages import terms_of
from lakemine.language.tokens import Documents, Tokens, tokenise


@dataclass(frozen=True)
class Posts:
    texts: pa.Array
    tokens: Tokens
    parts: Tokens
    """For each of the tokens' words, its terms: itself, or in Korean its morphemes."""

    @classmethod
    def of(cls, texts: pa.Array, language: str) -> "Posts":
        tokens = tokenise(texts)
        alone = Documents.one_each(np.arange(len(tokens.words)))
        return cls(texts, tokens, terms_of(Tokens(tokens.words, alone), language))

    @classmethod
    def in_table(cls, table: pa.Table, columns: TextColumns) -> "Posts":
        return cls.of(columns.texts(table), columns.language)

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def terms(self) -> Tokens:
        return Tokens(self.parts.words, self.tokens.documents.expand(self.parts.documents))

    def by_token(self, term_values: np.ndarray) -> np.ndarray:
        """Adds up each token's terms."""
        lengths = np.diff(self.parts.documents.offsets)[self.tokens.documents.codes]
        return np.bincount(np.repeat(np.arange(len(lengths)), lengths), term_values, len(lengths))

    def take(self, rows: np.ndarray) -> "Posts":
        return Posts(self.texts.take(rows), self.tokens.take(rows), self.parts)
