"""Sentiment from a lexicon alone, as it is stored and served."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from lakemine.language.columns import TextColumns
from lakemine.language.languages import packages_for
from lakemine.sentiment.lexicon import Lexicon
from lakemine.sentiment.posts import Posts
from lakemine.sentiment.reasons import REASONS, strongest_words
from lakemine.tracking.model import Model

MOODS = ("negative", "neutral", "positive")
_NEUTRAL_WITHIN = 0.05


@dataclass(frozen=True)
class LexiconModel(Model):
    columns: TextColumns
    lexicon: Lexicon

    @property
    def inputs(self) -> pa.Schema:
        return self.columns.schema

    @property
    def outputs(self) -> pa.Schema:
        named = {"prediction": pa.string(), "score": pa.float64(), "opinion_words": pa.int64()}
        return pa.schema(named).append(REASONS)

    @property
    def packages(self) -> list[str]:
        return packages_for(self.columns.language)

    def _predict(self, table: pa.Table) -> list[Any]:
        posts = Posts.in_table(table, self.columns)
        opinions, documents = self.lexicon.weigh(posts.terms), posts.terms.documents
        scores = np.tanh(documents.sums(opinions) / 2)
        signs = np.sign(scores).astype(int) * (np.abs(scores) > _NEUTRAL_WITHIN)
        pulls = posts.by_token(opinions * signs[documents.rows])
        reasons = strongest_words(posts, pulls, self.lexicon)
        found = documents.sums(opinions != 0).astype(np.int64)
        return [pa.array(MOODS).take(signs + 1), scores, found, reasons]
